"""Turns due times into runs."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cache, partial
from itertools import groupby
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Row, bindparam, func, select, update

from jobs.errors import BadValueError
from jobs.messages import Message
from jobs.model.calendars import Blackouts, blackout_at
from jobs.model.job import SERVICE, Pause
from jobs.model.node import Node
from jobs.model.policies import Overlap
from jobs.model.run import Status, Trigger
from jobs.rules import reasons
from jobs.rules.catch_up import DueTimes, Stretch, due_times
from jobs.rules.events import JobBroke
from jobs.rules.job_rules import Rules, read_rules
from jobs.rules.new_runs import NotRun, Origin, Request
from jobs.rules.unreadable import Unreadable
from jobs.schedule.cron import START
from jobs.schedule.triggers import Schedule
from jobs.store.catalog import calendars, nodes
from jobs.store.catalog import jobs as job_store
from jobs.store.db.batch import Batch, among
from jobs.store.db.schema import job_boots, jobs
from jobs.store.db.transaction import Transaction
from jobs.store.db.types import UNREADABLE_TIME
from jobs.store.queue.enqueue import QueuedJob, alone, enqueue

_DueRow = Row[*tuple[Any, ...]]

_DUE = select(*jobs.c["id", "name", "version", "sort_order", "rules", "next_run_at"]).where(
    jobs.c.next_run_at <= bindparam("now")
)
_NEXT_BATCH = (
    _DUE.where(~among(jobs.c.id, bindparam("left")))
    .order_by(jobs.c.next_run_at, jobs.c.sort_order)
    .limit(bindparam("limit"))
    .with_for_update(key_share=True, skip_locked=True)
)
_ONE_JOB = _DUE.where(jobs.c.id == bindparam("job_id")).with_for_update(
    key_share=True, skip_locked=True
)
_advances = Batch(jobs.c.id, jobs.c.next_run_at)
_ADVANCE = (
    update(jobs).where(jobs.c.id == _advances["id"]).values(next_run_at=_advances["next_run_at"])
)
_EARLIEST = select(
    select(func.min(jobs.c.next_run_at)).scalar_subquery(),
    select(func.min(jobs.c.paused_until)).where(jobs.c.paused_until.is_not(None)).scalar_subquery(),
)


def earliest_times(tx: Transaction) -> tuple[datetime | None, datetime | None]:
    """The next due time of any job, and the next end of a pause."""
    due_at, resume_at = tx.execute(_EARLIEST).one()
    # SQLite sorts a damaged time after all others, so that job would never turn out to be due.
    return (
        None if due_at == UNREADABLE_TIME else due_at,
        None if resume_at == UNREADABLE_TIME else resume_at,
    )


def plan_due_jobs(tx: Transaction, *, limit: int) -> int:
    """Plan a batch of the jobs that no other node is planning. Returns how many."""
    left: list[str] = []
    while True:
        due = tx.execute(_NEXT_BATCH, {"now": tx.now, "limit": limit, "left": left}).all()
        for_others = _plan_or_pause(tx, due)
        if len(for_others) < limit:
            return len(due) - len(for_others)
        left += for_others  # They fill the batch, and must not hide the jobs behind them.


def due_job_ids(tx: Transaction) -> Sequence[str]:
    return tx.execute(_DUE.with_only_columns(jobs.c.id), {"now": tx.now}).scalars().all()


def plan_one_job(tx: Transaction, job_id: str) -> None:
    _plan_or_pause(tx, tx.execute(_ONE_JOB, {"now": tx.now, "job_id": job_id}).all())


def pause_unplannable_job(tx: Transaction, job_id: str, reason: Message) -> None:
    """For a due job that makes the planner fail in a way that nobody foresaw."""
    due = tx.execute(_ONE_JOB, {"now": tx.now, "job_id": job_id}).all()
    enqueue(tx, [(_skip(row.next_run_at, reason), [QueuedJob(*row[:4])]) for row in due])
    _pause(tx, {row.id: reason for row in due})


def plan_before_change(tx: Transaction, job_ids: Collection[str]) -> None:
    """Account for the due times that locked jobs have had, before a change forgets them."""
    if job_ids:
        _plan(tx, tx.execute(_DUE.where(among(jobs.c.id, job_ids)), {"now": tx.now}).all())


def plan_start_jobs(tx: Transaction, node: Node, boot_id: str) -> None:
    """Queue the @start jobs for a node that is starting, and the @reboot jobs after a boot."""
    booted = select(job_boots.c.job_id).filter_by(host=node.host, boot_id=boot_id)
    candidates = job_store.where(tx, jobs.c.runs_at_start & jobs.c.enabled, lock=True)
    ran_in_this_boot = set(tx.execute(booted).scalars())
    joint_requests = []
    for job in candidates:
        schedule = job.rules.schedule
        if not node.takes(job.rules.labels) or not schedule.is_open_at(tx.now):
            continue
        trigger = Trigger.START if START in schedule.events else Trigger.REBOOT
        if trigger is Trigger.REBOOT:
            if job.id in ran_in_this_boot:
                continue
            tx.put(job_boots, job_id=job.id, host=node.host, boot_id=boot_id)
        # It waits rather than skips: after a crash, its last run looks active until the rescue.
        waits = job.rules.overlap is Overlap.SKIP
        request = Request(job.rules, [tx.now], Origin(trigger), backlog=waits, node=node.name)
        joint_requests.append(alone(job, request))
    enqueue(tx, joint_requests)


def _plan_or_pause(tx: Transaction, due: Sequence[_DueRow]) -> list[str]:
    """Returns the ids of the jobs that it has left to a node of a later release."""
    suspects = [row.id for row in due if not _can_be_read(row)]
    for_others = [
        job.id
        for job in job_store.find_all(tx, "id", suspects)
        if job.unreadable and nodes.any_can_read(tx, job.unreadable)
    ]
    _pause(tx, _plan(tx, [row for row in due if row.id not in for_others]))
    return for_others


def _can_be_read(row: _DueRow) -> bool:
    try:
        read_rules(row.rules)
    except ValidationError:
        return False
    return True


def _pause(tx: Transaction, broken: Mapping[str, Message]) -> None:
    paused = [
        job.paused(Pause(SERVICE, tx.now, broken[job.id]))
        for job in job_store.find_all(tx, "id", broken)
    ]
    job_store.replace(tx, paused)
    tx.events += [JobBroke(job.name, broken[job.id]) for job in paused]


def _plan(tx: Transaction, due: Sequence[_DueRow]) -> dict[str, Message]:
    """Returns, by job id, what is wrong with those whose rules or schedule cannot be read."""
    alike = defaultdict(list)
    for job_id, name, version, sort_order, rules, first in due:
        alike[rules, first].append(QueuedJob(job_id, name, version, sort_order))
    calendars_of = cache(partial(calendars.by_name, tx))

    joint_requests = []
    broken: dict[str, Message] = {}
    next_times = []
    for (text, first), members in alike.items():
        try:
            rules = read_rules(text)
            known = calendars_of(rules.blackouts)
            times = due_times(rules, first, now=tx.now, calendars=known)
            request = _request(rules, times, known)
        except (ValidationError, BadValueError) as error:
            reason = _why_broken(error)
            broken |= {job.id: reason for job in members}
            request = _skip(first, reason)
        else:
            next_times += [(job.id, times.next_run_at) for job in members]
        joint_requests.append((request, members))
    enqueue(tx, joint_requests)
    if next_times:
        tx.execute(_ADVANCE, {"rows": next_times})
    return broken


def _why_broken(error: ValidationError | BadValueError) -> Message:
    if isinstance(error, ValidationError):
        return Unreadable.of("rules", error).cause
    return reasons.broken_schedule(error.message)


def _skip(due_at: datetime, reason: Message) -> Request:
    """It has plain rules of its own, since the job's may be what cannot be used."""
    skipped = NotRun(Stretch.of([due_at]), Status.SKIPPED, reason)
    return Request(Rules(Schedule()), [], passed_over=[skipped])


def _request(rules: Rules, times: DueTimes, known: Mapping[str, Blackouts]) -> Request:
    def why_blacked_out(time: datetime) -> Message | None:
        name = blackout_at(time, zone, rules.blackouts, known)
        return known[name].reason(name) if name else None

    zone = rules.schedule.zone
    to_run: list[datetime] = []
    not_run = [NotRun(times.missed, Status.MISSED, reasons.SERVICE_DOWN)] if times.missed else []
    if stretch := times.blacked_out:
        not_run.append(NotRun(stretch, Status.SKIPPED, why_blacked_out(stretch.last)))
    for reason, group in groupby(times.to_run, why_blacked_out):
        if reason:
            not_run.append(NotRun(Stretch.of(list(group)), Status.SKIPPED, reason))
        else:
            to_run += group
    return Request(rules, to_run, backlog=times.backlog, passed_over=not_run)
