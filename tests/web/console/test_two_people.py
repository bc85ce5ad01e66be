"""Somebody else saves while a form is open. Nobody's work may be lost."""

import re

import pytest

from jobs.admin.users import UserAdmin
from tests.support.marks import on_sqlite
from tests.support.visitor import PASSWORD, Visitor
from tests.support.world import ADMIN

pytestmark = on_sqlite


def variable(number, name, text):
    return {f"env.{number}.name": name, f"env.{number}.text": text}


def test_changes_to_other_keys_and_lines_are_shown_and_then_both_saved(world, admin):
    world.add(env={"A": "1"}, script="one\ntwo\nthree")
    form = admin.open("/jobs/job/edit")
    theirs = {"script": "1\ntwo\nthree", "env": {"A": "1", "B": "theirs"}, "stdin": "x"}
    theirs = world.admin.jobs.update(ADMIN, "job", theirs)
    shown = admin.submit(form, {"script": "one\r\ntwo\r\n3", **variable(1, "C", "mine")})
    assert (shown.status, world.job()) == (409, theirs)
    assert "root changed this while you were editing" in shown.text
    assert "B: theirs" in shown.text
    admin.submit(shown)
    both = {"script": "1\ntwo\n3", "env": {"A": "1", "B": "theirs", "C": "mine"}}
    assert world.job().to_data() == theirs.to_data() | both


@pytest.mark.parametrize("view", ["inputs", "yaml"])
@pytest.mark.parametrize(("side", "kept"), [("mine", (None, "5m")), ("theirs", ("@hourly", None))])
def test_a_clash_shows_both_sides_and_must_be_decided(world, admin, view, side, kept):
    world.add(cron="@daily")
    mine = {"schedule": "every", "every": "5", "every.unit": "m", "switch_to": view}
    form = admin.submit("/jobs/job/edit", mine)
    world.admin.jobs.update(ADMIN, "job", {"cron": "@hourly"})
    clash = admin.submit(form)
    assert "Mine, as it is in the form every: 5m Theirs cron: '@hourly'" in clash.text
    undecided = admin.submit(clash)
    assert ("Choose which to keep." in undecided.text, world.job().version) == (True, 2)
    admin.submit(undecided, {"choice.0": side})
    assert tuple(map(world.job().to_data().get, ("cron", "every"))) == kept


def test_a_pause_during_an_edit_stays(world, admin):
    form = admin.open(f"/jobs/{world.add().id}/edit")
    world.admin.jobs.pause(ADMIN, "job", {})
    admin.submit(admin.submit(form, {"script": "new"}))
    assert (world.job().script, world.job().enabled) == ("new", False)


def test_an_edit_of_a_job_that_was_deleted_meanwhile_can_be_saved_as_a_new_one(world, admin):
    form = admin.open(f"/jobs/{world.add(stdin='kept').id}/edit")
    world.admin.jobs.delete(ADMIN, "job")
    refused = admin.submit(form, {"script": "long work"})
    assert "deleted meanwhile" in refused.text
    admin.submit(refused)
    assert (world.job().script, world.job().stdin) == ("long work", "kept")


def test_a_rollback_does_not_undo_a_save_that_it_has_not_seen(world, admin):
    world.add(script="first")
    world.admin.jobs.update(ADMIN, "job", {"script": "second"})
    page = admin.open("/jobs/job/versions/1")
    world.admin.jobs.update(ADMIN, "job", {"timeout": "1h"})
    refused = admin.submit(page)
    assert ("nothing was rolled back" in refused.text, world.job().version) == (True, 3)
    assert "timeout 1h" in refused.text
    assert "has the definition of version 1 again" in admin.submit(refused).text


def test_an_import_does_only_what_its_preview_showed(world, admin):
    world.add()
    preview = admin.submit("/import", {"text": "jobs: [{name: job, script: imported}]"})
    world.admin.jobs.update(ADMIN, "job", {"timeout": "1h"})
    again = admin.press(preview, "confirmed")
    assert ("nothing was imported" in again.text, world.job().script) == (True, "true")
    assert "timeout 1h" in again.text
    admin.press(again, "confirmed")
    assert world.job().script == "imported"


def test_a_new_password_does_not_give_a_role_back(world, site, admin):
    users = UserAdmin(world.store, world.admin.vault)
    users.update(ADMIN, "viewer", {"role": "admin"})
    form = admin.open("/users?edit=viewer")
    users.update(ADMIN, "viewer", {"role": "viewer"})
    shown = admin.submit(form, {"password": PASSWORD})
    assert (shown.status, shown.fields["role"], PASSWORD in shown.html) == (409, "viewer", False)
    assert "Saved “viewer”." in admin.submit(shown, {"password": PASSWORD}).text
    assert Visitor(site).sign_in("viewer").open("/users").status == 403


def test_a_channel_keeps_the_fields_that_one_did_not_change(world, admin):
    world.add_channel()
    taken = admin.submit("/channels", {"name": "ops", "url": "json://127.0.0.1:9/other"})
    assert "is taken" in taken.text
    form = admin.open("/channels?edit=ops")
    world.admin.channels.put(ADMIN, "ops", {"language": "de", "default": True})
    admin.submit(admin.submit(form, {"timezone": "Asia/Tokyo"}))
    admin.submit("/channels?edit=ops", {"url": "json://127.0.0.1:9/new"})
    [channel] = world.admin.channels.listed(ADMIN)
    assert (channel.language, channel.default, channel.timezone) == ("de", True, "Asia/Tokyo")


def test_two_people_add_days_to_one_calendar(world, admin):
    world.admin.calendars.put(ADMIN, "closed", {"dates": ["2027-12-25"]})
    form = admin.open("/calendars/edit?name=closed")
    world.admin.calendars.put(ADMIN, "closed", {"dates": ["2027-12-25", "2027-12-26"]})
    admin.submit(admin.submit(form, {"dates.1.date": "2027-12-24"}))
    [calendar] = world.admin.calendars.listed(ADMIN)
    assert sorted(day.day for day in calendar.dates) == [24, 25, 26]


def test_two_ends_for_one_range_clash_and_are_shown_as_they_were_typed(world, admin):
    def end_on(day):
        span = {"start": "2027-12-24", "end": day}
        return world.admin.calendars.put(ADMIN, "closed", {"ranges": [span]})

    end_on("2028-01-02")
    form = admin.open("/calendars/edit?name=closed")
    theirs = end_on("2028-01-10")
    clash = admin.submit(form, {"ranges.0.end": "2028-01-20"})
    assert re.findall(r"2028-01-(\d\d)", clash.text) == ["02", "10", "20", "10"]
    admin.submit(clash, {"choice.0": "theirs"})
    assert world.admin.calendars.listed(ADMIN)[0].ranges == theirs.ranges


def test_two_limits_for_one_pool_clash_and_a_secret_is_not_replaced_unseen(world, admin):
    world.admin.cluster.put_pool(ADMIN, "db", {"limit": 1})
    world.admin.secrets.put(ADMIN, "KEY", {"value": "first"})
    pool, secret = admin.open("/pools?edit=db"), admin.open("/secrets?edit=KEY")
    world.admin.cluster.put_pool(ADMIN, "db", {"limit": 2})
    world.admin.secrets.put(ADMIN, "KEY", {"value": "second"})
    assert "in the form 3 Theirs 2" in admin.submit(pool, {"limit": "3"}).text
    assert "root changed this" in admin.submit(secret, {"value": "mine"}).text
