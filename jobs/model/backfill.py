"""A request to run a job for due times of the past, and the answer."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice

from pydantic import AliasChoices, Field

from jobs.errors import InvalidInputError
from jobs.messages import message
from jobs.model import limits, refusals
from jobs.model.base import Input, Output
from jobs.model.fields import ClosingMoment, Moment, Timestamp
from jobs.model.timing import in_zone
from jobs.schedule.triggers import TICK, Schedule, Times

_MOST_TIMES = 10_000


class BackfillRequest(Input):
    """A span that includes both its ends. A time without an offset is read in the job's zone."""

    since: Moment = Field(validation_alias=AliasChoices("since", "from"))
    until: ClosingMoment | None = Field(None, validation_alias=AliasChoices("until", "to"))
    """The end of the span. The default is now, and it cannot be later."""
    dry_run: bool = False
    """Only count the due times."""

    def times(
        self, schedule: Schedule, now: datetime, moved: Callable[[Schedule], Times] = lambda s: s
    ) -> list[datetime]:
        since = in_zone(self.since, schedule.zone)
        until = in_zone(self.until or now, schedule.zone)
        if self.until and until < since:
            raise InvalidInputError.at("until", refusals.ENDS_BEFORE_START)
        first = since - timedelta(days=limits.MOVED_DAYS + 1)  # Such a time may move into the span.
        if schedule.every and schedule.anchor and first < schedule.anchor:
            # An interval keeps its rhythm back through the time before the job was created.
            schedule = replace(schedule, anchor=first + (schedule.anchor - first) % schedule.every)
        due = moved(schedule).times_between(since - TICK, min(until, now))
        times = list(islice(due, _MOST_TIMES + 1))
        if len(times) > _MOST_TIMES:
            refusal = message(
                "backfill_too_long",
                "A backfill can cover {limit} due times at most.",
                limit=_MOST_TIMES,
            )
            raise InvalidInputError.at("since", refusal)
        return times


class Backfill(Output):
    job: str
    count: int
    first: Timestamp | None
    last: Timestamp | None
    dry_run: bool
    approvals: list[str] = Field(default_factory=list)
    """The steps at which each of its runs will wait for a person."""
