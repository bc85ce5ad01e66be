import re
import socket
from datetime import timedelta

import pytest

from jobs.i18n import languages, reading_in, terms
from jobs.model.run import Status
from jobs.store.queue.record import AttemptStart, record_results
from jobs.web.console.short_forms import brief_duration
from tests.support.marks import on_sqlite
from tests.support.visitor import PASSWORD, Visitor
from tests.support.world import ADMIN

MARKUP = '"><blink>/%2F&amp;'


def section(page, name):
    return page.html.partition(f'id="{name}"')[2].partition("</section>")[0]


def test_every_link_leads_to_a_page_and_no_text_becomes_markup(world, admin):
    texts = {"description": MARKUP, "tags": [MARKUP], "script": MARKUP, "params": {"P": MARKUP}}
    world.add(MARKUP, cron="* * * * *", **texts)
    world.plan(minutes=5)
    world.finish(world.claim()[0], Status.FAILED)
    world.start(MARKUP)
    world.admin.jobs.pause(ADMIN, MARKUP, {"reason": MARKUP, "duration": "1h"})
    world.admin.secrets.put(ADMIN, MARKUP, {"value": "x"})
    world.admin.calendars.put(ADMIN, "holidays", {"description": MARKUP})
    world.join(MARKUP, labels=[MARKUP])

    seen, waiting = set(), {"/"}
    while waiting:
        seen.add(link := waiting.pop())
        page = admin.open(link)
        assert (page.status, "blink" in page.tags) == (200, False), link
        if not link.startswith("/audit?"):
            waiting |= {each for each in page.links if each.startswith("/")} - seen
    assert {"/timeline?hours=12", "/runs/1", "/channels", "/import"} <= seen


@on_sqlite
def test_times_and_words_suit_each_reader(world, admin):
    world.add(cron="0 12 * * *")
    for zone, time in (("Asia/Tokyo", "21:00:00"), ("Mars/Olympus", "12:00:00")):
        admin.cookies["jobclock_zone"] = zone
        assert f"Next run {time} in 2 hours" in admin.open("/jobs/job").text
    for language in languages():
        page = admin.act("/language", language=language, back="/jobs/job")
        assert f'<html lang="{language.replace("_", "-")}"' in page.html


@on_sqlite
def test_roles_and_audit_actions_are_in_words_and_forms_send_their_values(world, admin):
    admin.act("/language", language="ru")
    admin.submit("/tokens", {"name": "deploy", "role": "operator"})
    with reading_in("ru"):
        operator, created = terms.role("operator"), terms.audit_action("token.created")
    assert f"deploy {operator}" in admin.open("/tokens").text
    assert f'<option value="operator" selected>{operator}<' in admin.open("/users").html
    audit = admin.open("/audit?action=token.created")
    assert (audit.text.endswith(f"{created} deploy {operator}"), created.isascii()) == (True, False)


def test_the_overview_tells_failing_late_running_and_next_apart(world, admin):
    assert "There are no jobs yet" in admin.open("/").text
    for name in ("broken", "healthy", "busy"):
        world.start(world.add(name).id)
    broken, healthy, busy = world.claim()
    world.finish(broken, Status.TIMED_OUT)
    world.finish(healthy)
    with world.store.write() as tx:
        started = AttemptStart(busy.attempt_id, busy.run_id, world.now)
        record_results(tx, world.heartbeat.node.id, starts=[started])
    world.start(world.add("stuck", target="nowhere").id)
    world.add("overdue", cron="1 10 * * *")
    world.add("later", cron="@daily")
    world.advance(minutes=2)
    world.start(world.add("fresh").id)

    page = admin.open("/")
    assert {
        panel: re.findall(r'class="name"[^>]*>(\w+)', section(page, panel))
        for panel in ("failing", "late", "running", "coming")
    } == {
        "failing": ["broken"],
        "late": ["stuck", "overdue"],
        "running": ["busy"],
        "coming": ["later"],
    }


def test_the_timeline_counts_past_and_coming_runs_by_the_minute(world, admin):
    for name in "abc":
        world.add(name, cron="5,40 10 * * *")
    world.add("alone", cron="50 10 * * *")
    world.plan(minutes=5)
    world.advance(seconds=10)
    world.start("alone")
    page = admin.open("/timeline")
    columns = re.findall(r"([\d:]+) · (\d+) run", page.text)
    assert sorted(columns) == [("10:05:00", "4"), ("10:40:00", "3"), ("10:50:00", "1")]
    assert page.text.endswith("10:40:00 3 runs a , b , c")


