"""Jobs whose due times move, from planning to a change of their calendar."""

from datetime import UTC, datetime

import pytest

from jobs.errors import InvalidInputError
from jobs.model.forecast import ForecastQuery
from jobs.model.queries import WhyQuery
from tests.support.world import ADMIN

WEEKENDS = {"weekly": [{"days": ["sat", "sun"]}]}
# The 31st of January 2027 is a Sunday.
THURSDAY, FRIDAY, SUNDAY = (datetime(2027, 1, day, 18, tzinfo=UTC) for day in (28, 29, 31))


def close(world, **entries):
    world.admin.calendars.put(ADMIN, "closed", entries)


def month_end(world, **entries):
    close(world, **entries)
    return world.add(cron="0 18 L * *", blackouts=["closed"], on_blackout="previous")


def go_to(world, time):
    world.now = time
    world.plan()
    for claim in world.claim():
        world.finish(claim)


def test_the_last_business_day_of_each_month(world):
    assert month_end(world, **WEEKENDS).next_run_at == FRIDAY
    fields = {"cron": "0 18 L * *", "blackouts": ["closed"], "on_blackout": "previous"}
    preview = world.admin.jobs.preview(ADMIN, fields)
    forecast = world.admin.forecast(ADMIN, ForecastQuery(until="2027-06-01"))
    assert [f"{time:%m-%d}" for time in preview.times] == [
        "01-29",
        "02-26",
        "03-31",
        "04-30",
        "05-31",
    ]
    assert [item.due_at for item in forecast.items] == preview.times
    assert preview.moved[0].moved_from == [SUNDAY]
    for time in (FRIDAY, SUNDAY):
        go_to(world, time)
    assert [(run.due_at, run.moved_from) for run in world.runs()] == [(FRIDAY, [SUNDAY])]
    assert world.admin.why(ADMIN, "job", WhyQuery(at=SUNDAY)).code == "why_moved"
    world.admin.backfills.start(ADMIN, "job", {"since": "2026-10-01", "until": "2026-10-31"})
    assert [(run.due_at.day, run.moved_from[0].day) for run in world.runs()[1:]] == [(30, 31)]


def test_the_next_due_time_follows_the_calendar_and_the_job(world):
    month_end(world)
    close(world, **WEEKENDS, dates=["2027-01-29"])
    assert world.job().next_run_at == THURSDAY
    world.admin.jobs.pause(ADMIN, "job", {"duration": "1h"})
    assert world.admin.jobs.resume(ADMIN, "job").next_run_at == THURSDAY
    assert world.admin.jobs.update(ADMIN, "job", {"on_blackout": "skip"}).next_run_at == SUNDAY


def test_a_time_that_has_run_does_not_run_again_when_its_day_is_opened(world):
    month_end(world, **WEEKENDS)
    go_to(world, FRIDAY)
    close(world)
    go_to(world, SUNDAY)
    assert world.story() == ["succeeded", "skipped:ran_before_the_move"]


def test_a_time_that_moves_into_the_past_has_a_record_until_that_is_undone(world):
    month_end(world)
    world.now = FRIDAY.replace(hour=19)
    close(world, **WEEKENDS)
    assert world.story() == ["skipped:moved_into_the_past"]
    close(world)
    go_to(world, SUNDAY)
    assert world.story() == ["succeeded"]


def test_a_time_that_finds_no_open_day_is_skipped(world):
    month_end(world, weekly=[{"start": "17:00", "end": "19:00"}])
    go_to(world, SUNDAY)
    assert world.story() == ["skipped:blackout"]


def test_a_job_that_is_due_too_often_cannot_move(world):
    close(world)
    world.add("quarterly", cron="*/15 * * * *", blackouts=["closed"], on_blackout="next")
    for schedule in ({"cron": "*/10 * * * *"}, {"every": "1m"}):
        with pytest.raises(InvalidInputError, match="96 times a day"):
            world.add(**schedule, blackouts=["closed"], on_blackout="next")


def test_jitter_is_steady_and_spreads_jobs_over_its_span(world):
    jobs = [
        {"name": f"job-{n}", "cron": "@daily", "jitter": "1h", "script": "true"} for n in range(300)
    ]
    world.admin.apply(ADMIN, {"jobs": jobs})
    forecast = world.admin.forecast(ADMIN, ForecastQuery())
    assert (forecast.total, {each.minute.hour for each in forecast.minutes}) == (300, {0})
    assert max(each.count for each in forecast.minutes) < 15
    first = world.job("job-0").next_run_at
    # Stored jobs depend on this hash.
    assert f"{first:%T}" == "00:54:31"
    preview = {"name": "job-0", "cron": "@daily", "jitter": "1h"}
    assert {time.time() for time in world.admin.jobs.preview(ADMIN, preview).times} == {
        first.time()
    }
    go_to(world, first)
    assert [run.due_at for run in world.runs("job-0")] == [first]
