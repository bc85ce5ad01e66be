"""The tables. A change here needs a migration in migrations/versions."""

from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    ForeignKey,
    Index,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    exists,
    func,
)

from jobs.model.access import Role
from jobs.model.alerts import AlertKind
from jobs.model.node import NodeState
from jobs.model.run import Status, StepStatus, Trigger
from jobs.rules.links import Link
from jobs.rules.run_inputs import CallInputs, RunInputs
from jobs.store.db.types import (
    BigNumber,
    Choice,
    JsonText,
    Number,
    Seconds,
    Serial,
    SortedText,
    StoredMessage,
    UtcTime,
    Words,
    constant,
)

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
    }
)


def _partial_index(
    name: str, *columns: Any, where: ColumnElement[bool], unique: bool = False
) -> None:
    Index(name, *columns, unique=unique, sqlite_where=where, postgresql_where=where)


# A job's definition is its newest version. The columns from `enabled` on are derived from that,
# for the queries that need them.
jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", SortedText, nullable=False, unique=True),
    Column("version", Number, nullable=False),
    Column("source", Text),
    Column("created_by", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("takeover_at", UtcTime),
    Column("next_run_at", UtcTime),
    Column("enabled", Boolean, nullable=False),
    Column("paused_until", UtcTime),
    Column("sort_order", Number, nullable=False),
    Column("rules", Text, nullable=False),
    Column("runs_at_start", Boolean, nullable=False),
    Column("pool", Text),
    Column("alerts", Text),
    Column("tags", Words),
    Column("search_text", Text, nullable=False),
    Column("keep_seconds", Seconds),
    Index("jobs_in_order", "sort_order", "name"),
    Index("jobs_by_due_time", "next_run_at", "sort_order"),
)
_partial_index("jobs_to_resume", jobs.c.paused_until, where=jobs.c.paused_until.is_not(None))

# Versions and runs outlive their job, so neither has a foreign key to it.
job_versions = Table(
    "job_versions",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("version", Number, primary_key=True),
    Column("name", Text, nullable=False),
    Column("definition", Text, nullable=False),
    Column("anchor", UtcTime),
    Column("paused_by", Text),
    Column("paused_at", UtcTime),
    Column("pause_reason", StoredMessage),
    Column("paused_until", UtcTime),
    Column("updated_by", Text, nullable=False),
    Column("updated_at", UtcTime, nullable=False),
)

teams = Table(
    "teams",
    metadata,
    Column("name", SortedText, primary_key=True),
    Column("settings", JsonText(dict[str, Any]), nullable=False),
    Column("source", Text),
    Column("updated_by", Text, nullable=False),
    Column("updated_at", UtcTime, nullable=False),
)

# A row outlives its job, so that the job's history stays with its team.
job_teams = Table(
    "job_teams",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("team", SortedText, nullable=False),
    Index("job_teams_by_team", "team", "job_id"),
)

