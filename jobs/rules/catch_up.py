"""Decides which of a job's past due times run, and which were missed."""

from datetime import datetime, timedelta
from typing import NamedTuple

from jobs.model import limits
from jobs.model.policies import CatchUp
from jobs.model.run import Status
from jobs.rules import reasons
from jobs.rules.blackouts import JobBlackouts
from jobs.rules.job_rules import JobRules
from jobs.rules.stretch import NotRun, Stretch
from jobs.schedule.triggers import TICK

MERELY_LATE = timedelta(seconds=60)
"""A due time that is younger than this runs like any other, whatever `catch_up` says."""


class DueTimes(NamedTuple):
    to_run: list[datetime]
    not_run: list[NotRun]
    catching_up_all: bool
    """`to_run` has old times, and all of them must run."""
    next_run_at: datetime | None


def due_times(
    rules: JobRules, blackouts: JobBlackouts, first: datetime, *, now: datetime
) -> DueTimes:
    """Sort out every due time from `first` to `now`, in bounded time however many there are."""
    schedule, too_old = blackouts.times, now - MERELY_LATE
    late = []
    upcoming = first if first > too_old else schedule.next_after(too_old)
    while upcoming and upcoming <= now:
        late.append(upcoming)
        upcoming = schedule.next_after(upcoming)
    caught_up, not_run = [], []
    if first <= too_old:
        caught_up = _to_catch_up(rules, blackouts, first, late, now=now)
        not_run = _other_old_times(blackouts, first, caught_up, until=too_old)
    to_run, blacked_out = blackouts.split(caught_up + late)
    catching_up_all = bool(caught_up) and rules.catch_up is CatchUp.ALL
    return DueTimes(to_run, not_run + blacked_out, catching_up_all, upcoming)


def _to_catch_up(
    rules: JobRules,
    blackouts: JobBlackouts,
    first: datetime,
    late: list[datetime],
    *,
    now: datetime,
) -> list[datetime]:
    after, until = max(first, now - rules.catch_up_window) - TICK, now - MERELY_LATE
    if rules.catch_up is CatchUp.ALL and len(late) < limits.WAITING_RUNS:
        return blackouts.times.last_times(after, until, limits.WAITING_RUNS - len(late))
    if rules.catch_up is CatchUp.LATEST and all(map(blackouts.calendar_at, late)):
        if latest := blackouts.latest_open_time(after, until):
            return [latest]
        if not late:  # Nothing can run, but the latest time gets a record that names its calendar.
            return blackouts.times.last_times(after, until, 1)
    return []


def _other_old_times(
    blackouts: JobBlackouts,
    first: datetime,
    caught_up: list[datetime],
    *,
    until: datetime,
) -> list[NotRun]:
    """Those before the caught-up times were missed. Any that come after them are blacked out."""
    schedule, records = blackouts.times, []
    if missed := Stretch.between(schedule, first, caught_up[0] - TICK if caught_up else until):
        records.append(NotRun(missed, Status.MISSED, reasons.SERVICE_DOWN))
    if caught_up and (
        after := Stretch.between(schedule, schedule.next_after(caught_up[-1]), until)
    ):
        records.append(NotRun(after, Status.SKIPPED, blackouts.reason_at(after.last)))
    return records
