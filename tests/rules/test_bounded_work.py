"""However long a schedule or a calendar is, the rules that walk it do a bounded amount of work."""

import sys
from datetime import UTC, datetime, timedelta

import pytest

from jobs.errors import InvalidInputError
from jobs.model.backfill import BackfillRequest
from jobs.model.calendars import Blackouts
from jobs.model.policies import CatchUp
from jobs.model.preview import PreviewRequest
from jobs.model.validation import validated
from jobs.rules import forecast
from jobs.rules.blackouts import JobBlackouts
from jobs.rules.catch_up import due_times
from jobs.rules.job_rules import JobRules, write_rules
from jobs.rules.preview import preview
from jobs.schedule.triggers import Schedule

NOW = datetime(2027, 1, 13, tzinfo=UTC)
DAY = timedelta(days=1)
RARE = [f"{n % 60} {n // 60} * 2 {n % 7}#5" for n in range(100)]
OVERLAPPING = [f"*,{n % 60} *,{n // 60} * * * *" for n in range(100)]
# New York's clocks skip every time of the second expression.
WITH_A_GAP = ["0-59 0-59 0-23 * * *", "* * 2 * 3 0#2", *RARE[2:]]


def calls_made_by(work):
    calls = 0

    def count(frame, event, argument):
        nonlocal calls
        calls += event == "call"
        assert calls < 3_000_000, "The work has no bound."

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls


def previewing(cron):
    request = validated(PreviewRequest, {"cron": list(cron), "count": 1000})
    preview(request, now=NOW, default_zone="America/New_York")


def backfilling(cron):
    request = validated(BackfillRequest, {"since": "2027-01-01", "until": "2027-01-01 01:00"})
    request.times(Schedule("America/New_York", cron), NOW)


def planning_after_an_outage(cron):
    rules = JobRules(Schedule("America/New_York", cron), catch_up=CatchUp.ALL)
    due_times(rules, JobBlackouts(rules.schedule, (), {}), NOW - 30 * DAY, now=NOW)


def forecasting(cron):
    group = forecast.JobGroup(write_rules(JobRules(Schedule("America/New_York", cron))), 1, NOW)
    list(forecast.DueTimeWalk([group], {}, NOW, NOW + DAY / 24))


@pytest.mark.parametrize("work", [previewing, backfilling, planning_after_an_outage, forecasting])
@pytest.mark.parametrize("cron", [["0 0 * 2 1#5"] * 100, RARE, OVERLAPPING, WITH_A_GAP])
def test_a_hundred_expressions_take_little_work(work, cron):
    assert calls_made_by(lambda: work(tuple(cron))) < 600_000


def test_a_forecast_pays_for_reading_long_schedules(monkeypatch):
    monkeypatch.setattr(forecast, "_BUDGET", 1000)
    group = forecast.JobGroup(write_rules(JobRules(Schedule(cron=tuple(RARE)))), 1, NOW)
    assert len(list(forecast.DueTimeWalk([group] * 10, {}, NOW, NOW + DAY))) == 1


@pytest.mark.parametrize(
    "schedule", [Schedule(cron=("* * * * * *",)), Schedule(every=timedelta(seconds=7), anchor=NOW)]
)
def test_a_forecast_can_keep_to_one_time_a_minute(schedule):
    group = forecast.JobGroup(write_rules(JobRules(schedule)), 1, NOW)
    walk = forecast.DueTimeWalk([group], {}, NOW, NOW + DAY / 24, once_a_minute=True)
    assert [due.at.minute for due in walk] == list(range(60))


def test_a_preview_with_full_calendars_says_how_many_times_it_can_show():
    calendars = {"full": Blackouts(ranges=[{"from": "2001-01-01", "to": "2001-01-02"}] * 1000)}

    def times(count):
        request = PreviewRequest(cron="@daily", count=count, blackouts=["full"] * 100)
        return preview(request, now=NOW, default_zone="UTC", calendars=calendars).times

    assert len(times(5)) == 5
    with pytest.raises(InvalidInputError, match=r"count: .* 400 times at most"):
        times(401)
