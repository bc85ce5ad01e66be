import pytest

from jobs.errors import ConflictError, InvalidInputError
from jobs.model.queries import WhyQuery
from tests.support.world import ADMIN

LUNCH = {"weekly": [{"start": "12:00", "end": "14:00"}]}


def test_a_due_time_in_a_blackout_is_foretold_and_skipped(world):
    world.admin.calendars.put(ADMIN, "lunch", LUNCH)
    fields = {"cron": "0 * * * *", "timezone": "Europe/Berlin", "blackouts": ["lunch"]}
    world.add(**fields)
    preview = world.admin.jobs.preview(ADMIN, fields)
    assert [(each.time.hour, each.calendar) for each in preview.skipped] == [
        (12, "lunch"),
        (13, "lunch"),
    ]
    assert "“lunch”" in world.admin.why(ADMIN, "job", WhyQuery()).detail
    for _ in range(3):
        world.plan(hours=1)
    assert world.story() == ["skipped:blackout", "skipped:blackout", "queued:about_to_start"]
    assert "“lunch”" in world.runs()[0].reason.detail


def test_catching_up_leaves_out_the_blackout_and_covers_each_time_once(world):
    world.admin.calendars.put(ADMIN, "lunch", LUNCH)
    world.add(cron="0 * * * *", catch_up="all", blackouts="lunch")
    world.plan(hours=4)
    assert sorted((run.due_at.hour, run.due_count, run.status) for run in world.runs()) == [
        (11, 1, "queued"),
        (12, 2, "skipped"),
        (14, 1, "queued"),
    ]


def test_a_job_never_names_a_calendar_that_is_not_there(world):
    calendars = world.admin.calendars
    with pytest.raises(InvalidInputError, match="blackouts: There is no calendar “lunch”"):
        world.add(blackouts=["lunch"])
    stored = calendars.put(ADMIN, "lunch", LUNCH)
    assert calendars.put(ADMIN, "lunch", stored.model_dump(mode="json")) == stored
    world.add(blackouts=["lunch"])
    with pytest.raises(ConflictError):
        calendars.delete(ADMIN, "lunch")
    assert calendars.listed(ADMIN) == [stored]
    world.admin.jobs.update(ADMIN, "job", {"blackouts": None})
    calendars.delete(ADMIN, "lunch")
    assert calendars.listed(ADMIN) == []
