# Three nodes on one PostgreSQL. Put POSTGRES_PASSWORD (letters and digits), JOBCLOCK_SECRET_KEY
# and JOBCLOCK_ADMIN_TOKEN into a file .env, then run `docker compose up`.

x-node: &node
  build: .
  restart: unless-stopped
  stop_grace_period: 90s
  depends_on:
    database:
      condition: service_healthy
  environment:
    JOBCLOCK_DB: postgresql+psycopg://jobclock:${POSTGRES_PASSWORD:?}@database/jobclock
    JOBCLOCK_SECRET_KEY: ${JOBCLOCK_SECRET_KEY:?}
    JOBCLOCK_ADMIN_TOKEN: ${JOBCLOCK_ADMIN_TOKEN:?}
    JOBCLOCK_PUBLIC_URL: http://localhost:8080

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: jobclock
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, jobclock]
      interval: 2s
      retries: 30

  node-1:
    <<: *node
    hostname: node-1
    ports: ["127.0.0.1:8080:8080"]
  node-2:
    <<: *node
    hostname: node-2
  node-3:
    <<: *node
    hostname: node-3

volumes:
  database:
