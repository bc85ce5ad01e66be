from datetime import UTC, datetime

import pytest

from jobs.model.preview import PreviewRequest
from jobs.model.validation import validated
from jobs.rules.preview import preview
from jobs.schedule.description import describe
from jobs.schedule.triggers import Schedule
from tests.support.cases import read_cases

NOW = datetime(2027, 1, 13, 10, 7, tzinfo=UTC)


def previewed(**request):
    return preview(validated(PreviewRequest, request), now=NOW, default_zone="UTC")


@pytest.mark.parametrize(
    ("fields", "codes"),
    [
        ({"cron": "0 9 * * 1-5", "timezone": "Europe/Berlin"}, []),
        ({"cron": "0 0 13 * fri"}, ["cron_either_day"]),
        ({"cron": "0 0 13 * fri", "cron_days": "both"}, []),
        ({"cron": "*/90 * * * *"}, ["cron_long_step_use_every"]),
        ({"cron": "*/60 * * * *"}, []),
        ({"cron": "0 0 1 */18 *"}, ["cron_long_step"]),
        ({"cron": "0 0 9 ? * 2"}, ["cron_quartz_weekday"]),
        ({"cron": "0 0 9 ? * MON#2"}, []),
        ({"cron": "30 2 * * *", "timezone": "America/New_York"}, ["cron_time_skipped"]),
        ({"cron": "30 1 * * *", "timezone": "America/New_York"}, ["cron_time_repeated"]),
        ({"cron": "30 2 * * mon", "timezone": "America/New_York"}, []),
        ({"at": "2020-01-01"}, ["no_time_left"]),
    ],
)
def test_warnings(fields, codes):
    assert [warning.code for warning in previewed(**fields).warnings] == codes


def test_a_long_step_suggests_the_interval():
    assert "every: 90m" in previewed(cron="*/90 * * * *").warnings[0].detail


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"cron": "0 9 * * mon-fri"}, "At 09:00, Monday through Friday"),
        ({"cron": "@daily"}, "At 00:00"),
        (
            {"cron": "0 0 13 * 5"},
            "At 00:00, on day 13 of the month; and also: At 00:00, only on Friday",
        ),
        ({"cron": "@start"}, "Each time a node starts"),
        ({"every": "90s"}, "Every 1 minute, 30 seconds"),
    ],
)
def test_descriptions(fields, words):
    assert previewed(**fields).description == words


def test_every_valid_expression_is_put_into_words():
    for case in read_cases("next-times.jsonl"):
        assert previewed(cron=case["cron"]).description[0].isalpha(), case["cron"]


def test_a_time_without_an_offset_is_read_in_the_zone():
    result = previewed(cron="0 9 * * *", timezone="Asia/Tokyo", after="2027-05-01 08:59", count=1)
    assert result.model_dump(mode="json")["times"] == ["2027-05-01T09:00:00+09:00"]


def test_two_day_fields_that_must_both_fit_are_not_described_with_or():
    text = describe(Schedule(cron=("0 4 1-7 * sat",), both_days=True))
    assert text.startswith("Only on days that fit both")
    assert " or " not in text
