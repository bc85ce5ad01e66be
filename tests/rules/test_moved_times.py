"""`on_blackout`, against a plain walk over the days."""

from collections import defaultdict
from datetime import UTC, date, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from jobs.model.backfill import BackfillRequest
from jobs.model.calendars import Blackouts
from jobs.model.policies import CatchUp, OnBlackout
from jobs.rules.blackouts import JobBlackouts
from jobs.rules.catch_up import MERELY_LATE, due_times
from jobs.rules.job_rules import JobRules
from jobs.schedule.triggers import Schedule

DAY, MINUTE = timedelta(days=1), timedelta(minutes=1)
# Each of the zones changes its clock in this span, and Santiago does so at midnight.
FIRST, LAST = datetime(2027, 3, 10, tzinfo=UTC), datetime(2027, 4, 12, tzinfo=UTC)

days = st.dates(date(2027, 3, 5), date(2027, 4, 15))
calendars = st.builds(
    Blackouts,
    dates=st.lists(days, max_size=12),
    weekly=st.lists(
        st.sampled_from(
            [{"days": ["sat", "sun"]}, {"days": ["fri"], "start": "18:00", "end": "02:45"}]
        ),
        max_size=2,
    ),
    ranges=st.lists(
        days.map(lambda day: {"start": f"{day}T12:00Z", "end": f"{day + 3 * DAY}T01:00Z"}),
        max_size=1,
    ),
)
jobs = st.builds(
    JobRules,
    schedule=st.builds(
        Schedule,
        timezone=st.sampled_from(
            ["Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe"]
        ),
        cron=st.sampled_from(
            [
                ("0 18 L * *",),
                ("30 2 * * sat",),
                ("30 2,23 * * *",),
                ("0 */8 1-7,28 * *", "45 1 * * mon"),
            ]
        ),
        offset=st.sampled_from([timedelta(), 40 * MINUTE]),
    ),
    on_blackout=st.sampled_from([OnBlackout.PREVIOUS, OnBlackout.NEXT]),
    blackouts=st.just(("closed",)),
    catch_up=st.sampled_from(CatchUp),
    catch_up_window=st.just(40 * DAY),
)


def instant_of(wall, zone):
    """Go on by the minute until the clock shows that time. In a repeated hour, take the first."""
    while wall.replace(tzinfo=zone).astimezone(UTC).astimezone(zone).replace(tzinfo=None) != wall:
        wall += MINUTE
    return wall.replace(tzinfo=zone).astimezone(UTC)


def walk(rules, calendar):
    zone, found = rules.schedule.zone, defaultdict(list)
    step = DAY if rules.on_blackout is OnBlackout.NEXT else -DAY
    for written in rules.schedule.times_between(FIRST - 30 * DAY, LAST + 30 * DAY):
        time, wall = written, written.astimezone(zone).replace(tzinfo=None, fold=0)
        while calendar.covers(time.astimezone(zone)):
            wall += step
            time = instant_of(wall, zone)
        found[time].append(written)
    return {time: found[time] for time in sorted(found) if FIRST < time <= LAST}


@given(jobs, calendars, st.integers(0, 33 * 24))
def test_times_move_as_a_walk_over_the_days_says(rules, calendar, hours):
    expected, blackouts = walk(rules, calendar), JobBlackouts.of(rules, {"closed": calendar})
    start = FIRST + timedelta(hours=hours)
    assert list(blackouts.times.times_between(start, LAST)) == [
        time for time in expected if time > start
    ]
    assert {time: blackouts.sources_of(time) for time in expected} == expected
    request = BackfillRequest(since=FIRST + MINUTE / 2, until=LAST)
    assert request.times(rules.schedule, LAST, lambda _: blackouts.times) == list(expected)


@given(jobs, calendars)
def test_a_catch_up_accounts_for_each_moved_time_once(rules, calendar):
    expected = list(walk(rules, calendar))
    if expected:
        blackouts = JobBlackouts.of(rules, {"closed": calendar})
        found = due_times(rules, blackouts, expected[0], now=LAST)
        late = [time for time in expected if time > LAST - MERELY_LATE]
        wanted = {CatchUp.ALL: expected[-100:], CatchUp.LATEST: expected[-1:], CatchUp.NONE: late}
        assert found.to_run == wanted[rules.catch_up]
        assert sum(each.times.size for each in found.not_run) == len(expected) - len(found.to_run)
