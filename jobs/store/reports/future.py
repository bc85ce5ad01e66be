"""What the timeline shows after now, from one walk through the due times of all jobs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta

from jobs.model.access import Scope
from jobs.model.calendars import Blackouts
from jobs.model.forecast import Forecast, ForecastItem, ForecastMinute
from jobs.model.overview import Future
from jobs.rules.forecast import Due, DueTimeWalk
from jobs.store.catalog import calendars
from jobs.store.db.transaction import Transaction
from jobs.store.reports import forecast

_CROWDS = 3
_JOBS_IN_A_CROWD = 8


def future(tx: Transaction, scope: Scope, job_ids: Collection[str], *, until: datetime) -> Future:
    blackouts = calendars.by_name(tx)
    everything = forecast.Selection(scope, until, job_id=None, tag=None)
    walk = DueTimeWalk(forecast.groups(tx, everything), blackouts, tx.now, until)
    starts = _starts_by_minute(walk)
    counts = Counter({at: sum(due.group.jobs for due in each) for at, each in starts.items()})
    crowded = [at for at, runs in counts.most_common() if runs > 1 and at > tx.now][:_CROWDS]
    listed = {at: starts[at][:_JOBS_IN_A_CROWD] for at in crowded}
    rules = {due.group.rules for each in listed.values() for due in each}
    members = forecast.members(tx, everything, rules, limit=_JOBS_IN_A_CROWD) if rules else {}
    crowds = {
        at: Forecast(
            since=at,
            until=at + timedelta(minutes=1),
            complete=at + timedelta(minutes=1) <= walk.until,
            total=counts[at],
            minutes=[ForecastMinute(minute=at, count=counts[at])],
            items=[_item(due, job) for due in each for job in members.get(due.group.rules, ())][
                :_JOBS_IN_A_CROWD
            ],
        )
        for at, each in listed.items()
    }
    return Future(walk.answer(counts, []), _by_job(tx, job_ids, blackouts, until), crowds)


def _by_job(
    tx: Transaction, job_ids: Collection[str], blackouts: Mapping[str, Blackouts], until: datetime
) -> dict[str, Forecast]:
    """Each job has its own walk, since that of all jobs may be cut short."""
    nothing = Forecast(since=tx.now, until=until, complete=True, total=0, minutes=[], items=[])
    found = dict.fromkeys(job_ids, nothing)
    for group, members in forecast.each_due(tx, job_ids, until=until).items():
        walk = DueTimeWalk([group], blackouts, tx.now, until, once_a_minute=True)
        starts = _starts_by_minute(walk)
        shared = walk.answer(dict.fromkeys(starts, 1), [])
        first = next(iter(starts.values()), [])
        for member in members:
            items = [_item(due, member) for due in first]
            found[member.job_id] = shared.model_copy(update={"items": items})
    return found


def _starts_by_minute(walk: Iterable[Due]) -> dict[datetime, list[Due]]:
    starts = defaultdict(list)
    for due in walk:
        if not due.blackout:
            starts[due.at.replace(second=0, microsecond=0)].append(due)
    return starts


def _item(due: Due, member: forecast.Member) -> ForecastItem:
    return ForecastItem(due_at=due.at, blackout=None, **member._asdict())
