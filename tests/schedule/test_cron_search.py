"""The search gives cronsim's times."""

import heapq
import random
from datetime import UTC, datetime, timedelta
from itertools import groupby, islice

import pytest
from cronsim import CronSim

from jobs.errors import BadValueError
from jobs.schedule.cron import parse_cron, search_of
from jobs.schedule.triggers import Schedule

NOW = datetime(2027, 1, 13, tzinfo=UTC)
DAY = timedelta(days=1)
FIELDS = [
    ["0", "0", "*", "*/20", "58-1"],
    ["0", "59", "*", "7,8", "*/25"],
    ["0", "23", "*", "22-2"],
    ["*", "*", "29", "31", "L", "LW", "*/10", "1-7,L"],
    ["*", "2", "12", "nov-feb"],
    ["*", "*", "7", "1#5", "5L", "mon-fri", "0#1,6"],
]


def by_cronsim(cron, after):
    times = CronSim(" ".join(cron.plain), after)
    times.day_and = not cron.either_day
    return times


@pytest.mark.parametrize("seed", range(5))
def test_the_times_are_those_of_cronsim(seed):
    rng, compared = random.Random(seed), 0
    while compared < 60:
        texts = [" ".join(map(rng.choice, FIELDS)) for _ in range(rng.randint(1, 4))]
        try:
            crons = [parse_cron(text, both_days=rng.random() < 0.3) for text in texts]
        except BadValueError:
            continue
        after = NOW.replace(year=rng.randint(2027, 2110), tzinfo=None) + 365 * DAY * rng.random()
        merged = heapq.merge(*(by_cronsim(cron, after) for cron in crons))
        for expected, _ in islice(groupby(merged), 30):
            assert next(search_of(crons).times_after(after)) == expected, (texts, after)
            after = expected
        compared += 1


def test_the_times_end_with_the_calendar():
    times = list(Schedule("Pacific/Kiritimati", ("0 0 * 2 1#5",)).times_after(NOW))
    assert (times[0].year, times[-1].year > 9950) == (2044, True)