@on_sqlite
def test_the_list_is_filtered_and_paged(world, admin):
    jobs = [{"name": f"job-{n:02}", "script": "true", "enabled": n > 0} for n in range(60)]
    world.admin.apply(ADMIN, {"jobs": jobs})
    first = admin.open("/jobs?q=job&state=enabled&last_status=")
    second = admin.open(next(link for link in first.links if "cursor=" in link))
    assert "59 jobs" in first.text
    assert re.findall(r"job-\d\d", first.text + second.text) == [job["name"] for job in jobs[1:]]


@on_sqlite
def test_a_selection_is_acted_on_despite_one_refusal(world, site):
    operator = Visitor(site).sign_in("operator")
    ids = [world.add(name).id for name in "ab"]
    world.start("a")
    assert "“a” is still active" in operator.act("/actions/start", job=ids).text
    operator.act("/actions/stop", job=ids)
    assert world.story("a") == world.story("b") == ["stopped:stopped"]
    operator.act("/actions/pause", job=ids)
    operator.act("/actions/resume", job=ids[0])
    assert (world.job("a").pause, world.job("b").pause.by) == (None, "operator")


@on_sqlite
def test_a_role_cannot_do_by_hand_what_it_is_not_offered(world, site):
    world.start(world.add().id)
    operator, viewer = (Visitor(site).sign_in(role) for role in ("operator", "viewer"))
    for path in ("/actions/start", "/actions/pause", "/jobs/job/start", "/runs/1/stop"):
        assert "needs the role operator" in viewer.act(path, job="job").text
    for path in (
        "/jobs/job/delete",
        "/jobs/job/rollback",
        "/users",
        "/tokens",
        "/secrets",
        "/nodes",
    ):
        assert "needs the role admin" in operator.act(path).text
    assert operator.submit("/jobs/job/edit", {"script": "id"}).status == 403
    assert operator.submit("/import", {"text": "@daily id", "confirmed": "yes"}).status == 403


@on_sqlite
def test_a_run_and_its_version_outlive_their_job(world, admin):
    run = world.start(world.add(script="the old script").id)
    world.finish(world.claim()[0])
    admin.act("/jobs/job/delete")
    version = next(link for link in admin.open(f"/runs/{run.id}").links if "/versions/" in link)
    assert "the old script" in admin.open(version).text


@on_sqlite
@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("/users", {"password": PASSWORD}, {"password": "short"}),
        ("/tokens", {"expires_in": "90d"}, {"expires_in": "soon"}),
        ("/secrets", {"value": PASSWORD}, {"value": "\0"}),
        ("/pools", {"limit": "2"}, {"limit": "-1"}),
        (
            "/calendars",
            {"entries": "weekly:\n- {days: sun, start: 02:00}"},
            {"entries": "dates: x"},
        ),
        ("/channels", {"url": "json://127.0.0.1/correct horse"}, {"url": "nothing://"}),
    ],
)
def test_named_things_are_added_listed_and_deleted(admin, path, good, bad):
    refused = admin.submit(path, {"name": "widget", **bad})
    assert (refused.status, refused.fields["name"]) == (422, "widget")
    assert 'class="problem"' in refused.html
    assert admin.submit(refused, good).status == 200
    listed = admin.open(path)
    assert ("widget" in listed.text, "horse" in listed.html) == (True, False)
    assert "widget" not in admin.act(f"{path}/delete", name="widget").text


@on_sqlite
def test_a_channel_is_edited_without_its_url_and_shows_a_failed_test(world, admin):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"json://127.0.0.1:{deaf.getsockname()[1]}"
        admin.submit("/channels", {"name": "ops", "url": url, "language": "de", "default": "on"})
        admin.submit("/channels?edit=ops", {"timezone": "Asia/Tokyo"})
        assert "Failed" in admin.act("/channels/test", name="ops").text
    [channel] = world.admin.channels.listed(ADMIN)
    assert (channel.language, channel.default, channel.timezone) == ("de", True, "Asia/Tokyo")


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (-1, "0 ms"),
        (0.25, "250 ms"),
        (9.34, "9.3 sec"),
        (59.7, "1 min"),
        (3601, "1 hr"),
        (90_061, "1 day 1 hr"),
    ],
)
def test_a_duration_is_put_briefly(seconds, words):
    assert brief_duration(timedelta(seconds=seconds)) == words


def test_removing_a_secret_that_is_in_use_warns(world, admin):
    world.admin.secrets.put(ADMIN, "KEY", {"value": "x"})
    world.add(MARKUP, secrets=["KEY"])
    page = admin.act("/secrets/delete", name="KEY")
    assert f"fails until it is set again: {MARKUP}" in page.text
    admin.submit(page, {"name": "KEY", "value": "y"})
    assert "fails until" not in admin.open(str(page.url)).text
