"""Create the tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TIME = sa.DateTime(timezone=True).with_variant(sa.BigInteger(), "sqlite")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
SORTED_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _partial_index(
    name: str, table: str, columns: list[str], where: str, unique: bool = False
) -> None:
    condition = sa.text(where)
    op.create_index(
        name, table, columns, unique=unique, sqlite_where=condition, postgresql_where=condition
    )


def upgrade() -> None:
    op.create_table(
        "alerts",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("channel", SORTED_TEXT, nullable=False),
        sa.Column("mail_to", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("job", sa.Text()),
        sa.Column("run_id", sa.BigInteger()),
        sa.Column("headline", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("next_try_at", TIME),
        sa.Column("sent_at", TIME),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="alerts_pkey"),
        sqlite_autoincrement=True,
    )
    _partial_index("alerts_pending", "alerts", ["channel", "id"], "next_try_at IS NOT NULL")

    op.create_table(
        "audit",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("details", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="audit_pkey"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "calendars",
        sa.Column("name", SORTED_TEXT, nullable=False),
        sa.Column("entries", sa.Text(), nullable=False),
        sa.Column("updated_by", sa.Text(), nullable=False),
        sa.Column("updated_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("name", name="calendars_pkey"),
    )
    op.create_table(
        "channels",
        sa.Column("name", SORTED_TEXT, nullable=False),
        sa.Column("service", sa.Text(), nullable=False),
        sa.Column("sealed", sa.Text(), nullable=False),
        sa.Column("language", sa.Text(), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("is_default", sa.Boolean(), nullable=False),
        sa.Column("last_sent_at", TIME),
        sa.Column("error", sa.Text()),
        sa.Column("updated_by", sa.Text(), nullable=False),
        sa.Column("updated_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("name", name="channels_pkey"),
    )
    op.create_table(
        "job_health",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("last_status", sa.Text(), nullable=False),
        sa.Column("last_run_id", sa.BigInteger(), nullable=False),
        sa.Column("last_success_at", TIME),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("usual_seconds", sa.Double()),
        sa.PrimaryKeyConstraint("job_id", name="job_health_pkey"),
    )
    op.create_table(
        "job_versions",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("definition", sa.Text(), nullable=False),
        sa.Column("anchor", TIME),
        sa.Column("paused_by", sa.Text()),
        sa.Column("paused_at", TIME),
        sa.Column("pause_reason", sa.Text()),
        sa.Column("paused_until", TIME),
        sa.Column("updated_by", sa.Text(), nullable=False),
        sa.Column("updated_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("job_id", "version", name="job_versions_pkey"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", SORTED_TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("source", sa.Text()),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("takeover_at", TIME),
        sa.Column("next_run_at", TIME),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("paused_until", TIME),
        sa.Column("sort_order", sa.Integer(), nullable=False),
        sa.Column("rules", sa.Text(), nullable=False),
        sa.Column("runs_at_start", sa.Boolean(), nullable=False),
        sa.Column("pool", sa.Text()),
        sa.Column("alerts", sa.Text()),
        sa.Column("tags", sa.Text()),
        sa.Column("search_text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="jobs_pkey"),
        sa.UniqueConstraint("name", name="jobs_name_key"),
    )
    op.create_index("jobs_by_due_time", "jobs", ["next_run_at", "sort_order"])
    op.create_index("jobs_in_order", "jobs", ["sort_order", "name"])
    _partial_index("jobs_to_resume", "jobs", ["paused_until"], "paused_until IS NOT NULL")

    op.create_table(
        "nodes",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", SORTED_TEXT, nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("labels", sa.Text(), nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("started_at", TIME, nullable=False),
        sa.Column("heartbeat_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name="nodes_pkey"),
    )
    op.create_table(
        "pools",
        sa.Column("name", SORTED_TEXT, nullable=False),
        sa.Column("limit", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pools_pkey"),
    )
    op.create_table(
        "runs",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("job_name", sa.Text(), nullable=False),
        sa.Column("job_version", sa.Integer(), nullable=False),
        sa.Column("trigger", sa.Text(), nullable=False),
        sa.Column("due_at", TIME, nullable=False),
        sa.Column("due_until", TIME),
        sa.Column("due_count", sa.Integer()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("started_at", TIME),
        sa.Column("finished_at", TIME),
        sa.Column("stop_reason", sa.Text()),
        sa.Column("params", sa.Text()),
        sa.Column("started_by", sa.Text()),
        sa.Column("parent_id", sa.BigInteger()),
        sa.Column("follow_up_ids", sa.Text()),
        sa.Column("idempotency_key", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="runs_pkey"),
        sqlite_autoincrement=True,
    )
    _partial_index(
        "one_run_per_due_time",
        "runs",
        ["job_id", "due_at"],
        "\"trigger\" = 'schedule'",
        unique=True,
    )
    _partial_index(
        "one_run_per_idempotency_key",
        "runs",
        ["job_id", "idempotency_key"],
        "idempotency_key IS NOT NULL",
        unique=True,
    )
    _partial_index("runs_active", "runs", ["job_id", "finished_at"], "finished_at IS NULL")
    op.create_index("runs_by_due_time", "runs", ["due_at"])
    op.create_index("runs_by_job", "runs", ["job_id", "id"])
    op.create_index("runs_by_status", "runs", ["status", "id"])

    op.create_table(
        "secrets",
        sa.Column("name", SORTED_TEXT, nullable=False),
        sa.Column("sealed", sa.Text(), nullable=False),
        sa.Column("updated_by", sa.Text(), nullable=False),
        sa.Column("updated_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("name", name="secrets_pkey"),
    )
    op.create_table(
        "tokens",
        sa.Column("name", SORTED_TEXT, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("expires_at", TIME),
        sa.PrimaryKeyConstraint("name", name="tokens_pkey"),
        sa.UniqueConstraint("digest", name="tokens_digest_key"),
    )
    op.create_table(
        "users",
        sa.Column("name", SORTED_TEXT, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("name", name="users_pkey"),
    )
    op.create_table(
        "watches",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("skips", sa.Integer(), nullable=False),
        sa.Column("told", sa.Text()),
        sa.Column("last_slow_run", sa.BigInteger(), nullable=False),
        sa.Column("success_seconds", sa.Double()),
        sa.Column("success_due_at", TIME),
        sa.Column("snoozed_until", TIME),
        sa.PrimaryKeyConstraint("job_id", name="watches_pkey"),
    )
    op.create_index("watches_by_deadline", "watches", ["success_due_at"])

    op.create_table(
        "wrong_guesses",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("guesses", sa.Integer(), nullable=False),
        sa.Column("last_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("key", name="wrong_guesses_pkey"),
    )
    op.create_table(
        "attempts",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("run_id", SERIAL, nullable=False),
        sa.Column("task", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("due_at", TIME, nullable=False),
        sa.Column("sort_order", sa.Integer(), nullable=False),
        sa.Column("task_count", sa.Integer(), nullable=False),
        sa.Column("pool", sa.Text()),
        sa.Column("labels", sa.Text()),
        sa.Column("pinned_node", sa.Text()),
        sa.Column("in_turn", sa.Boolean()),
        sa.Column("held", sa.Boolean()),
        sa.Column("ready_at", TIME),
        sa.Column("claim", sa.Text()),
        sa.Column("node", sa.Text()),
        sa.Column("address", sa.Text()),
        sa.Column("stop_reason", sa.Text()),
        sa.Column("started_at", TIME),
        sa.Column("finished_at", TIME),
        sa.Column("exit_code", sa.Integer()),
        sa.Column("error", sa.Text()),
        sa.Column("cpu_seconds", sa.Double()),
        sa.Column("max_rss_bytes", sa.BigInteger()),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="attempts_run_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="attempts_pkey"),
        sa.UniqueConstraint("run_id", "task", "number", name="attempts_run_id_task_number_key"),
        sqlite_autoincrement=True,
    )
    _partial_index("attempts_active", "attempts", ["job_id", "run_id"], "finished_at IS NULL")
    _partial_index(
        "attempts_claimed", "attempts", ["claim"], "finished_at IS NULL AND claim IS NOT NULL"
    )
    _partial_index(
        "attempts_waiting",
        "attempts",
        ["due_at", "sort_order", "id"],
        "finished_at IS NULL AND claim IS NULL AND pool IS NULL",
    )
    _partial_index(
        "attempts_waiting_in_pool",
        "attempts",
        ["pool", "due_at", "sort_order", "id"],
        "finished_at IS NULL AND claim IS NULL AND pool IS NOT NULL",
    )

    op.create_table(
        "backfill_times",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("due_at", TIME, nullable=False),
        sa.Column("started_by", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="backfill_times_job_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", "due_at", name="backfill_times_pkey"),
    )
    op.create_table(
        "job_boots",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("boot_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="job_boots_job_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", "host", name="job_boots_pkey"),
    )
    op.create_table(
        "job_links",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("link", sa.Text(), nullable=False),
        sa.Column("name", SORTED_TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="job_links_job_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", "link", "name", name="job_links_pkey"),
    )
    op.create_index("job_links_by_name", "job_links", ["name", "link"])

    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("user_name", SORTED_TEXT, nullable=False),
        sa.Column("expires_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["user_name"], ["users.name"], name="sign_ins_user_name_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", name="sign_ins_pkey"),
    )
    op.create_table(
        "output_chunks",
        sa.Column("attempt_id", SERIAL, nullable=False),
        sa.Column("end_offset", sa.BigInteger(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["attempt_id"],
            ["attempts.id"],
            name="output_chunks_attempt_id_fkey",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("attempt_id", "end_offset", name="output_chunks_pkey"),
    )