job_hooks = Table(
    "job_hooks",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("sealed_secret", Text),
    Column("created_by", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
)

# This is apart from `jobs`, so that recording a result never waits for the planner's locks.
job_health = Table(
    "job_health",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("last_status", Choice(Status), nullable=False),
    Column("last_run_id", BigNumber, nullable=False),
    Column("last_success_at", UtcTime),
    Column("failures", Number, nullable=False),
    Column("usual_seconds", Seconds),
    Column("unexpected_run_id", BigNumber),  # The last run, if its values were unexpected.
)

# This has no foreign key either, which would wait for the job's lock.
job_reports = Table(
    "job_reports",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("state", JsonText(dict[str, str])),
    Column("state_saved_at", UtcTime),
    Column("numbers", JsonText(dict[str, float])),
)

# The jobs, calendars and channels that each job's definition names.
job_links = Table(
    "job_links",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("link", Choice(Link), primary_key=True),
    Column("name", SortedText, primary_key=True),
    Index("job_links_by_name", "name", "link"),
)

# This holds each job's alert state. It has no foreign key, which would wait for the job's lock.
watches = Table(
    "watches",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("failures", Number, nullable=False),
    Column("skips", Number, nullable=False),
    Column("told", Words),
    Column("last_slow_run", BigNumber, nullable=False),
    Column("success_seconds", Seconds),  # The `no_success_for` that is being counted.
    Column("success_due_at", UtcTime),
    Column("snoozed_until", UtcTime),
    Column("unreadable", StoredMessage),  # Why the job cannot be read, once people have been told.
    Index("watches_by_deadline", "success_due_at"),
)

backfill_times = Table(
    "backfill_times",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("due_at", UtcTime, primary_key=True),
    Column("started_by", Text, nullable=False),
)

# A row leaves in the transaction that creates its run. `jobclock/in_transaction.py` writes here
# too, from applications that may be of another release.
job_calls = Table(
    "job_calls",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
    Column("key", SortedText, nullable=False),
    Column("due_at", UtcTime, nullable=False),
    Column("inputs", JsonText(CallInputs)),
    Column("created_by", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Index("jobclock_one_call_per_key", "job_id", "key", unique=True),
    Index("job_calls_in_order", "job_id", "due_at", "id"),
    sqlite_autoincrement=True,
)

# The boot of each machine in which an @reboot job last ran.
job_boots = Table(
    "job_boots",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("host", Text, primary_key=True),
    Column("boot_id", Text, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("job_id", Text, nullable=False),
    Column("job_name", Text, nullable=False),
    Column("job_version", Number, nullable=False),
    Column("trigger", Text, nullable=False),
    Column("due_at", UtcTime, nullable=False),
    # These two are set on a record that did not run, which may cover several due times.
    Column("due_until", UtcTime),
    Column("due_count", Number),
    Column("status", Choice(Status), nullable=False),
    Column("reason", StoredMessage),
    Column("started_at", UtcTime),
    Column("finished_at", UtcTime),
    Column("stop_reason", StoredMessage),
    Column("params", JsonText(dict[str, str])),
    Column("started_by", Text),
    Column("parent_id", BigNumber),
    Column("follow_up_ids", JsonText(list[int])),
    Column("idempotency_key", Text),
    Column("inputs", JsonText(RunInputs)),
    Column("workflow", Text),
    Column("timeout_seconds", Seconds),
    Column("call_key", Text),
    Index("runs_by_job", "job_id", "id"),
    Index("runs_by_status", "status", "id"),
    Index("runs_by_due_time", "due_at"),
    sqlite_autoincrement=True,
)
# These conditions have no parameters, so that a query which uses one matches its partial index.
run_is_active = runs.c.finished_at.is_(None)
run_is_scheduled = runs.c.trigger == constant(Trigger.SCHEDULE)
# Without the second column, SQLite prefers `runs_by_job` and reads each job's whole history.
_partial_index("runs_active", runs.c.job_id, runs.c.finished_at, where=run_is_active)
_partial_index(
    "one_run_per_due_time", runs.c.job_id, runs.c.due_at, where=run_is_scheduled, unique=True
)
_partial_index(
    "one_run_per_idempotency_key",
    runs.c.job_id,
    runs.c.idempotency_key,
    where=runs.c.idempotency_key.is_not(None),
    unique=True,
)

run_is_of_a_call = runs.c.call_key.is_not(None)
_partial_index("runs_by_call", *runs.c["call_key", "job_id"], where=run_is_of_a_call)

run_can_time_out = run_is_active & runs.c.timeout_seconds.is_not(None)
_partial_index("runs_with_timeout", runs.c.started_at, where=run_can_time_out)

run_payloads = Table(
    "run_payloads",
    metadata,
    Column("run_id", ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# A step gets its row when it no longer waits for other steps.
run_steps = Table(
    "run_steps",
    metadata,
    Column("run_id", ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("status", Choice(StepStatus), nullable=False),
    Column("reason", StoredMessage),
    Column("reported_values", JsonText(dict[str, Any])),
    Column("first_task", Number, nullable=False),
    Column("task_count", Number, nullable=False),
    Column("ready_at", UtcTime),
    Column("started_at", UtcTime),
    Column("finished_at", UtcTime),
    Column("decided_by", Text),
    Column("decided_at", UtcTime),
    Column("kept_from", BigNumber),
)
step_awaits_approval = run_steps.c.status == constant(StepStatus.AWAITING_APPROVAL)
_partial_index("steps_awaiting_approval", run_steps.c.run_id, where=step_awaits_approval)

# This is both the queue and the history of executions.
attempts = Table(
    "attempts",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("run_id", ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
    Column("task", Number, nullable=False),
    Column("number", Number, nullable=False),
    Column("step", Text),
    Column("step_task", Number),  # `task_count` is then the number of the step's tasks.
    Column("status", Choice(Status), nullable=False),
    # These give its place in the queue. They are copies, so that a claim needs no join.
    Column("job_id", Text, nullable=False),
    Column("due_at", UtcTime, nullable=False),
    Column("sort_order", Number, nullable=False),
    Column("task_count", Number, nullable=False),
    Column("pool", Text),
    Column("labels", Words),
    Column("pinned_node", Text),
    # The conditions below the table say what these two mean.
    Column("in_turn", Boolean),
    Column("held", Boolean),
    Column("ready_at", UtcTime),
    Column("begins_call", Boolean),
    Column("ping_by", UtcTime),  # No node claims an attempt that has this: it runs elsewhere.
    # The id of the node that took it, which is new each time that node starts.
    Column("claim", Text),
    Column("node", Text),
    # With `survive_restart`, the claim outlasts that node until the lease ends.
    Column("lease_until", UtcTime),
    Column("adopted_by", Text),
    Column("address", Text),
    Column("stop_reason", StoredMessage),
    Column("started_at", UtcTime),
    Column("finished_at", UtcTime),
    Column("exit_code", Number),
    Column("error", StoredMessage),
    Column("cpu_seconds", Seconds),
    Column("max_rss_bytes", BigNumber),
    Column("progress", JsonText(dict[str, Any])),
    Column("reported_values", JsonText(dict[str, Any])),
    UniqueConstraint("run_id", "task", "number"),
    sqlite_autoincrement=True,
)
attempt_is_active = attempts.c.finished_at.is_(None)
attempt_is_waiting = attempt_is_active & attempts.c.claim.is_(None)
attempt_is_claimed = attempt_is_active & attempts.c.claim.is_not(None)
attempt_has_begun = attempts.c.claim.is_not(None) | attempts.c.started_at.is_not(None)
"""A node has taken it, or its external job has said that it started."""
attempt_is_ours_to_run = attempts.c.ping_by.is_(None)
attempt_awaits_a_ping = attempt_is_active & attempts.c.ping_by.is_not(None)
attempt_holder = func.coalesce(attempts.c.adopted_by, attempts.c.claim)
"""The id of the node that looks after a claimed attempt."""
attempt_waits_for_earlier_runs = attempts.c.in_turn.is_not(None)
attempt_waits_out_a_pause = attempts.c.begins_call.is_not(None) & (
    exists().where(jobs.c.id == attempts.c.job_id, ~jobs.c.enabled).correlate_except(jobs)
)
# The tasks of a run that start together are first held back. Once the run is allowed to reserve
# slots, nodes claim its tasks, and start them when all have been claimed.
HELD_BACK, MAY_RESERVE = True, False
attempt_starts_alone = attempts.c.held.is_(None)
attempt_starts_together = attempts.c.held.is_not(None)
attempt_is_held_back = attempts.c.held.is_(HELD_BACK)
QUEUE_ORDER = (attempts.c.due_at, attempts.c.sort_order, attempts.c.id)
# A claim never has to pass over the retries that wait for their time.
READY_ORDER = (attempts.c.pool, attempts.c.ready_at, *QUEUE_ORDER)
_partial_index("attempts_by_readiness", *READY_ORDER, where=attempt_is_waiting)
# Nodes of 0.1.0 claim by these two.
_partial_index(
    "attempts_waiting", *QUEUE_ORDER, where=attempt_is_waiting & attempts.c.pool.is_(None)
)
_partial_index(
    "attempts_waiting_in_pool",
    attempts.c.pool,
    *QUEUE_ORDER,
    where=attempt_is_waiting & attempts.c.pool.is_not(None),
)
_partial_index("attempts_awaiting_a_ping", attempts.c.ping_by, where=attempt_awaits_a_ping)
_partial_index("attempts_claimed", attempts.c.claim, where=attempt_is_claimed)
_partial_index("attempts_active", attempts.c.job_id, attempts.c.run_id, where=attempt_is_active)

output_chunks = Table(
    "output_chunks",
    metadata,
    Column("attempt_id", ForeignKey("attempts.id", ondelete="CASCADE"), primary_key=True),
    # A chunk is keyed by its end, which stays the same when the cap trims its start.
    Column("end_offset", BigNumber, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

nodes = Table(
    "nodes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", SortedText, nullable=False),
    Column("host", Text, nullable=False),
    Column("labels", JsonText(list[str]), nullable=False),
    Column("slots", Number, nullable=False),
    Column("state", Choice(NodeState), nullable=False),
    Column("version", Text, nullable=False),
    Column("started_at", UtcTime, nullable=False),
    Column("heartbeat_at", UtcTime, nullable=False),
    # A node of release 0.1.0 leaves the rest empty.
    Column("features", JsonText(list[str])),
    Column("script_types", JsonText(list[str])),
    Column("zone_data", Text),
    Column("served_sources", JsonText(list[str])),
    Column("listening_since", UtcTime),  # It has been able to take pings ever since.
)
node_is_present = nodes.c.state.in_([NodeState.LIVE, NodeState.DRAINING])

# The last commits of each service on PostgreSQL, by which it notices that a failover lost some.
commit_marks = Table(
    "commit_marks",
    metadata,
    Column("writer", Text, primary_key=True),
    Column("place", Number, primary_key=True),
    Column("written_at", UtcTime, nullable=False),
    Column("number", BigNumber, nullable=False),
)

pools = Table(
    "pools",
    metadata,
    Column("name", SortedText, primary_key=True),
    Column("limit", Number, nullable=False),
)

calendars = Table(
    "calendars",
    metadata,
    Column("name", SortedText, primary_key=True),
    Column("entries", JsonText(dict[str, Any]), nullable=False),
    Column("source", Text),
    Column("updated_by", Text, nullable=False),
    Column("updated_at", UtcTime, nullable=False),
)

# The name of a team's channel or secret begins with that of the team and a slash.
channels = Table(
    "channels",
    metadata,
    Column("name", SortedText, primary_key=True),
    Column("service", Text, nullable=False),
    Column("sealed", Text, nullable=False),
    Column("language", Text, nullable=False),
    Column("timezone", Text, nullable=False),
    Column("is_default", Boolean, nullable=False),
    Column("source", Text),
    Column("last_sent_at", UtcTime),
    Column("error", StoredMessage),
    Column("updated_by", Text, nullable=False),
    Column("updated_at", UtcTime, nullable=False),
)

# This is both the outbox and the history of alerts.
alerts = Table(
    "alerts",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("channel", SortedText, nullable=False),
    Column("mail_to", Text, nullable=False),
    Column("kind", Choice(AlertKind), nullable=False),
    Column("job", Text),
    Column("job_id", Text),
    Column("run_id", BigNumber),
    Column("headline", StoredMessage, nullable=False),
    Column("reason", StoredMessage),
    Column("created_at", UtcTime, nullable=False),
    Column("tries", Number, nullable=False),
    Column("next_try_at", UtcTime),
    Column("sent_at", UtcTime),
    Column("error", StoredMessage),
    sqlite_autoincrement=True,
)
alert_is_pending = alerts.c.next_try_at.is_not(None)
_partial_index("alerts_pending", *alerts.c["channel", "id"], where=alert_is_pending)

tokens = Table(
    "tokens",
    metadata,
    Column("name", SortedText, primary_key=True),
    Column("role", Choice(Role), nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("created_by", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("expires_at", UtcTime),
    Column("team", Text),
    Column("job_ids", JsonText(list[str])),
)

users = Table(
    "users",
    metadata,
    Column("name", SortedText, primary_key=True),
    Column("role", Choice(Role), nullable=False),
    Column("teams", JsonText(dict[str, str])),
    Column("password_hash", Text, nullable=False),  # It is empty for a user with an issuer.
    Column("issuer", Text),
    Column("subject", Text),
    Column("created_by", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("user_name", ForeignKey("users.name", ondelete="CASCADE"), nullable=False),
    Column("expires_at", UtcTime, nullable=False),
)

# These are in the database, so that guessing is slowed across all nodes.
wrong_guesses = Table(
    "wrong_guesses",
    metadata,
    Column("key", Text, primary_key=True),
    Column("guesses", Number, nullable=False),
    Column("last_at", UtcTime, nullable=False),
)

secrets = Table(
    "secrets",
    metadata,
    Column("name", SortedText, primary_key=True),
    Column("sealed", Text, nullable=False),
    Column("source", Text),
    Column("updated_by", Text, nullable=False),
    Column("updated_at", UtcTime, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", UtcTime, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("details", JsonText(dict[str, Any])),
    Column("actor_kind", Text),  # A node of release 0.1.0 leaves it empty.
    # These say who may see the entry, besides those who see everything.
    Column("job_id", Text),
    Column("team", Text),
    sqlite_autoincrement=True,
)
