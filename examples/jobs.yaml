# yaml-language-server: $schema=../docs/job-file.schema.json
#
# Harmless jobs that show a result within seconds. `make run` serves them from the project's
# folder, and they write only into .jobclock/examples there.

defaults:
  tags: [example]
  timeout: 1m
  env:
    DATA: .jobclock/examples

jobs:
  - name: crawl-site
    description: Serves a small site on loopback, crawls it, and indexes its pages in SQLite.
    cron: ["@start", "* * * * *"]
    script_type: callable
    script: examples.crawl:crawl
    args: [examples/site]

  - name: back-up-index
    description: Copies the crawler's index, even while it is being written.
    cron: "*/10 * * * * *"
    script_type: python
    script: |
      import os, sqlite3
      from pathlib import Path

      data = Path(os.environ["DATA"])
      data.mkdir(parents=True, exist_ok=True)
      copy = data / "index-backup.db"
      sqlite3.connect(data / "index.db").backup(sqlite3.connect(copy))
      print(f"Wrote {copy.stat().st_size} bytes to {copy}")

  - name: flaky-report
    description: Fails on its first attempt and succeeds on the retry.
    cron: ["@start", "*/2 * * * *"]
    retry: {attempts: 3, delay: 2s}
    script: |
      if [ "$JOB_ATTEMPT" = 1 ]; then
        echo "The report server is not ready." >&2
        exit 75
      fi
      echo "Sent the report for $JOB_DUE_AT."
