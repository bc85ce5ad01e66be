"""What every form does: it keeps what was typed, acts once, and says what it did."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from jobs.web.site import create_site
from tests.support.marks import on_sqlite
from tests.support.visitor import PASSWORD, Visitor
from tests.support.world import ADMIN

pytestmark = on_sqlite


@pytest.mark.parametrize("ending", ["expired", "cookie gone", "signed out in another tab"])
def test_a_form_comes_back_after_the_sign_in_has_ended(world, admin, ending):
    world.add()
    form = admin.open("/jobs/job/edit")
    if ending == "expired":
        world.advance(days=15)
    elif ending == "cookie gone":
        del admin.cookies["jobclock_session"]
    else:
        admin.act("/sign-out")
    sign_in = admin.submit(form, {"script": "long\r\nwork", "secrets": ["A", "B"]})
    assert "you get back what you typed" in sign_in.text
    wrong = admin.submit(sign_in, {"name": "admin", "password": "not the password"})
    back = admin.submit(wrong, {"password": PASSWORD})
    assert ("nothing was done" in back.text, world.job().script) == (True, "true")
    admin.submit(back)
    assert (world.job().script, world.job().secrets) == ("long\nwork", ["A", "B"])


def test_a_form_of_an_earlier_sign_in_comes_back_and_does_nothing(world, admin):
    form = admin.open("/pools")
    admin.act("/sign-out")
    admin.sign_in("admin")
    back = admin.submit(form, {"name": "db", "limit": "2"})
    assert (back.status, back.fields["name"], world.admin.cluster.pools(ADMIN)) == (409, "db", [])


def test_a_secret_is_not_carried_through_the_sign_in(world, admin):
    form = admin.open("/secrets")
    world.advance(days=15)
    sign_in = admin.submit(form, {"name": "KEY", "value": "hunter2"})
    assert ("KEY" in sign_in.html, "hunter2" in sign_in.html) == (True, False)


def test_a_refused_start_keeps_its_parameters(world, admin):
    world.add(params={"DAY": "today"})
    world.start()
    refused = admin.submit("/jobs/job", {"params.DAY": "yesterday"}, ending="/start")
    assert (refused.status, "is still active" in refused.text) == (409, True)
    assert refused.form("/start")[1]["params.DAY"] == "yesterday"


def test_an_error_beside_a_field_has_no_english_name(admin):
    admin.act("/language", language="ja")
    refused = admin.submit("/users", {"name": "new", "password": "short", "role": "operator"})
    assert refused.fields["role"] == "operator"
    assert refused.problems("editing-password")
    assert "password" not in refused.text


def test_a_page_that_stays_gets_only_a_notice_if_its_form_cannot_come_back(world, admin):
    page = admin.open(f"/jobs/{world.add(params={'A': ''}).id}")
    world.admin.jobs.delete(ADMIN, "job")
    action, fields = page.form("/start")
    answer = admin.post(action, data=fields, headers={"HX-Request": "true", "HX-Boosted": "true"})
    assert (answer.headers["HX-Retarget"], "There is no job" in answer.text) == ("#toast", True)


def test_a_form_that_is_sent_twice_at_once_gets_one_answer(world, admin):
    def twice(path, typed):
        form = admin.open(path)
        with ThreadPoolExecutor() as clicks:
            return list(clicks.map(lambda _: admin.submit(form, typed), range(2)))

    first, second = twice("/tokens", {"name": "deploy"})
    token = first.html.partition('id="new-token">')[2].partition("<")[0]
    assert world.admin.tokens.authenticate(token).name == "deploy"
    assert token in second.html
    created = twice("/jobs/new", {"name": "job", "script": "true"})
    assert [page.url.path for page in created] == [f"/jobs/{world.job().id}"] * 2


def test_a_start_that_is_sent_again_after_a_restart_starts_nothing(world, admin):
    world.add(overlap="allow")
    world.admin.runs.stop(ADMIN, world.start().id)
    for path, ending in (("/jobs/job", "/start"), ("/runs/1", "/rerun")):
        page = admin.open(path)
        restarted = Visitor(create_site(world.admin, dict), cookies=admin.cookies)
        assert len({each.submit(page, ending=ending).url for each in (admin, restarted)}) == 1
    assert len(world.runs()) == 3


def test_an_action_says_once_what_it_did_and_returns_to_the_same_search(world, admin):
    world.add("report")
    done = admin.act("/actions/pause", job="report", back="/jobs?q=rep")
    assert ("Paused “report”." in done.text, done.url.query) == (True, b"q=rep")
    assert "Paused “report”." not in admin.open("/jobs?q=rep").text
    gone = admin.submit("/jobs/report", ending="/delete")
    assert ("Removed “report”." in gone.text, gone.url.query) == (True, b"q=rep")


def test_a_planted_outcome_is_not_shown(world, site, admin):
    world.add()
    other = Visitor(site, follow_redirects=False, cookies=Visitor(site).sign_in("operator").cookies)
    token = other.open("/").fields["form_token"]
    answer = other.post("/actions/pause", data={"form_token": token, "job": "job"})
    admin.cookies["jobclock_outcome"] = answer.cookies["jobclock_outcome"]
    assert "Paused “job”." not in admin.open("/").text


@pytest.mark.parametrize(
    ("typed", "unit", "stored"),
    [("5", "m", "5m"), ("1,5", "h", "1h30m"), ("90s", "d", "1m30s"), ("0.25", "s", "250ms")],
)
def test_an_amount_has_its_unit(world, admin, typed, unit, stored):
    world.add()
    admin.submit("/jobs/job/edit", {"timeout": typed, "timeout.unit": unit})
    assert world.job().to_data()["timeout"] == stored


def test_a_calendar_is_made_from_its_inputs_and_survives_an_edit(world, admin):
    span = {"ranges.0.start": "2027-08-01", "ranges.0.end": "2027-08-14"}
    window = {"weekly.0.days": ["sat", "sun"], "weekly.0.start": "22:00", "weekly.0.end": "06:00"}
    months = admin.submit("/calendars/edit", {"name": "closed", **span, **window})
    assert months.html.count('"day closed"') == 1 + 14
    assert months.html.count('"day partly"') == 1 + 3 * 52 - 6

    exact = [{"start": "2027-01-01T09:00:30+09:00", "end": "2027-01-02T00:00:00Z"}]
    stored = world.admin.calendars.put(ADMIN, "closed", {"ranges": exact, "weekly": [{}]})
    admin.submit(
        "/calendars/edit?name=closed",
        {"ranges.1.start": "2027-03-01", "ranges.1.end": "2027-03-01"},
    )
    [edited] = world.admin.calendars.listed(ADMIN)
    assert (edited.ranges[0], edited.weekly) == (stored.ranges[0], stored.weekly)
    assert edited.to_data()["ranges"][1]["end"] == "2027-03-02T00:00:00"
