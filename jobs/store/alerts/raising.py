"""Puts alerts in the outbox, in the transaction that finds their cause."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import bindparam, exists, select

from jobs.messages import Message
from jobs.model.run import Status
from jobs.rules.alert_routing import recipients_for_cluster, recipients_for_job
from jobs.rules.alert_state import AlertState, NewAlert, database_lost_commits, node_lost
from jobs.rules.events import ApprovalWanted, CommitsLost, JobUnreadable, NodeLost, RunEnded
from jobs.rules.expectations import is_unexpected
from jobs.store.alerts import alert_states, outbox
from jobs.store.alerts import channels as channel_store
from jobs.store.db.batch import among
from jobs.store.db.schema import attempts, channels, jobs, output_chunks, runs, watches
from jobs.store.db.scopes import teams_of
from jobs.store.db.transaction import Transaction

_OVERDUE_BATCH = 500

_has_history = exists().where(
    watches.c.job_id == jobs.c.id,
    (watches.c.failures + watches.c.skips > 0) | watches.c.told.is_not(None),
)
_has_default = exists().where(channels.c.is_default)
# A batch of successful runs costs only this statement, unless one of their jobs has alerts.
_JOBS_TO_CONSIDER = select(jobs.c.id).where(
    among(jobs.c.id, bindparam("job_ids")),
    jobs.c.alerts.is_not(None)
    | _has_history
    | (among(jobs.c.id, bindparam("troubled")) & _has_default),
)
_OVERDUE = (
    select(watches.c.job_id)
    .where(watches.c.success_due_at <= bindparam("now"))
    .limit(_OVERDUE_BATCH)
)
_RUNNING = (
    select(runs.c.id, runs.c.job_id, runs.c.started_at, jobs.c.alerts)
    .add_columns(watches.c.last_slow_run, watches.c.snoozed_until)
    .join_from(runs, jobs, jobs.c.id == runs.c.job_id)
    .outerjoin(watches, watches.c.job_id == runs.c.job_id)
    .where(runs.c.status == Status.RUNNING, jobs.c.alerts.is_not(None))
    .order_by(runs.c.id)
)


class Lateness(NamedTuple):
    """The jobs and runs that look late. Another node may be raising their alerts just now."""

    overdue_jobs: Sequence[str]
    slow_runs: Sequence[tuple[str, int, datetime]]


def alert_on_ended_runs(tx: Transaction, ended: Sequence[RunEnded]) -> None:
    troubled = {
        run.job_id
        for run in ended
        if run.status is not Status.SUCCEEDED or is_unexpected(run.reason)
    }
    wanted = {"job_ids": {run.job_id for run in ended}, "troubled": troubled}
    job_ids = tx.execute(_JOBS_TO_CONSIDER, wanted).scalars().all()
    if not job_ids:
        return
    locked = alert_states.lock(tx, job_ids)
    in_order = sorted(
        (run for run in ended if run.job_id in locked), key=lambda run: run.finished_at
    )
    printed = _with_output(tx, [run for run in in_order if locked[run.job_id].alerts.on_output])
    raised = [
        (locked[run.job_id], each)
        for run in in_order
        for each in locked[run.job_id].run_ended(run, printed=run.run_id in printed, now=tx.now)
    ]
    alert_states.save(tx, locked.values())
    _add_to_outbox(tx, raised)


def alert_on_approvals(tx: Transaction, wanted: Sequence[ApprovalWanted]) -> None:
    locked = alert_states.lock(tx, {each.job_id for each in wanted})
    raised = [
        (state, alert)
        for each in wanted
        if (state := locked.get(each.job_id))
        for alert in state.approval_wanted(each, tx.now)
    ]
    _add_to_outbox(tx, raised)


def alert_on_lost_nodes(tx: Transaction, lost: Sequence[NodeLost]) -> None:
    _add_to_outbox(tx, [(None, node_lost(node.name)) for node in lost])


def alert_on_lost_commits(tx: Transaction, loss: CommitsLost) -> None:
    _add_to_outbox(tx, [(None, database_lost_commits(loss))])


def find_lateness(tx: Transaction) -> Lateness:
    slow = []
    for run_id, job_id, started_at, alerts, last_slow, snoozed_until in tx.execute(_RUNNING):
        wanted = alert_states.read_alerts(tx, job_id, alerts)
        unlocked = AlertState(job_id, "", wanted, snoozed_until=snoozed_until)
        unlocked.last_slow_run = last_slow or 0
        if started_at and unlocked.run_lasted(run_id, started_at, until=tx.now):
            slow.append((job_id, run_id, started_at))
    return Lateness(tx.execute(_OVERDUE, {"now": tx.now}).scalars().all(), slow)


def alert_on_lateness(tx: Transaction, late: Lateness) -> None:
    locked = alert_states.lock(tx, {*late.overdue_jobs, *(job_id for job_id, *_ in late.slow_runs)})
    raised = [(state, each) for state in locked.values() for each in state.time_passed(tx.now)]
    for job_id, run_id, started_at in late.slow_runs:
        if state := locked.get(job_id):
            raised += [(state, each) for each in state.run_lasted(run_id, started_at, until=tx.now)]
    alert_states.save(tx, locked.values())
    _add_to_outbox(tx, raised)


def alert_on_unreadable_jobs(tx: Transaction, causes: Mapping[str, Message | None]) -> None:
    """`causes` says why each job cannot be read, and has None for one that can be read again."""
    locked = alert_states.lock(tx, causes)
    raised = []
    for job_id, state in locked.items():
        if cause := causes[job_id]:
            raised += [(state, each) for each in state.found_unreadable(cause, tx.now)]
            tx.events.append(JobUnreadable(state.job, cause))
        else:
            state.unreadable = None
    alert_states.save(tx, locked.values())
    _add_to_outbox(tx, raised)


def _with_output(tx: Transaction, ended: Sequence[RunEnded]) -> set[int]:
    query = select(attempts.c.run_id).where(
        among(attempts.c.run_id, (run.run_id for run in ended)),
        exists().where(output_chunks.c.attempt_id == attempts.c.id),
    )
    return set(tx.execute(query).scalars()) if ended else set()


def _add_to_outbox(tx: Transaction, raised: Sequence[tuple[AlertState | None, NewAlert]]) -> None:
    """An alert that has no job's state is about the cluster."""
    if not raised:
        return
    known = {name: channel.is_default for name, channel in channel_store.by_name(tx).items()}
    teams = teams_of(tx, {state.job_id for state, _ in raised if state})
    rows = [
        {
            **recipients._asdict(),
            **alert._asdict(),
            "job": state and state.job,
            "job_id": state and state.job_id,
        }
        for state, alert in raised
        for recipients in (
            recipients_for_job(state.alerts, alert.kind, known, teams.get(state.job_id))
            if state
            else recipients_for_cluster(known)
        )
    ]
    outbox.add(tx, rows)
