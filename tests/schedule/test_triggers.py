from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from jobs.errors import BadValueError
from jobs.schedule.durations import parse_duration, write_duration
from jobs.schedule.triggers import Schedule
from jobs.schedule.zones import find_zone

NOON = datetime(2027, 3, 27, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)


def test_an_interval_keeps_to_its_anchor_and_ignores_dst():
    schedule = Schedule(timezone="Europe/Berlin", every=24 * HOUR, anchor=NOON)
    assert list(islice(schedule.times_after(NOON), 2)) == [NOON + 24 * HOUR, NOON + 48 * HOUR]
    assert schedule.next_after(NOON + 30 * HOUR) == NOON + 48 * HOUR


def test_an_interval_still_advances_decades_after_its_anchor():
    later = NOON.replace(year=2127)
    schedule = Schedule(every=timedelta(seconds=1), anchor=NOON)
    assert schedule.next_after(later) == later + timedelta(seconds=1)


def test_a_single_time_is_due_once():
    assert list(Schedule(at=NOON).times_after(NOON - HOUR)) == [NOON]


def test_both_bounds_are_inclusive():
    schedule = Schedule(cron=("@hourly",), not_before=NOON, not_after=NOON + HOUR)
    assert list(schedule.times_after(NOON - 9 * HOUR)) == [NOON, NOON + HOUR]


@pytest.mark.parametrize("cron", [(), ("@reboot",), ("@START",)])
def test_some_schedules_have_no_times(cron):
    assert Schedule(cron=cron).next_after(NOON) is None


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("90s", "1m30s"),
        ("1H 30m", "1h30m"),
        (90, "1m30s"),
        ("0.25", "250ms"),
        ("1w", "7d"),
        (0, "0s"),
    ],
)
def test_durations(given, written):
    assert write_duration(parse_duration(given)) == written


@pytest.mark.parametrize(
    "given", ["", "soon", "12:30", "-5s", -1, True, float("nan"), 10**400, "1y"]
)
def test_bad_durations_are_refused(given):
    with pytest.raises(BadValueError):
        parse_duration(given)


def test_zones_are_found_in_any_case_and_suggested_by_city():
    assert find_zone("asia/tokyo").key == "Asia/Tokyo"
    with pytest.raises(BadValueError, match="America/New_York"):
        find_zone("New York")
