"""A job that cannot be read costs only itself, says why, and can be mended or deleted."""

import pytest

from jobs.admin.doctor import examine
from jobs.errors import ConflictError, InvalidInputError
from jobs.model.access import Actor, Role
from jobs.model.forecast import ForecastQuery
from jobs.model.queries import JobQuery, WhyQuery
from jobs.service.duties.check_jobs import JobChecker
from jobs.settings import Settings
from jobs.store.db import schema
from tests.support.marks import on_postgres
from tests.support.node import planner_of
from tests.support.world import ADMIN

VICTIM = {"name": "victim", "script": "true", "cron": "* * * * *", "tags": ["kept"]}
_DEFINITION = "UPDATE job_versions SET definition = {} WHERE name = 'victim' AND version = 2"
_RULES = "UPDATE jobs SET rules = {} WHERE name = 'victim'"
DAMAGE = {
    "definition is not JSON": _DEFINITION.format("'{oops'"),
    "definition is a list": _DEFINITION.format("'[]'"),
    "unknown field": _DEFINITION.format("replace(definition, '\"description\"', '\"novel\"')"),
    "wrong type": _DEFINITION.format("replace(definition, '\"description\"', '\"tasks\"')"),
    "version is gone": "DELETE FROM job_versions WHERE name = 'victim' AND version = 2",
    "rules are not JSON": _RULES.format("'{oops'"),
    "unknown rule": _RULES.format('replace(rules, \'"schedule"\', \'"novel": 1, "schedule"\')'),
    "unknown part of a schedule": _RULES.format("replace(rules, '\"cron\"', '\"novel\"')"),
    "endless interval": _RULES.format('\'{"schedule": {"every": 0.000001}}\''),
    "time with no offset": _RULES.format('\'{"schedule": {"not_after": "2030-01-01T00:00"}}\''),
}
each_damage = pytest.mark.parametrize("damage", DAMAGE.values(), ids=list(DAMAGE))


def add_victim(world, damage, **fields):
    world.admin.jobs.create(ADMIN, VICTIM | fields)
    world.admin.jobs.update(ADMIN, "victim", {"description": "Version 2"})
    world.sql(damage)


def stored_text(world):
    with world.store.read() as tx:
        versions = schema.job_versions.select().filter_by(name="victim")
        return tx.execute(versions.order_by(schema.job_versions.c.version)).all()[-1].definition


@each_damage
def test_it_is_shown_and_told_once_while_other_jobs_keep_their_times(
    world, stepped_node, database_url, damage
):
    world.add_channel()
    world.add("sound", cron="* * * * *")
    add_victim(world, damage)
    node = stepped_node()
    for _ in range(2):
        world.plan(minutes=1)
        node.work_off()
        JobChecker(world.store).step()

    assert world.story("sound") == ["succeeded"] * 2
    assert set(world.story("victim")) <= {"failed:unreadable_job", "skipped:unreadable_job"}
    assert world.story("victim")
    listed = {job.name: job for job in world.admin.jobs.page(ADMIN, JobQuery()).items}
    cause = listed["victim"].unreadable
    assert (cause.code, listed["victim"].tags) == ("unreadable_job", ["kept"])
    assert listed["sound"].unreadable is None
    assert world.admin.why(ADMIN, "victim", WhyQuery()).detail == cause.detail
    assert [each.headline.detail for each in world.alerts()] == ["“victim” cannot be read."]
    assert world.admin.forecast(ADMIN, ForecastQuery()).total >= 24 * 60
    findings = examine(Settings(home=world.settings.home, db=database_url, timezone="UTC"))
    errors = [(each.check, str(each.message)) for each in findings if each.level == "error"]
    assert errors == [("job victim", cause.detail)]


@pytest.mark.parametrize(
    "damage", ["definition is not JSON", "unknown field", "rules are not JSON"]
)
@pytest.mark.parametrize("repair", ["apply", "update", "roll back"])
def test_saving_it_again_mends_it_and_it_runs_on(world, stepped_node, damage, repair):
    world.add_channel()
    add_victim(world, DAMAGE[damage])
    node = stepped_node()
    world.plan(minutes=1)
    node.work_off()
    if repair == "apply":
        world.admin.apply(ADMIN, {"jobs": [VICTIM | {"description": "Version 2"}]})
    elif repair == "update":
        world.admin.jobs.update(ADMIN, "victim", {"script": "true"})
    else:
        world.admin.history.roll_back(ADMIN, "victim", {"version": 1})
    world.plan(minutes=1)
    node.work_off()
    assert (world.job("victim").unreadable, world.story("victim")[1:]) == (None, ["succeeded"])
    assert [alert.kind for alert in world.alerts()] == ["failing", "recovered"]


