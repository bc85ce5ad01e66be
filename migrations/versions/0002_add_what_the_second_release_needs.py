"""Add what the second release needs. Running nodes of the first must be able to go on."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TIME = sa.DateTime(timezone=True).with_variant(sa.BigInteger(), "sqlite")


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
