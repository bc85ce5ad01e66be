"""APScheduler itself says at which times its triggers fire."""

from datetime import UTC, datetime, timedelta, timezone
from itertools import islice

import pytest
from apscheduler.triggers.combining import AndTrigger, OrTrigger
from apscheduler.triggers.cron import CronTrigger
from apscheduler.triggers.date import DateTrigger
from apscheduler.triggers.interval import IntervalTrigger
from hypothesis import assume, given
from hypothesis import strategies as st

from jobclock import App, InvalidJobError
from jobs.model.definition import JobDefinition
from jobs.model.validation import validated
from tests.support.processes import free_port

NOW = datetime(2027, 1, 13, 10, 0, 30, 5, tzinfo=UTC)
TOKYO = "Asia/Tokyo"


def definition(trigger, **fields):
    app = App("shop")
    app.job(free_port, trigger=trigger, **fields)
    return validated(JobDefinition, app.definitions()[0]).with_zone("UTC")


def ours(trigger):
    return list(islice(definition(trigger).schedule(anchor=NOW).times_after(NOW), 25))


def theirs(trigger):
    times, now = [], NOW
    while len(times) < 25 and (time := trigger.get_next_fire_time(None, now)) and time >= now:
        times.append(time)
        now = time.astimezone(UTC) + timedelta(milliseconds=1)
    return times


def numbers(low, high):
    value, step = st.integers(low, high), st.integers(1, high - low)
    span = st.tuples(value, value).map(lambda ends: "{}-{}".format(*sorted(ends)))
    start = st.one_of(st.just("*"), value.map(str), span)
    return st.one_of(start, st.tuples(start, step).map(lambda parts: "{}/{}".format(*parts)))


def lists_of(*kinds):
    return st.none() | st.lists(st.one_of(*kinds), min_size=1, max_size=3).map(",".join)


@given(
    month=lists_of(numbers(1, 12), st.sampled_from(["feb", "jun-aug"])),
    day=lists_of(numbers(1, 28), st.sampled_from(["last", "last sun", "2nd mon", "5th fri"])),
    day_of_week=lists_of(numbers(0, 6), st.sampled_from(["sun", "mon-fri", "fri-sun"])),
    hour=lists_of(numbers(0, 23)),
    minute=lists_of(numbers(0, 59)),
    second=lists_of(numbers(0, 59)),
)
def test_cron_triggers_keep_their_times(**fields):
    try:
        trigger = CronTrigger(**fields, timezone=TOKYO, end_date="2040-01-01")
    except ValueError:  # A step is longer than its range.
        assume(False)
    expected = theirs(trigger)
    assume(expected)
    assert ours(trigger) == expected


@pytest.mark.parametrize(
    "trigger",
    [
        CronTrigger(day_of_week="0-4", hour=9, timezone="Europe/Berlin"),
        CronTrigger.from_crontab("0 9 13 * 4", timezone=UTC),
        CronTrigger(year="2028-2029", month="*/3", timezone=timezone(timedelta(hours=-5))),
        CronTrigger(
            hour=3, start_date="2027-02-01 03:00:00", end_date="2027-02-03 03:00:00", timezone=UTC
        ),
        IntervalTrigger(hours=7, start_date="2026-01-01", end_date="2027-01-15", timezone=TOKYO),
        IntervalTrigger(days=1, start_date="2027-03-20 02:30:00", timezone="Europe/Berlin"),
        DateTrigger("2027-01-31 09:30:00", timezone=TOKYO),
        OrTrigger(
            [CronTrigger(hour=2, timezone=UTC), CronTrigger(day=1, day_of_week=6, timezone=UTC)]
        ),
    ],
)
def test_triggers_keep_their_times(trigger):
    assert [time.timestamp() for time in ours(trigger)] == [
        time.timestamp() for time in theirs(trigger)
    ]


def test_weekday_0_is_monday_and_an_interval_is_not_moved_by_each_start():
    assert (
        definition(CronTrigger(day_of_week="0-4", hour=9, timezone=UTC)).cron == "0 9 * * mon-fri"
    )
    assert definition(IntervalTrigger(minutes=90)) == definition(IntervalTrigger(minutes=90))


@pytest.mark.parametrize(
    ("trigger", "code"),
    [
        (CronTrigger(week="*/2"), "trigger_week"),
        (CronTrigger(year="2028,2030"), "trigger_years"),
        (CronTrigger(hour=3, jitter=60), "trigger_jitter"),
        (CronTrigger(timezone=timezone(timedelta(hours=5.5))), "trigger_zone"),
        (CronTrigger(day="1st mon", day_of_week="tue"), "no_time_left"),
        (DateTrigger(NOW), "trigger_from_clock"),
        (AndTrigger([CronTrigger(hour=3)]), "trigger_kind"),
        (OrTrigger([CronTrigger(hour=3), DateTrigger("2030-01-01")]), "trigger_kind"),
        ("cron", "trigger_kind"),
        (CronTrigger(hour=3), "set_by_trigger"),
    ],
)
def test_what_cannot_be_kept_is_refused_with_the_reason(trigger, code):
    with pytest.raises(InvalidJobError) as refusal:
        definition(trigger, timezone=TOKYO)
    assert refusal.value.code == code
