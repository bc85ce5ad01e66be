"""Add what the second release needs. Running nodes of the first must be able to go on."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TIME = sa.DateTime(timezone=True).with_variant(sa.BigInteger(), "sqlite")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
SORTED_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "commit_marks",
        sa.Column("writer", sa.Text(), nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("written_at", TIME, nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("writer", "place", name="commit_marks_pkey"),
    )
    op.add_column("watches", sa.Column("unreadable", sa.Text()))
    op.add_column("nodes", sa.Column("features", sa.Text()))
    op.add_column("nodes", sa.Column("script_types", sa.Text()))
    op.add_column("nodes", sa.Column("zone_data", sa.Text()))
    op.add_column("nodes", sa.Column("served_sources", sa.Text()))
    op.add_column("audit", sa.Column("actor_kind", sa.Text()))
    op.create_table(
        "job_reports",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("state", sa.Text()),
        sa.Column("state_saved_at", TIME),
        sa.Column("numbers", sa.Text()),
        sa.PrimaryKeyConstraint("job_id", name="job_reports_pkey"),
    )
    op.add_column("job_health", sa.Column("unexpected_run_id", sa.BigInteger()))
    op.add_column("attempts", sa.Column("progress", sa.Text()))
    op.add_column("attempts", sa.Column("reported_values", sa.Text()))
    op.add_column("attempts", sa.Column("lease_until", TIME))
    op.add_column("attempts", sa.Column("adopted_by", sa.Text()))
    for table in ("calendars", "channels", "secrets"):
        op.add_column(table, sa.Column("source", sa.Text()))
    _partial_index(
        "attempts_by_readiness",
        "attempts",
        ["pool", "ready_at", "due_at", "sort_order", "id"],
        "finished_at IS NULL AND claim IS NULL",
    )
    _add_workflows()
    _add_calls()
    _add_teams()
    _add_hooks()


def _add_workflows() -> None:
    op.add_column("runs", sa.Column("inputs", sa.Text()))
    op.add_column("runs", sa.Column("workflow", sa.Text()))
    op.add_column("runs", sa.Column("timeout_seconds", sa.Double()))
    op.add_column("attempts", sa.Column("step", sa.Text()))
    op.add_column("attempts", sa.Column("step_task", sa.Integer()))
    op.create_table(
        "run_steps",
        sa.Column("run_id", SERIAL, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("reported_values", sa.Text()),
        sa.Column("first_task", sa.Integer(), nullable=False),
        sa.Column("task_count", sa.Integer(), nullable=False),
        sa.Column("ready_at", TIME),
        sa.Column("started_at", TIME),
        sa.Column("finished_at", TIME),
        sa.Column("decided_by", sa.Text()),
        sa.Column("decided_at", TIME),
        sa.Column("kept_from", sa.BigInteger()),
        sa.PrimaryKeyConstraint("run_id", "name", name="run_steps_pkey"),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="run_steps_run_id_fkey", ondelete="CASCADE"
        ),
    )
    _partial_index(
        "runs_with_timeout",
        "runs",
        ["started_at"],
        "finished_at IS NULL AND timeout_seconds IS NOT NULL",
    )
    _partial_index(
        "steps_awaiting_approval", "run_steps", ["run_id"], "status = 'awaiting_approval'"
    )


def _add_calls() -> None:
    op.add_column("jobs", sa.Column("keep_seconds", sa.Double()))
    op.add_column("runs", sa.Column("call_key", sa.Text()))
    op.add_column("attempts", sa.Column("begins_call", sa.Boolean()))
    _partial_index("runs_by_call", "runs", ["call_key", "job_id"], "call_key IS NOT NULL")
    op.create_table(
        "job_calls",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("key", SORTED_TEXT, nullable=False),
        sa.Column("due_at", TIME, nullable=False),
        sa.Column("inputs", sa.Text()),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name="job_calls_pkey"),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="job_calls_job_id_fkey", ondelete="CASCADE"
        ),
        sqlite_autoincrement=True,
    )
    op.create_index("jobclock_one_call_per_key", "job_calls", ["job_id", "key"], unique=True)
    op.create_index("job_calls_in_order", "job_calls", ["job_id", "due_at", "id"])


def _add_teams() -> None:
    op.create_table(
        "teams",
        sa.Column("name", SORTED_TEXT, nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("source", sa.Text()),
        sa.Column("updated_by", sa.Text(), nullable=False),
        sa.Column("updated_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("name", name="teams_pkey"),
    )
    op.create_table(
        "job_teams",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("team", SORTED_TEXT, nullable=False),
        sa.PrimaryKeyConstraint("job_id", name="job_teams_pkey"),
    )
    op.create_index("job_teams_by_team", "job_teams", ["team", "job_id"])
    for table, columns in {
        "alerts": ["job_id"],
        "audit": ["job_id", "team"],
        "tokens": ["team", "job_ids"],
        "users": ["teams", "issuer", "subject"],
    }.items():
        for column in columns:
            op.add_column(table, sa.Column(column, sa.Text()))


def _add_hooks() -> None:
    op.create_table(
        "job_hooks",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("sealed_secret", sa.Text()),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("job_id", name="job_hooks_pkey"),
        sa.UniqueConstraint("digest", name="job_hooks_digest_key"),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="job_hooks_job_id_fkey", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "run_payloads",
        sa.Column("run_id", SERIAL, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", name="run_payloads_pkey"),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="run_payloads_run_id_fkey", ondelete="CASCADE"
        ),
    )
    op.add_column("nodes", sa.Column("listening_since", TIME))
    op.add_column("attempts", sa.Column("ping_by", TIME))
    _partial_index(
        "attempts_awaiting_a_ping",
        "attempts",
        ["ping_by"],
        "finished_at IS NULL AND ping_by IS NOT NULL",
    )


def _partial_index(name: str, table: str, columns: list[str], where: str) -> None:
    op.create_index(
        name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where)
    )
