"""What is due in a span, across all jobs."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from jobs.admin.lookup import find_job
from jobs.errors import InvalidInputError
from jobs.messages import message
from jobs.model import refusals
from jobs.model.access import Actor, Role
from jobs.model.forecast import Forecast, ForecastItem, ForecastQuery
from jobs.rules.forecast import Due, DueTimeWalk
from jobs.store.catalog import calendars
from jobs.store.reports import forecast
from jobs.store.store import Store

_LONGEST = timedelta(days=366)


class Forecaster:
    def __init__(self, store: Store) -> None:
        self._store = store

    def forecast(self, actor: Actor, query: ForecastQuery) -> Forecast:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            since, until = _span(query, tx.now)
            selection = forecast.Selection(
                access.scope, until, query.job and find_job(tx, access, query.job).id, query.tag
            )
            groups, blackouts = forecast.groups(tx, selection), calendars.by_name(tx)
            walk = DueTimeWalk(groups, blackouts, since, until)
            counts, earliest = _tally(walk, query.limit)
            rules = {due.group.rules for due in earliest}
            members = forecast.members(tx, selection, rules, limit=query.limit)
        items = [
            ForecastItem(due_at=due.at, blackout=due.blackout, **member._asdict())
            for due in earliest
            for member in members[due.group.rules]
        ]
        return walk.answer(counts, items[: query.limit])


def _tally(walk: DueTimeWalk, limit: int) -> tuple[Counter[datetime], list[Due]]:
    """Count the runs of each minute, and return the due times of the first `limit` runs."""
    counts: Counter[datetime] = Counter()
    earliest, listed = [], 0
    for due in walk:
        if not due.blackout:
            counts[due.at.replace(second=0, microsecond=0)] += due.group.jobs
        if listed < limit:
            earliest.append(due)
            listed += due.group.jobs
    return counts, earliest


def _span(query: ForecastQuery, now: datetime) -> tuple[datetime, datetime]:
    since = max(query.since or now, now).astimezone(UTC)
    until = (query.until or since + timedelta(days=1)).astimezone(UTC)
    if until <= now:
        raise InvalidInputError.at("until", refusals.PAST_TIME)
    if until < since:
        raise InvalidInputError.at("until", refusals.ENDS_BEFORE_START)
    if until - since > _LONGEST:
        refusal = message(
            "duration_too_long", "A duration can be {longest} at most.", longest=_LONGEST
        )
        raise InvalidInputError.at("until", refusal)
    return since, until
