"""When jobs will next start, which a blackout can make later than their next due time."""

from bisect import insort
from collections.abc import Iterator
from datetime import datetime
from functools import cache, partial
from itertools import count
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Row, select

from jobs.errors import BadValueError
from jobs.model.access import Scope
from jobs.model.calendars import Calendar
from jobs.model.overview import DueJob
from jobs.rules.blackouts import JobBlackouts
from jobs.rules.job_rules import JobRules, read_rules
from jobs.store.catalog import calendars
from jobs.store.db.schema import jobs
from jobs.store.db.scopes import in_scope
from jobs.store.db.transaction import Transaction


class NextStarts:
    """Reads each calendar once, and searches once for all jobs that have the same rules."""

    def __init__(self, tx: Transaction) -> None:
        self._calendar = cache(partial(calendars.by_name, tx))
        self._found: dict[tuple[JobRules, datetime], datetime | None] = {}

    def of(self, rules: JobRules, next_run_at: datetime | None) -> datetime | None:
        if not (next_run_at and rules.blackouts):
            return next_run_at
        if (rules, next_run_at) not in self._found:
            self._found[rules, next_run_at] = self._search(rules, next_run_at)
        return self._found[rules, next_run_at]

    def _search(self, rules: JobRules, next_run_at: datetime) -> datetime | None:
        known: dict[str, Calendar] = {}
        for name in rules.blackouts:
            known |= self._calendar((name,))
        try:
            return JobBlackouts.of(rules, known).first_open_time(next_run_at)
        except BadValueError:  # The planner will pause this job.
            return None


def coming(tx: Transaction, scope: Scope, *, due_from: datetime, limit: int) -> list[DueJob]:
    """Return the jobs that start next, each with the time of that start."""
    starts = NextStarts(tx)

    @cache
    def start_of(rules: str, next_run_at: datetime) -> datetime | None:
        try:
            return starts.of(read_rules(rules), next_run_at)
        except ValidationError:
            return None

    found: list[DueJob] = []
    for job_id, name, next_run_at, rules in _by_due_time(tx, scope, due_from, limit):
        latest = found[-1].next_run_at if len(found) == limit else None
        # No job starts before it is due, so none of the rest can be earlier.
        if latest and next_run_at >= latest:
            break
        start = start_of(rules, next_run_at)
        if start and (not latest or start < latest):
            insort(found, DueJob(job_id, name, start), key=lambda job: job.next_run_at)
            del found[limit:]
    return found


def _by_due_time(
    tx: Transaction, scope: Scope, due_from: datetime, limit: int
) -> Iterator[Row[*tuple[Any, ...]]]:
    """Read ever larger batches, since the first is enough unless many jobs are blacked out."""
    query = select(*jobs.c["id", "name", "next_run_at", "rules"])
    query = query.where(jobs.c.next_run_at >= due_from, in_scope(scope, jobs.c.id))
    query = query.order_by(*jobs.c["next_run_at", "sort_order", "name"])
    seen = 0
    for size in (limit * 8**power for power in count(1)):
        batch = tx.execute(query.offset(seen).limit(size)).all()
        yield from batch
        if len(batch) < size:
            return
        seen += size
