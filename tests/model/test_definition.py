from datetime import timedelta

import pytest

from jobs.errors import InvalidInputError
from jobs.model.definition import JobDefinition
from jobs.model.job_set import JobSet
from jobs.model.policies import Retry
from jobs.model.validation import validated


def job(**fields):
    return validated(JobDefinition, {"name": "backup", "script": "true", **fields})


def problems(model, data):
    with pytest.raises(InvalidInputError) as caught:
        validated(model, data)
    return [(problem.field, problem.message.code) for problem in caught.value.problems]


def nested(depth):
    return [nested(depth - 1)] if depth else 1


@pytest.mark.parametrize(
    ("fields", "field", "code"),
    [
        ({"name": " "}, "name", "empty"),
        ({"name": "x" * 101}, "name", "too_long"),
        ({"name": "x" * 99 + "\u095b"}, "name", "too_long"),  # NFC makes two of this letter.
        ({"pool": "x" * 99 + "\u095b"}, "pool", "too_long"),
        ({"script_type": "x" * 99 + "İ"}, "script_type", "too_long"),
        ({"name": "a\nb"}, "name", "control_character"),
        ({"name": "\ud800"}, "name", "not_unicode"),
        ({"script": " \n"}, "script", "empty"),
        ({"script": "a\0"}, "script", "nul_character"),
        ({"script": "é" * 600_000}, "script", "too_many_bytes"),
        ({"script_type": "callable", "script": "a.b"}, "script", "bad_function"),
        ({"script_type": "http", "script": "GET /x"}, "script", "bad_request_line"),
        ({"script_type": "http", "script": "POST http://x\n{}"}, "script", "bad_header_line"),
        ({"cron": "61 * * * *"}, "cron", "cron_out_of_range"),
        ({"cron": 5}, "cron", "bad_cron_shape"),
        ({"cron": "0 0 30 2 mon", "cron_days": "both"}, "cron", "cron_never_fires"),
        ({"cron": "@daily", "every": "1h"}, "every", "two_schedules"),
        ({"every": "10ms"}, "every", "interval_too_short"),
        ({"at": "01/02/2027"}, "at", "ambiguous_date"),
        ({"at": 1800000000}, "at", "bad_time"),
        ({"not_before": "2027-02-01", "not_after": "2027-01-01"}, "not_after", "ends_before_start"),
        ({"timezone": "Mars/Olympus"}, "timezone", "unknown_timezone"),
        ({"timeout": 0}, "timeout", "zero_duration"),
        ({"overlap": "never"}, "overlap", "not_a_choice"),
        ({"retry": {"attempts": 0}}, "retry.attempts", "too_small"),
        ({"retry": {"attemps": 2}}, "retry.attemps", "misspelt_field"),
        ({"env": {"A=B": "c"}}, "env.A=B", "bad_variable_name"),
        ({"env": {"A": ["b"]}}, "env.A", "not_text"),
        ({"tasks": True}, "tasks", "not_an_integer"),
        ({"tasks": 2, "run_on": "each"}, "tasks", "tasks_on_each_node"),
        ({"sort_order": 2**40}, "sort_order", "too_large"),
        ({"args": [1]}, "args", "field_of_another_type"),
        ({"args": nested(40)}, "args", "too_deep"),
        ({"args": [float("inf")]}, "args", "not_json"),
        ({"args": ["\ud800"]}, "args", "not_json"),
    ],
)
def test_a_bad_field_is_named(fields, field, code):
    assert problems(JobDefinition, {"name": "n", "script": "true", **fields}) == [(field, code)]


@pytest.mark.parametrize(("typed", "meant"), [("timout", "timeout"), ("command", "script")])
def test_an_unknown_field_suggests_the_nearest(typed, meant):
    with pytest.raises(InvalidInputError, match=f"Did you mean “{meant}”"):
        job(**{typed: "1"})


def test_every_error_of_a_set_is_listed():
    jobs = [{"name": "a", "cron": "* *"}, {"name": "b", "script": "x", "timeout": "soon"}]
    assert problems(JobSet, {"jobs": jobs}) == [
        ("jobs.0.cron", "cron_field_count"),
        ("jobs.0.script", "required"),
        ("jobs.1.timeout", "bad_duration"),
    ]


def test_two_spellings_of_an_accent_are_one_name():
    jobs = [{"name": name, "script": "x"} for name in ("caf\u00e9", "cafe\u0301")]
    assert problems(JobSet, {"jobs": jobs}) == [("jobs.1.name", "repeated_job")]


def test_times_take_the_jobs_zone_and_a_closing_date_includes_its_day():
    data = job(at="2027-03-28 02:30", not_after="2027-03-28").with_zone("Europe/Berlin").to_data()
    assert (data["at"], data["not_after"]) == (
        "2027-03-28T03:00:00+02:00",
        "2027-03-28T23:59:59+02:00",
    )


def test_a_definition_reads_back_from_its_data():
    original = job(every=90, env={"N": 1, "ON": True}, tags="db", retry={"attempts": 3})
    assert original.to_data() == {
        "name": "backup",
        "tags": ["db"],
        "every": "1m30s",
        "script": "true",
        "env": {"N": "1", "ON": "true"},
        "retry": {"attempts": 3},
    }
    assert validated(JobDefinition, original.to_data()) == original


def test_a_stored_job_is_readable_though_its_zone_is_gone():
    stored = JobDefinition.model_validate({"name": "n", "script": "x", "timezone": "Gone/Away"})
    assert stored.timezone == "Gone/Away"


def test_waits_grow_to_their_ceiling_and_jitter_only_upward():
    retry = Retry(attempts=1000)
    waits = [retry.wait_after(failures, chance=0).total_seconds() for failures in (1, 2, 3, 999)]
    assert waits == [10, 20, 40, 600]
    assert retry.wait_after(1, chance=1) == timedelta(seconds=11)
    assert Retry(delay="1h").wait_after(2, chance=0) == timedelta(hours=1)
