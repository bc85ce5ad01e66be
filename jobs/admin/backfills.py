"""Starting and stopping backfills."""

from dataclasses import replace

from jobs.admin.lookup import find_job, find_run, refuse_if_external
from jobs.errors import ConflictError
from jobs.messages import message
from jobs.model.access import Actor, Role
from jobs.model.backfill import Backfill, BackfillRequest
from jobs.model.run import Run
from jobs.model.validation import validated
from jobs.rules import reasons
from jobs.rules.blackouts import JobBlackouts
from jobs.store.access import audit
from jobs.store.catalog import calendars
from jobs.store.queue import backfills
from jobs.store.queue.stop import stop_runs
from jobs.store.store import Store


class BackfillAdmin:
    def __init__(self, store: Store) -> None:
        self._store = store

    def start(self, actor: Actor, job: str, data: object) -> Backfill:
        """Like a manual start, it also runs a paused job, and heeds no blackout."""
        access = actor.access(Role.OPERATOR)
        request = validated(BackfillRequest, data)
        with self._store.read() as tx:
            stored, now = find_job(tx, access, job), tx.now
            rules, known = stored.rules, calendars.by_name(tx, stored.rules.blackouts)
        refuse_if_external(stored)
        schedule = rules.schedule
        times = request.times(
            schedule, now, lambda each: JobBlackouts.of(replace(rules, schedule=each), known).times
        )
        first, last = (times[end].astimezone(schedule.zone) if times else None for end in (0, -1))
        plan = Backfill(
            job=stored.name,
            count=len(times),
            first=first,
            last=last,
            dry_run=request.dry_run,
            approvals=[step.name for step in stored.rules.steps if step.approval],
        )
        if request.dry_run or not times:
            return plan
        with self._store.write() as tx:
            stored = find_job(tx, access, stored.id, lock=True)
            backfills.advance(tx, stored)  # This clears away one that has just been stopped.
            if backfills.active_runs(tx, stored.id) or stored.id in backfills.waiting_jobs(tx):
                raise ConflictError(
                    message(
                        "backfill_active", "“{name}” has a backfill under way.", name=stored.name
                    )
                )
            if not backfills.begin(tx, stored, times, by=actor.name):
                raise ConflictError(reasons.QUEUE_FULL)
            details = plan.model_dump(mode="json", include={"count", "first", "last"})
            audit.note(tx, actor, "backfill.started", audit.of_job(stored), **details)
        return plan

    def stop(self, actor: Actor, job: str) -> list[Run]:
        """Drop the times that are left, and return the runs that were queued or running."""
        access = actor.access(Role.OPERATOR)
        with self._store.write() as tx:
            stored = find_job(tx, access, job, lock=True)
            dropped = backfills.forget(tx, stored.id)
            active = backfills.active_runs(tx, stored.id)
            stopped = stop_runs(tx, active, reasons.stopped(actor.name))
            if dropped or stopped:
                audit.note(tx, actor, "backfill.stopped", audit.of_job(stored))
            return [find_run(tx, access, run_id) for run_id in stopped]
