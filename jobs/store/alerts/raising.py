"""Puts alerts in the outbox, in the transaction that finds their cause."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import bindparam, exists, select

from jobs.messages import Message
from jobs.model.alerts import MAIL_CHANNEL, AlertKind, Alerts
from jobs.model.run import Status
from jobs.rules.alert_state import News, Watch, database_lost_commits, node_lost
from jobs.rules.events import CommitsLost, JobUnreadable, RunEnded
from jobs.store.alerts import alert_states as watches
from jobs.store.alerts import channels as channel_store
from jobs.store.alerts import outbox
from jobs.store.alerts.channels import SealedChannel
from jobs.store.alerts.outbox import Lane
from jobs.store.db.batch import among
from jobs.store.db.schema import attempts, channels, jobs, output_chunks, runs
from jobs.store.db.schema import watches as watch_table
from jobs.store.db.transaction import Transaction

_OVERDUE_BATCH = 500

_has_history = exists().where(
    watch_table.c.job_id == jobs.c.id,
    (watch_table.c.failures + watch_table.c.skips > 0) | watch_table.c.told.is_not(None),
)
_has_default = exists().where(channels.c.is_default)
# The only statement that a batch of successful runs costs, unless a job of theirs has alerts.
_WATCHED = select(jobs.c.id).where(
    among(jobs.c.id, bindparam("job_ids")),
    jobs.c.alerts.is_not(None)
    | _has_history
    | (among(jobs.c.id, bindparam("troubled")) & _has_default),
)
_OVERDUE = (
    select(watch_table.c.job_id)
    .where(watch_table.c.success_due_at <= bindparam("now"))
    .limit(_OVERDUE_BATCH)
)
_RUNNING = (
    select(runs.c.id, runs.c.job_id, runs.c.started_at, jobs.c.alerts)
    .add_columns(watch_table.c.last_slow_run, watch_table.c.snoozed_until)
    .join_from(runs, jobs, jobs.c.id == runs.c.job_id)
    .outerjoin(watch_table, watch_table.c.job_id == runs.c.job_id)
    .where(runs.c.status == Status.RUNNING, jobs.c.alerts.is_not(None))
    .order_by(runs.c.id)
)


class Lateness(NamedTuple):
    """What looks late. Only under the lock is it sure that no other node has told of it."""

    overdue_jobs: Sequence[str]
    slow_runs: Sequence[tuple[str, int, datetime]]


def runs_ended(tx: Transaction, ended: Sequence[RunEnded]) -> None:
    troubled = {run.job_id for run in ended if run.status is not Status.SUCCEEDED}
    wanted = {"job_ids": {run.job_id for run in ended}, "troubled": troubled}
    job_ids = tx.execute(_WATCHED, wanted).scalars().all()
    if not job_ids:
        return
    locked = watches.lock(tx, job_ids)
    watched = sorted(
        (run for run in ended if run.job_id in locked), key=lambda run: run.finished_at
    )
    printed = _with_output(tx, [run for run in watched if locked[run.job_id].alerts.on_output])
    news = [
        (locked[run.job_id], each)
        for run in watched
        for each in locked[run.job_id].run_ended(run, printed=run.run_id in printed, now=tx.now)
    ]
    watches.save(tx, locked.values())
    _post(tx, news)


def nodes_lost(tx: Transaction, names: Sequence[str]) -> None:
    if names:
        _post(tx, [(None, node_lost(name)) for name in names])


def commits_lost(tx: Transaction, loss: CommitsLost) -> None:
    _post(tx, [(None, database_lost_commits(loss))])


def find_lateness(tx: Transaction) -> Lateness:
    slow = []
    for run_id, job_id, started_at, alerts, last_slow, snoozed_until in tx.execute(_RUNNING):
        wishes = watches.read_alerts(tx, job_id, alerts)
        glimpse = Watch(job_id, "", wishes, snoozed_until=snoozed_until)
        glimpse.last_slow_run = last_slow or 0
        if started_at and glimpse.run_lasted(run_id, started_at, until=tx.now):
            slow.append((job_id, run_id, started_at))
    return Lateness(tx.execute(_OVERDUE, {"now": tx.now}).scalars().all(), slow)


def tell_lateness(tx: Transaction, late: Lateness) -> None:
    locked = watches.lock(tx, {*late.overdue_jobs, *(job_id for job_id, *_ in late.slow_runs)})
    news = [(watch, each) for watch in locked.values() for each in watch.time_passed(tx.now)]
    for job_id, run_id, started_at in late.slow_runs:
        if watch := locked.get(job_id):
            news += [(watch, each) for each in watch.run_lasted(run_id, started_at, until=tx.now)]
    watches.save(tx, locked.values())
    _post(tx, news)


def tell_unreadable(tx: Transaction, causes: Mapping[str, Message | None]) -> None:
    """By job id, why each cannot be read, or None for one that can be read again."""
    locked = watches.lock(tx, causes)
    news = []
    for job_id, watch in locked.items():
        if cause := causes[job_id]:
            news += [(watch, each) for each in watch.found_unreadable(cause, tx.now)]
            tx.events.append(JobUnreadable(watch.job, cause))
        else:
            watch.unreadable = None
    watches.save(tx, locked.values())
    _post(tx, news)


def _with_output(tx: Transaction, ended: Sequence[RunEnded]) -> set[int]:
    query = select(attempts.c.run_id).where(
        among(attempts.c.run_id, (run.run_id for run in ended)),
        exists().where(output_chunks.c.attempt_id == attempts.c.id),
    )
    return set(tx.execute(query).scalars()) if ended else set()


def _post(tx: Transaction, news: Sequence[tuple[Watch | None, News]]) -> None:
    if not news:
        return
    known = channel_store.by_name(tx)
    rows = [
        {**lane._asdict(), **each._asdict(), "job": watch and watch.job}
        for watch, each in news
        for lane in _lanes(watch.alerts if watch else None, each.kind, known)
    ]
    outbox.add(tx, rows)


def _lanes(
    wishes: Alerts | None, kind: AlertKind, known: Mapping[str, SealedChannel]
) -> Iterator[Lane]:
    defaults = [name for name, channel in known.items() if channel.is_default]
    if wishes is None:  # It is about the cluster, which concerns everyone.
        yield from map(Lane, defaults or known)
        return
    if wishes.to is not None:
        # Also a channel that does not exist, so that the failure to reach it shows.
        yield from map(Lane, dict.fromkeys(wishes.to))
    elif not (kind is AlertKind.OUTPUT and wishes.mail_to):
        yield from map(Lane, defaults)
    if wishes.mail_to and MAIL_CHANNEL in known:
        yield Lane(MAIL_CHANNEL, " ".join(wishes.mail_to))
