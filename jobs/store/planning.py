"""Turns due times into runs."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cache, partial
from itertools import groupby
from typing import Any

from sqlalchemy import Row, bindparam, func, select, update

from jobs.errors import BadValueError
from jobs.messages import Message
from jobs.model import reasons
from jobs.model.calendars import Blackouts, blackout_at
from jobs.model.catch_up import DueTimes, Stretch, due_times
from jobs.model.drafts import NotRun, Origin, Request
from jobs.model.events import JobBroke
from jobs.model.job import SERVICE, Pause
from jobs.model.node import Node
from jobs.model.policies import Overlap
from jobs.model.rules import Rules, read_rules
from jobs.model.run import Status, Trigger
from jobs.schedule.cron import START
from jobs.store import calendars
from jobs.store import jobs as job_store
from jobs.store.batch import among
from jobs.store.enqueue import QueuedJob, alone, enqueue
from jobs.store.schema import job_boots, jobs
from jobs.store.transaction import Transaction

_DUE = select(*jobs.c["id", "name", "version", "sort_order", "rules", "next_run_at"]).where(
    jobs.c.next_run_at <= bindparam("now")
)
_NEXT_BATCH = (
    _DUE.order_by(jobs.c.next_run_at, jobs.c.sort_order)
    .limit(bindparam("limit"))
    .with_for_update(key_share=True, skip_locked=True)
)
_ADVANCE = update(jobs).where(among(jobs.c.id, bindparam("job_ids")))
_EARLIEST = select(
    select(func.min(jobs.c.next_run_at)).scalar_subquery(),
    select(func.min(jobs.c.paused_until)).where(jobs.c.paused_until.is_not(None)).scalar_subquery(),
)


def earliest_times(tx: Transaction) -> tuple[datetime | None, datetime | None]:
    """The next due time of any job, and the next end of a pause."""
    due_at, resume_at = tx.execute(_EARLIEST).one()
    return due_at, resume_at


def plan_due_jobs(tx: Transaction, *, limit: int) -> int:
    """Plan a batch of the jobs that no other node is planning. Returns how many."""
    due = tx.execute(_NEXT_BATCH, {"now": tx.now, "limit": limit}).all()
    broken = _plan(tx, due)
    paused = [
        job.paused(Pause(SERVICE, tx.now, broken[job.id]))
        for job in job_store.find_all(tx, "id", broken)
    ]
    job_store.replace(tx, paused)
    tx.events += [JobBroke(job.name, broken[job.id]) for job in paused]
    return len(due)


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


def _plan(tx: Transaction, due: Sequence[Row[*tuple[Any, ...]]]) -> dict[str, Message]:
    """Returns, by job id, what is wrong with those whose schedule can no longer be read."""
    alike = defaultdict(list)
    for job_id, name, version, sort_order, rules, first in due:
        alike[rules, first].append(QueuedJob(job_id, name, version, sort_order))
    calendars_of = cache(partial(calendars.by_name, tx))

    joint_requests = []
    broken: dict[str, Message] = {}
    by_next_time: dict[datetime | None, list[str]] = defaultdict(list)
    for (text, first), members in alike.items():
        rules, job_ids = read_rules(text), [job.id for job in members]
        try:
            times = due_times(rules, first, now=tx.now)
            request = _request(rules, times, calendars_of(rules.blackouts))
        except BadValueError as error:
            reason = reasons.broken_schedule(error.message)
            broken |= dict.fromkeys(job_ids, reason)
            skipped = NotRun(Stretch.of([first]), Status.SKIPPED, reason)
            request = Request(rules, [], passed_over=[skipped])
        else:
            by_next_time[times.next_run_at] += job_ids
        joint_requests.append((request, members))
    enqueue(tx, joint_requests)
    for next_run_at, job_ids in by_next_time.items():
        tx.execute(_ADVANCE, {"next_run_at": next_run_at, "job_ids": job_ids})
    return broken


def _request(rules: Rules, times: DueTimes, known: Mapping[str, Blackouts]) -> Request:
    to_run: list[datetime] = []
    not_run = [NotRun(times.missed, Status.MISSED, reasons.SERVICE_DOWN)] if times.missed else []
    zone = rules.schedule.zone
    by_blackout = groupby(times.to_run, lambda due: blackout_at(due, zone, rules.blackouts, known))
    for name, group in by_blackout:
        if name:
            not_run.append(NotRun(Stretch.of(list(group)), Status.SKIPPED, reasons.blackout(name)))
        else:
            to_run += group
    return Request(rules, to_run, backlog=times.backlog, passed_over=not_run)
