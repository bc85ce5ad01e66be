from datetime import UTC, datetime
from itertools import islice

import pytest
from hypothesis import given

from jobs.errors import BadValueError, InvalidInputError
from jobs.formats.fess.cron import from_cron4j, to_cron4j
from jobs.model.timing import Timing
from jobs.model.validation import validated
from tests.formats.test_fuzz import expressions, fuzz
from tests.support.cases import read_cases


def timing_of(expression):
    return validated(Timing, {k: v for k, v in from_cron4j(expression).items() if v})


def times(timing, after=datetime(2027, 1, 13, tzinfo=UTC), count=40):
    return list(islice(timing.schedule(anchor=None).times_after(after), count))


@pytest.mark.parametrize("case", read_cases("cron4j.jsonl"), ids=lambda case: case["why"])
def test_gives_the_times_of_cron4j(case):
    found = times(timing_of(case["cron"]), datetime.fromisoformat(case["after"]), 5)
    assert [time.isoformat() for time in found] == case["next"]


@pytest.mark.parametrize(
    ("written", "ours"),
    [
        (" 0\t0  * * * |", "0 0 * * *"),
        ("*/5 9-17 * Jan Mon-Fri", "*/5 9-17 * 1 1-5"),
        ("0 0 l-2 * *", "0 0 1,2 * *"),  # L is 32, which is past the point where a range wraps.
        ("0 0 29-L/2 * *", "0 0 29,31 * *"),
        ("0 0 * * 5-7", "0 0 * * 5,6,0"),
        ("5-5/2 * * * *", "5 * * * *"),
        (" ", None),
    ],
)
def test_translations(written, ours):
    assert from_cron4j(written) == {"cron": ours, "cron_days": None}


@pytest.mark.parametrize(
    ("written", "code"),
    [
        ("0 0 12 * * ?", "bad_fess_cron"),
        ("@daily", "bad_fess_cron"),
        ("0 0 * * 1#2", "bad_fess_cron"),
        ("H * * * *", "bad_fess_cron"),
        (", * * * *", "bad_fess_cron"),
        ("0 L * * *", "cron_bad_field"),
        ("0 0 * * *|60 * * * *", "cron_out_of_range"),
        ("1-5/0 * * * *", "cron_zero_step"),
        ("0 0 30 2 1", "cron_never_fires"),
    ],
)
def test_refusals(written, code):
    with pytest.raises(BadValueError) as refusal:
        from_cron4j(written)
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        ({"cron": ["@daily", "5/15 * * * *"]}, "0 0 * * *|5-59/15 * * * *"),
        ({"cron": "0 9 1 * mon"}, "0 9 1 * *|0 9 * * 1"),
        ({"cron": "0 9 * * 0-7"}, "0 9 * * 0,1,2,3,4,5,6"),
        ({"cron": "30 0 9 * * *"}, ""),
        ({"cron": "0 9 * * 7#2"}, ""),
        ({"cron": "@reboot"}, ""),
        ({"every": "5m"}, ""),
    ],
)
def test_our_schedules_in_the_words_of_cron4j(fields, shown):
    assert to_cron4j(validated(Timing, fields)) == shown


@fuzz
@given(expressions)
def test_what_fess_is_shown_has_the_same_times(expression):
    try:
        ours = validated(Timing, {"cron": expression})
    except InvalidInputError:
        return
    if shown := to_cron4j(ours):
        assert times(timing_of(shown)) == times(ours)
