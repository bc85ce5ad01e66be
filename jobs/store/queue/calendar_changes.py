"""Saves calendars, and brings in line the jobs whose due times they move."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from sqlalchemy import delete, select, update

from jobs.errors import BadValueError
from jobs.model.calendars import Blackouts
from jobs.model.run import NOT_RUN, Status
from jobs.rules import reasons
from jobs.rules.blackouts import JobBlackouts
from jobs.rules.events import Signal
from jobs.rules.links import Link
from jobs.rules.moved_times import FURTHEST
from jobs.rules.new_runs import JobRef, RunRequest
from jobs.rules.stored_job import StoredJob
from jobs.rules.stretch import NotRun, Stretch
from jobs.store.catalog import calendars
from jobs.store.catalog import jobs as job_store
from jobs.store.db.batch import among
from jobs.store.db.schema import job_links, jobs, run_is_scheduled, runs
from jobs.store.db.transaction import Transaction
from jobs.store.queue.enqueue import enqueue
from jobs.store.queue.plan import plan_before_change


def lock_jobs_moved_by(tx: Transaction, names: Collection[str]) -> list[StoredJob]:
    """Return the jobs whose due times depend on these calendars."""
    users = select(job_links.c.job_id).where(
        among(job_links.c.name, names), job_links.c.link == Link.BLACKOUT
    )
    may_move = among(jobs.c.id, users) & jobs.c.enabled & jobs.c.rules.contains('"on_blackout"')
    found = job_store.where(tx, may_move, lock=True) if names else []
    return [job for job in found if job.rules.moves_times and not job.unreadable]


def save_calendars(
    tx: Transaction, changed: Mapping[str, tuple[Blackouts, str]], moving: Sequence[StoredJob]
) -> None:
    """Each comes with its author. The caller has read the clock since it locked `moving`."""
    plan_before_change(tx, [job.id for job in moving])
    names = {name for job in moving for name in job.rules.blackouts}
    before = calendars.by_name(tx, names)
    for name, (entries, by) in changed.items():
        calendars.put(tx, name, entries, by=by)
    after = calendars.by_name(tx, names)
    for job in moving:
        with suppress(BadValueError):  # The planner will pause this job.
            old, new = (JobBlackouts.of(job.rules, known) for known in (before, after))
            skipped = list(_records_for_times_that_cross_now(tx, job, old, new))
            enqueue(tx, [RunRequest([JobRef.of(job)], job.rules, [], not_run=skipped)])
            next_run_at = new.times.next_after(tx.now)
            tx.execute(update(jobs).where(jobs.c.id == job.id).values(next_run_at=next_run_at))
            tx.events.append(Signal.SCHEDULES)


def _records_for_times_that_cross_now(
    tx: Transaction, job: StoredJob, old: JobBlackouts, new: JobBlackouts
) -> Iterator[NotRun]:
    """A time that moves into the past would vanish, and one that moves out of it would run twice.

    Each gets its record in advance. A due time has only one, so that also keeps it from running.
    """
    was, will_be = (set(each.times.times_between(tx.now, tx.now + FURTHEST)) for each in (old, new))
    of_job = (runs.c.job_id == job.id) & run_is_scheduled
    recent = select(runs.c.due_at, runs.c.status).where(of_job, runs.c.due_at > tx.now - FURTHEST)
    statuses = tx.pairs(recent) if was != will_be else {}
    for time in sorted(was ^ will_be):
        if time in statuses:  # An earlier change left it, and this one undoes that.
            tx.execute(
                delete(runs).where(of_job, runs.c.due_at == time, runs.c.status == Status.SKIPPED)
            )
        here, there = (old, new) if time in was else (new, old)
        others = [there.destination_of(source) for source in here.sources_of(time)]
        if all(other <= tx.now for other in others):
            has_run = all(statuses.get(other) not in (None, *NOT_RUN) for other in others)
            if has_run == (time in will_be):
                reason = reasons.RAN_BEFORE_THE_MOVE if has_run else reasons.MOVED_INTO_THE_PAST
                yield NotRun(Stretch.of([time]), Status.SKIPPED, reason)
