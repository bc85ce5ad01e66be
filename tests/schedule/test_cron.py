from datetime import UTC, datetime
from itertools import islice

import pytest

from jobs.errors import BadValueError
from jobs.schedule.cron import parse_cron
from jobs.schedule.triggers import Schedule
from tests.support.cases import read_cases

WEDNESDAY = datetime(2027, 1, 13, 10, 7, tzinfo=UTC)


def times(*cron, count=4, after=WEDNESDAY, shown="%a %d %H:%M", **fields):
    schedule = Schedule(cron=cron, **fields)
    return [time.strftime(shown) for time in islice(schedule.times_after(after), count)]


@pytest.mark.parametrize("case", read_cases("next-times.jsonl"), ids=lambda case: case["why"])
def test_next_times(case):
    schedule = Schedule(cron=(case["cron"],), timezone=case["timezone"])
    found = islice(schedule.times_after(datetime.fromisoformat(case["after"])), 5)
    assert [time.astimezone(schedule.zone).isoformat() for time in found] == case["next"]


@pytest.mark.parametrize(
    ("cron", "field"),
    [
        *((case["cron"], case["field"]) for case in read_cases("invalid-cron.jsonl")),
        ("0 0 15W * *", "day-of-month"),
        ("0 0 L-3 * *", "day-of-month"),
        ("0 0 0 * * * 2030", "year"),
        ("0 12 * * ? 2030", "year"),
        ("61 * * * * *", "second"),
        ("", "expression"),
    ],
)
def test_a_refusal_names_the_field(cron, field):
    with pytest.raises(BadValueError, match=field):
        parse_cron(cron)


@pytest.mark.parametrize(
    ("cron", "expected"),
    [
        ("0 0 * * FRI-MON", ["Fri 15 00:00", "Sat 16 00:00", "Sun 17 00:00", "Mon 18 00:00"]),
        ("0 0 * * 5-2/2", ["Fri 15 00:00", "Sun 17 00:00", "Tue 19 00:00", "Fri 22 00:00"]),
        ("0 0 * * sat-sun", ["Sat 16 00:00", "Sun 17 00:00", "Sat 23 00:00", "Sun 24 00:00"]),
        ("0 22-1 * * *", ["Wed 13 22:00", "Wed 13 23:00", "Thu 14 00:00", "Thu 14 01:00"]),
        ("5/15 * * * *", ["Wed 13 10:20", "Wed 13 10:35", "Wed 13 10:50", "Wed 13 11:05"]),
        ("0 9 * January Friday", ["Fri 15 09:00", "Fri 22 09:00", "Fri 29 09:00", "Fri 07 09:00"]),
        ("0 0 9 * * FRIL *", ["Fri 29 09:00", "Fri 26 09:00", "Fri 26 09:00", "Fri 30 09:00"]),
    ],
)
def test_forms_beyond_debian(cron, expected):
    assert times(cron) == expected


def test_both_days_can_be_required():
    assert times("0 0 13 * fri", both_days=True, count=2, shown="%F") == [
        "2027-08-13",
        "2028-10-13",
    ]


def test_hash_spreads_jobs_and_keeps_each_one_in_place():
    minutes = {parse_cron("H * * * *", f"job-{number}").plain[1] for number in range(600)}
    assert minutes == {str(minute) for minute in range(60)}
    assert parse_cron("H H(1-5) H * *", "backup").plain == ("0", "10", "4", "17", "*", "*")


def test_hash_with_a_step_keeps_the_step():
    first, *rest = map(int, parse_cron("H/15 * * * *", "backup").plain[1].split(","))
    assert rest == [first + 15, first + 30, first + 45]


def test_a_list_stays_in_order_through_a_repeated_hour():
    after = datetime(2027, 11, 7, 5, tzinfo=UTC)
    found = times("40 * * * *", "10 * * * *", timezone="America/New_York", after=after, shown="%R")
    assert found == ["05:10", "05:40", "06:10", "06:40"]


def test_six_fields_follow_the_same_dst_rule():
    after = datetime(2027, 3, 13, 12, tzinfo=UTC)
    found = times("15 30 2 * * *", timezone="America/New_York", after=after, count=2, shown="%d %T")
    assert found == ["14 07:00:00", "15 06:30:15"]


def test_a_schedule_that_only_matches_gaps_has_no_times():
    assert times("* 2 * 3 0#2", timezone="America/New_York") == []
