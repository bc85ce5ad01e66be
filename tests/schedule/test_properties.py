"""Seeded comparisons with a plain walk of the clock, around real clock changes."""

import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from jobs.schedule.triggers import Schedule
from jobs.schedule.zones import find_zone

MINUTE = timedelta(minutes=1)
ZONES = [
    *("America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago"),
    *("Pacific/Chatham", "Antarctica/Troll", "America/Havana", "Africa/Cairo", "America/Nuuk"),
]


def random_field(rng, low, high):
    """The field's text, and the values that it stands for."""
    first, last = sorted(rng.choices(range(low, high + 1), k=2))
    step = rng.randint(1, (high - low) // 2)
    return rng.choice(
        [
            ("*", range(low, high + 1)),
            (f"*/{step}", range(low, high + 1, step)),
            (f"{low}-{last}", range(low, last + 1)),
            (f"{first}-{last}/{step}", range(first, last + 1, step)),
            (f"{first},{last}", (first, last)),
        ]
    )


def walk(fields, zone, start, end):
    (minute, minutes), (hour, hours), (day, days), (weekday, weekdays) = fields
    fixed_time = "*" not in minute[0] + hour[0]
    combine = all if "*" in day[0] + weekday[0] else any

    def matches(wall):
        on_the_day = combine([wall.day in days, wall.isoweekday() % 7 in weekdays])
        return on_the_day and wall.hour in hours and wall.minute in minutes

    furthest = start.astimezone(zone).replace(tzinfo=None)
    for step in range(1, (end - start) // MINUTE + 1):
        instant = start + step * MINUTE
        wall = instant.astimezone(zone).replace(tzinfo=None)
        newly_passed = [furthest + n * MINUTE for n in range(1, (wall - furthest) // MINUTE + 1)]
        if any(map(matches, newly_passed if fixed_time else [wall])):
            yield instant
        furthest = max(furthest, wall)


def days_before_changes(zone):
    days = [datetime(2027, 1, 1, tzinfo=UTC) + timedelta(days=n) for n in range(365)]
    return [
        a
        for a, b in pairwise(days)
        if a.astimezone(zone).utcoffset() != b.astimezone(zone).utcoffset()
    ]


@pytest.mark.parametrize("name", ZONES)
def test_times_increase_and_match_a_walk_of_the_clock(name):
    rng, zone, compared = random.Random(name), find_zone(name), 0
    for day in days_before_changes(zone) * 15:
        start, end = day - timedelta(hours=4), day + timedelta(hours=30)
        fields = [random_field(rng, *span) for span in [(0, 59), (0, 23), (1, 31), (0, 6)]]
        cron = "{} {} {} * {}".format(*(text for text, _ in fields))
        schedule = Schedule(cron=(cron,), timezone=name)
        expected = list(walk(fields, zone, start, end))

        found = list(schedule.times_between(start, end))

        assert found == expected, cron
        assert all(earlier < later for earlier, later in pairwise(found))
        for moment in (start + (end - start) * rng.random() for _ in range(20)):
            if following := [time for time in expected if time > moment]:
                assert schedule.next_after(moment) == following[0], (cron, moment)
        count = rng.randint(1, 30)
        assert schedule.last_times(start, end, count) == expected[-count:], cron
        compared += len(expected)
    assert compared > 100
