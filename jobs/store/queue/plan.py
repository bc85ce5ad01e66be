"""Turns the due times of jobs into runs, and moves each job on to its next due time."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cache, partial
from typing import NamedTuple

from pydantic import ValidationError
from sqlalchemy import Select, bindparam, exists, func, select

from jobs.errors import BadValueError
from jobs.messages import Message
from jobs.model.job import SERVICE
from jobs.model.node import Node
from jobs.model.run import Status, Trigger
from jobs.rules import reasons
from jobs.rules.blackouts import JobBlackouts
from jobs.rules.catch_up import due_times
from jobs.rules.events import JobPausedByFault
from jobs.rules.job_rules import JobRules, read_rules
from jobs.rules.new_runs import JobRef, Origin, RunRequest
from jobs.rules.pings import as_unheard
from jobs.rules.stored_job import Pause
from jobs.rules.stretch import NotRun, Stretch
from jobs.rules.unreadable import Unreadable
from jobs.schedule.cron import START
from jobs.schedule.triggers import Schedule
from jobs.store.catalog import calendars, nodes
from jobs.store.catalog import jobs as stored_jobs
from jobs.store.db.batch import Batch, among, columns_for
from jobs.store.db.schema import job_boots, jobs, run_is_active, runs
from jobs.store.db.transaction import Transaction
from jobs.store.db.types import UNREADABLE_TIME
from jobs.store.queue.enqueue import enqueue


class _DueJob(NamedTuple):
    id: str
    name: str
    version: int
    sort_order: int
    rules: str
    next_run_at: datetime

    @property
    def ref(self) -> JobRef:
        return JobRef(id=self.id, name=self.name, version=self.version, sort_order=self.sort_order)


class _NextTime(NamedTuple):
    id: str
    next_run_at: datetime | None


_DUE = select(*columns_for(_DueJob, jobs)).where(jobs.c.next_run_at <= bindparam("now"))
_DUE_AND_FREE = _DUE.with_for_update(key_share=True, skip_locked=True)
_NEXT_BATCH = (
    _DUE_AND_FREE.where(~among(jobs.c.id, bindparam("left")))
    .order_by(jobs.c.next_run_at, jobs.c.sort_order)
    .limit(bindparam("limit"))
)
_NEXT_IDLE_BATCH = _NEXT_BATCH.where(~exists().where(runs.c.job_id == jobs.c.id, run_is_active))
_COUNT_DUE = select(func.count()).select_from(
    _DUE.with_only_columns(jobs.c.next_run_at).limit(bindparam("limit")).subquery()
)
_MOVE_ON = Batch(_NextTime, jobs).update()
_EARLIEST = select(
    select(func.min(jobs.c.next_run_at)).scalar_subquery(),
    select(func.min(jobs.c.paused_until)).where(jobs.c.paused_until.is_not(None)).scalar_subquery(),
)


def earliest_times(tx: Transaction) -> tuple[datetime | None, datetime | None]:
    """Return the next due time of any job, and the next end of a pause."""
    due_at, resume_at = tx.execute(_EARLIEST).one()
    # SQLite sorts a damaged time after all others, so that job would never turn out to be due.
    return (
        None if due_at == UNREADABLE_TIME else due_at,
        None if resume_at == UNREADABLE_TIME else resume_at,
    )


def count_due(tx: Transaction, at: datetime, *, limit: int) -> int:
    return int(tx.execute(_COUNT_DUE, {"now": at, "limit": limit}).scalar_one())


def plan_due_jobs(tx: Transaction, *, limit: int, only_idle: bool = False) -> int:
    """Plan a batch of the due jobs that no other node is planning, and return their number.

    `only_idle` leaves out the jobs that have an active run.
    """
    left: list[str] = []
    while True:
        due = _read(tx, _NEXT_IDLE_BATCH if only_idle else _NEXT_BATCH, limit=limit, left=left)
        for_others = _plan_or_pause(tx, due)
        if len(for_others) < limit:
            return len(due) - len(for_others)
        left += for_others  # They fill the batch, and must not hide the jobs behind them.


def due_job_ids(tx: Transaction) -> list[str]:
    return [job.id for job in _read(tx, _DUE)]


def plan_one_job(tx: Transaction, job_id: str) -> None:
    _plan_or_pause(tx, _read(tx, _DUE_AND_FREE.filter_by(id=job_id)))


def pause_unplannable_job(tx: Transaction, job_id: str, reason: Message) -> None:
    """Skip the due time of a job that makes planning fail in an unforeseen way, and pause it."""
    due = _read(tx, _DUE_AND_FREE.filter_by(id=job_id))
    enqueue(tx, [_skip([job.ref], job.next_run_at, reason) for job in due])
    _pause(tx, {job.id: reason for job in due})


def plan_before_change(tx: Transaction, job_ids: Collection[str]) -> None:
    """Record the due times that locked jobs have had, before a change of schedule forgets them."""
    if job_ids:
        _plan(tx, _read(tx, _DUE.where(among(jobs.c.id, job_ids))))


def plan_start_jobs(tx: Transaction, node: Node, boot_id: str) -> None:
    """Queue the @start jobs for a node that is starting, and the @reboot jobs after a boot."""
    booted = select(job_boots.c.job_id).filter_by(host=node.host, boot_id=boot_id)
    candidates = stored_jobs.where(tx, jobs.c.runs_at_start & jobs.c.enabled, lock=True)
    ran_in_this_boot = set(tx.execute(booted).scalars())
    requests = []
    for job in candidates:
        schedule = job.rules.schedule
        if not node.takes(job.rules.labels) or not schedule.is_open_at(tx.now):
            continue
        trigger = Trigger.START if START in schedule.events else Trigger.REBOOT
        if trigger is Trigger.REBOOT:
            if job.id in ran_in_this_boot:
                continue
            tx.put(job_boots, job_id=job.id, host=node.host, boot_id=boot_id)
        origin = Origin(trigger)
        requests.append(RunRequest([JobRef.of(job)], job.rules, [tx.now], origin, node=node.name))
    enqueue(tx, requests)


def _read(tx: Transaction, query: Select[*tuple[object, ...]], **values: object) -> list[_DueJob]:
    return list(map(_DueJob._make, tx.execute(query, {"now": tx.now, **values}).all()))


def _plan_or_pause(tx: Transaction, due: Sequence[_DueJob]) -> list[str]:
    """Return the ids of the jobs that are left to a node of a later release."""
    unreadable_rules = {text for text in {job.rules for job in due} if not _can_be_read(text)}
    suspects = [job.id for job in due if job.rules in unreadable_rules]
    for_others = [
        job.id
        for job in stored_jobs.find_all(tx, "id", suspects)
        if job.unreadable and nodes.any_can_read(tx, job.unreadable)
    ]
    _pause(tx, _plan(tx, [job for job in due if job.id not in for_others]))
    return for_others


def _plan(tx: Transaction, due: Sequence[_DueJob]) -> dict[str, Message]:
    """Return, by job id, what is wrong with each job whose rules or schedule cannot be read."""
    # Jobs with equal rules and the same due time get the same answers, so they are asked as one.
    alike = defaultdict(list)
    for job in due:
        alike[job.rules, job.next_run_at].append(job.ref)
    calendars_named = cache(partial(calendars.by_name, tx))

    requests, next_times = [], []
    broken: dict[str, Message] = {}
    for (text, first), members in alike.items():
        try:
            rules = read_rules(text)
            known = calendars_named(rules.blackouts)
            blackouts = JobBlackouts.of(rules, known)
            times = due_times(rules, blackouts, first, now=tx.now)
        except (ValidationError, BadValueError) as error:
            reason = _why_broken(error)
            broken |= {member.id: reason for member in members}
            requests.append(_skip(members, first, reason))
            continue
        next_times += [_NextTime(member.id, times.next_run_at) for member in members]
        request = RunRequest(
            members,
            rules,
            times.to_run,
            not_run=as_unheard(times.not_run) if rules.ping_grace else times.not_run,
            catching_up_all=times.catching_up_all,
            moved_from=blackouts.moves_to(times.to_run),
        )
        requests.append(request)
    enqueue(tx, requests)
    if next_times:
        tx.execute(_MOVE_ON, {"rows": next_times})
    return broken


def _can_be_read(rules: str) -> bool:
    try:
        read_rules(rules)
    except ValidationError:
        return False
    return True


def _why_broken(error: ValidationError | BadValueError) -> Message:
    if isinstance(error, ValidationError):
        return Unreadable.of("rules", error).cause
    return reasons.broken_schedule(error.message)


def _skip(members: Sequence[JobRef], due_at: datetime, reason: Message) -> RunRequest:
    """The request has plain rules of its own, since the jobs' rules may be what is broken."""
    skipped = NotRun(Stretch.of([due_at]), Status.SKIPPED, reason)
    return RunRequest(members, JobRules(Schedule()), [], not_run=[skipped])


def _pause(tx: Transaction, broken: Mapping[str, Message]) -> None:
    paused = [
        job.paused(Pause(SERVICE, tx.now, broken[job.id]))
        for job in stored_jobs.find_all(tx, "id", broken)
    ]
    stored_jobs.replace(tx, paused)
    tx.events += [JobPausedByFault(job.name, broken[job.id]) for job in paused]