@each_damage
def test_it_can_be_deleted(world, damage):
    add_victim(world, damage)
    world.admin.jobs.delete(ADMIN, "victim")
    assert world.admin.jobs.count(ADMIN, JobQuery()) == 0


@pytest.mark.parametrize(
    ("damage", "kept"), [("definition is not JSON", "{oops"), ("unknown field", '"novel"')]
)
def test_pausing_and_resuming_keep_what_cannot_be_read(world, damage, kept):
    add_victim(world, DAMAGE[damage])
    operator = Actor("operator", Role.OPERATOR)
    for change, enabled in [
        (lambda: world.admin.jobs.pause(operator, "victim", {}), False),
        (lambda: world.admin.jobs.resume(operator, "victim"), True),
        (lambda: world.admin.jobs.update(operator, "victim", {"enabled": False}), False),
        (lambda: world.admin.jobs.update(operator, "victim", {"enabled": True}), True),
    ]:
        change()
        job = world.job("victim")
        assert (job.enabled, bool(job.next_run_at), bool(job.unreadable)) == (
            enabled,
            enabled,
            True,
        )
        assert kept in stored_text(world)
    with pytest.raises(ConflictError, match="cannot be read"):
        world.admin.history.roll_back(ADMIN, "victim", {"version": 2})


def test_a_persons_pause_outlasts_the_repair(world):
    add_victim(world, DAMAGE["rules are not JSON"])
    world.admin.jobs.pause(ADMIN, "victim", {})
    world.admin.apply(ADMIN, {"jobs": [VICTIM]})
    assert (world.job("victim").unreadable, world.job("victim").enabled) == (None, False)


def test_it_is_told_before_it_is_due_and_again_after_new_damage(world):
    world.add_channel()
    add_victim(world, DAMAGE["rules are not JSON"], cron=None)
    JobChecker(world.store).step()
    world.admin.jobs.update(ADMIN, "victim", {})
    world.sql(DAMAGE["rules are not JSON"])
    JobChecker(world.store).step()
    assert [alert.headline.code for alert in world.alerts()] == ["alert_unreadable"] * 2


@pytest.mark.parametrize("damage", ["definition is not JSON", "unknown field"])
def test_a_follower_that_cannot_be_read_does_not_hold_back_its_leaders_result(
    world, stepped_node, damage
):
    world.add("leader")
    add_victim(world, DAMAGE[damage], cron=None, after=["leader"])
    world.start("leader")
    stepped_node().work_off()
    assert world.story("leader") == ["succeeded"]
    assert world.story("victim") == ["failed:unreadable_job"]


def test_a_calendar_that_cannot_be_read_skips_its_own_jobs_and_says_so(world):
    world.add_channel()
    world.admin.calendars.put(ADMIN, "closed", {})
    world.add(cron="* * * * *", blackouts=["closed"])
    world.sql("UPDATE calendars SET entries = :entries", entries='{"novel": []}')
    world.plan(minutes=1)
    (calendar,) = world.admin.calendars.listed(ADMIN)
    assert "“entries.novel”" in calendar.unreadable.detail
    world.admin.calendars.put(ADMIN, "closed", calendar.model_dump(mode="json"))
    world.plan(minutes=1)
    assert world.story() == ["skipped:unreadable_calendar", "queued:about_to_start"]
    assert [alert.kind for alert in world.alerts()] == ["missed"]


def test_alerts_whose_column_is_damaged_follow_the_definition(world, stepped_node):
    world.admin.channels.put(ADMIN, "team", {"url": "json://127.0.0.1:9/"})
    world.add(script="false", alerts={"to": ["team"]})
    world.sql("UPDATE jobs SET alerts = '{oops'")
    world.start()
    stepped_node().work_off()
    assert [alert.channel for alert in world.alerts()] == ["team"]


def test_a_run_whose_parameters_cannot_be_read_does_not_start_with_the_defaults(
    world, stepped_node
):
    world.add(params={"DAY": "today"})
    world.start(DAY="yesterday")
    world.sql("UPDATE runs SET params = '{oops'")
    stepped_node().work_off()
    assert world.story() == ["failed:unreadable_run"]


@on_postgres
def test_a_job_that_makes_the_planner_fail_is_paused_alone(world):
    world.add("sound", cron="* * * * *")
    pool_with_a_nul = 'replace(rules, \'"schedule"\', \'"pool": "\\u0000", "schedule"\')'
    add_victim(world, _RULES.format(pool_with_a_nul))
    world.advance(minutes=1)
    planner = planner_of(world)
    while planner.step() == 0:
        pass
    assert world.story("sound") == ["queued:about_to_start"]
    assert (world.story("victim"), world.job("victim").enabled) == (
        ["skipped:unreadable_job"],
        False,
    )


def test_a_result_that_cannot_be_recorded_waits_alone_and_is_not_run_again(
    world, stepped_node, monkeypatch
):
    def fail_for_the_victim(tx, ended):
        assert "victim" not in [run.job for run in ended]

    for name in ("victim", "sound"):
        world.add(name)
        world.start(name)
    node = stepped_node()
    monkeypatch.setattr("jobs.service.duties.record._TRY_AGAIN_SECONDS", 0.01)
    with monkeypatch.context() as patch:
        patch.setattr("jobs.store.store.start_follow_ups", fail_for_the_victim)
        node.dispatcher.step()
        node.wait_until_idle()
        node.recorder.step()
        node.dispatcher.reconcile()
        assert (world.story("sound"), world.story("victim")) == (["succeeded"], ["queued:starting"])
    node.record()
    assert world.story("victim") == ["succeeded"]


def test_a_calendar_that_cannot_be_read_keeps_its_valid_entries(world):
    world.admin.calendars.put(ADMIN, "closed", {})
    world.add(blackouts=["closed"])
    stored = (
        '{"dates": ["2027-12-25", "soon"], "weekly": [{"days": ["sun"]}], "ranges": 1, "x": []}'
    )
    world.sql("UPDATE calendars SET entries = :entries", entries=stored)
    (calendar,) = world.admin.calendars.listed(ADMIN)
    assert (list(map(str, calendar.dates)), len(calendar.weekly)) == (["2027-12-25"], 1)
    assert [warning.code for warning in world.job().warnings] == ["unreadable_calendar"]


def test_an_earlier_miss_does_not_keep_a_damaged_calendar_quiet(world):
    world.add_channel()
    world.admin.calendars.put(ADMIN, "closed", {})
    world.add(cron="0 * * * *", blackouts=["closed"], catch_up="none")
    world.plan(minutes=90)
    assert [alert.kind for alert in world.alerts()] == ["missed"]
    world.sql("UPDATE calendars SET entries = '{oops'")
    for minutes in (30, 60):
        world.plan(minutes=minutes)
    assert [alert.kind for alert in world.alerts()] == ["missed"] * 2


def test_an_edit_says_that_it_started_from_what_was_left(world):
    add_victim(world, DAMAGE["definition is not JSON"])
    with pytest.raises(InvalidInputError) as refused:
        world.admin.jobs.update(ADMIN, "victim", {"description": "new"})
    assert refused.value.problems[-1].message.code == "unreadable_job"
    mended = world.admin.jobs.update(ADMIN, "victim", {"script": "true"})
    assert [warning.code for warning in mended.warnings] == ["saved_from_remains"]
    with pytest.raises(ConflictError, match="Version 2 cannot be read"):
        world.admin.history.roll_back(ADMIN, "victim", {"version": 2})


def test_an_unknown_zone_is_reported_for_an_interval_too(world, database_url):
    world.add(every="1h", timezone="Asia/Tokyo")
    world.sql("UPDATE job_versions SET definition = replace(definition, 'Tokyo', 'Atlantis')")
    assert "Asia/Atlantis" in world.job().warnings[0].detail
    findings = examine(Settings(home=world.settings.home, db=database_url, timezone="UTC"))
    assert any("Asia/Atlantis" in str(finding.message) for finding in findings)
