import re
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from jobs.i18n import languages, reading_in, terms
from jobs.model.run import Status
from jobs.store.queue.record import AttemptStart, record_results
from jobs.web.console.listing import PAGE_SIZE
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
        if not re.search(r"^/audit\?|year=", link):
            waiting |= {each for each in page.links if each.startswith("/")} - seen
    assert {"/timeline?hours=12", "/runs/1", "/alerts", "/import"} <= seen
    assert {link.rpartition("/")[2] for link in seen} >= {"why", "backfill", "months?name=holidays"}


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
    assert (
        f'<option value="operator" selected>{operator}<' in admin.open("/users?edit=operator").html
    )
    audit = admin.open("/audit?action=token.created")
    assert (f"deploy {created}" in audit.text, created.isascii()) == (True, False)
    assert audit.text.endswith(operator)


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
    world.heartbeat.step()
    world.start(world.add("fresh").id)

    page = admin.open("/")
    assert "Something needs attention. Failing 1 Stuck 1 Late 1" in page.text
    assert {
        panel: re.findall(r'class="name"[^>]*>(\w+)', section(page, panel))
        for panel in ("failing", "stuck", "late", "running", "coming")
    } == {
        "failing": ["broken"],
        "stuck": ["stuck"],
        "late": ["overdue"],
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
    back = admin.open(next(link for link in second.links if "cursor=" in link))
    assert back.text == first.text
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
        assert viewer.act(path, job="job").status == 403
    for path in (
        "/jobs/job/delete",
        "/jobs/job/rollback",
        "/users",
        "/tokens",
        "/secrets",
        "/nodes/drain",
    ):
        assert operator.act(path).status == 403
    for path in ("/jobs/job/edit", "/jobs/new", "/import", "/calendars/edit"):
        assert (operator.open(path).status, operator.act(path).status) == (403, 403)


@on_sqlite
def test_a_run_and_its_version_outlive_their_job(world, admin):
    run = world.start(world.add(script="the old script").id)
    world.finish(world.claim()[0])
    admin.act("/jobs/job/delete")
    page = admin.open(f"/runs/{run.id}")
    assert ("has been deleted" in page.text, "Run again" in page.text) == (True, False)
    version = next(link for link in page.links if "/versions/" in link)
    assert "the old script" in admin.open(version).text


@on_sqlite
@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("/users", {"password": PASSWORD}, {"password": "short"}),
        ("/tokens", {"expires_in": "90d"}, {"expires_in": "soon"}),
        ("/secrets", {"value": PASSWORD}, {"value": "horse\0"}),
        ("/pools", {"limit": "2"}, {"limit": "-1"}),
        ("/channels", {"url": "json://127.0.0.1/correct horse"}, {"url": "nothing://horse"}),
    ],
)
def test_named_things_are_added_listed_and_deleted(admin, path, good, bad):
    refused = admin.submit(path, {"name": "widget", **bad})
    assert (refused.status, refused.fields["name"]) == (422, "widget")
    assert ('class="problem"' in refused.html, "horse" in refused.html) == (True, False)
    assert admin.submit(refused, good).status == 200
    listed = admin.open(path)
    assert ("widget" in listed.text, "horse" in listed.html) == (True, False)
    assert admin.act(f"{path}/delete", name="widget", back=path).text.count("widget") == 1


@on_sqlite
def test_a_channel_is_edited_without_its_url_and_shows_a_failed_test(world, admin):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"json://127.0.0.1:{deaf.getsockname()[1]}"
        admin.submit("/channels", {"name": "ops", "url": url, "language": "de"})
        admin.submit("/channels?edit=ops", {"timezone": "Asia/Tokyo"})
        assert "Failed" in admin.act("/channels/test", name="ops", back="/channels").text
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
    assert "code=" not in page.text


@on_sqlite
def test_select_all_means_every_job_that_the_filters_find(world, admin):
    jobs = [{"name": f"job-{n}", "script": "true"} for n in range(PAGE_SIZE + 5)]
    world.admin.apply(ADMIN, {"jobs": [*jobs, {"name": "other", "script": "true"}]})
    world.admin.jobs.pause(ADMIN, "job-0", {"duration": "1h"})
    done = admin.act("/actions/pause?q=job-&cursor=ignored", all="on")
    assert "Jobs paused: 54. Already in that state: 1." in done.text
    assert (world.job("other").enabled, bool(world.job("job-0").pause.until)) == (True, True)


def test_a_page_reads_one_state(world, admin, monkeypatch):
    world.add()
    count = world.admin.jobs.count

    def add_a_job_first(*arguments):
        with ThreadPoolExecutor() as elsewhere:
            elsewhere.submit(world.add, "meanwhile").result()
        return count(*arguments)

    monkeypatch.setattr(world.admin.jobs, "count", add_a_job_first)
    assert "1 job Run now" in admin.open("/jobs").text


@on_sqlite
def test_the_overview_counts_what_it_has_no_room_for(world, admin):
    for number in range(9):
        world.start(world.add(f"job-{number}").id)
        world.finish(*world.claim(), Status.FAILED)
    page = admin.open("/")
    assert ("and 1 more" in page.text, "job-0" in page.text) == (True, False)
    assert "job-0" in admin.open(next(link for link in page.links if "kind=" in link)).text


@on_sqlite
def test_runs_are_found_by_a_part_of_the_name_and_by_the_readers_day(world, admin):
    world.start(world.add("Nightly-Report").id)
    admin.cookies["jobclock_zone"] = "Pacific/Kiritimati"
    found = {"q=report": True, "q=weekly": False, "until=2027-01-13": False}
    found |= {"since=2027-01-14&until=2027-01-14": True, "status=failed,lost": False}
    assert {query: "Nightly" in admin.open(f"/runs?{query}").text for query in found} == found
    assert admin.open("/runs?since=soon").status == 422
    assert admin.open("/runs/1/output?task=99999999999999").status == 422


@on_sqlite
def test_a_jobs_page_shows_its_pauses_among_its_runs_and_its_neighbours(world, admin):
    world.add(cron="* * * * *")
    world.add("next", after=["job"])
    world.plan(minutes=1)
    world.finish(*world.claim(), Status.FAILED)
    world.advance(seconds=5)
    world.admin.jobs.pause(ADMIN, "job", {"reason": "Moving"})
    world.advance(minutes=10)
    world.admin.jobs.resume(ADMIN, "job")
    world.plan(minutes=1)
    page = admin.open("/jobs/job")
    assert re.search(r"Queued .* Paused .*10:01:35 – 10:11:35 10 min root Moving Failed", page.text)
    assert "Followed by next" in page.text
    assert "After success of job" in admin.open("/jobs/next").text
    assert "root paused the job" in admin.open("/jobs/job/why?at=2027-01-13T10:05").text
    assert "is not a time" in admin.open("/jobs/job/why?at=noon").problems("why-at")


@on_sqlite
def test_a_blacked_out_time_is_not_shown_as_the_next_run(world, admin):
    world.admin.calendars.put(ADMIN, "closed", {"dates": ["2027-01-13"]})
    world.add(cron="0 12 * * *", blackouts=["closed"])
    assert "Next run Jan 14 12:00:00" in admin.open("/jobs/job").text
    assert "Coming up Jan 14 12:00:00" in admin.open("/").text
    typed = {"schedule": "cron", "cron": "0 12 * * *", "blackouts": "closed"}
    assert admin.act("/schedule-preview", **typed).html.count("<s>") == 1


@on_sqlite
def test_alerts_are_snoozed_and_a_backfill_is_counted_started_and_stopped(world, site):
    operator = Visitor(site).sign_in("operator")
    world.add(cron="@daily")
    snoozed = operator.submit("/jobs/job", {"duration": "2"}, ending="/snooze")
    assert world.job().snoozed_until == world.now + timedelta(hours=2)
    operator.submit(snoozed, ending="/unsnooze")
    assert world.job().snoozed_until is None

    plan = operator.open("/jobs/job/backfill?since=2027-01-11T00:00")
    world.advance(days=1)
    started = operator.submit(plan)
    assert "The backfill has started. Due times: 3." in started.text
    assert "under way" not in operator.submit(started, ending="/backfill/stop").text


@on_sqlite
def test_a_run_names_its_failed_task_and_a_draining_node_its_runs(world, admin):
    world.start(world.add(tasks=3, keep_output=False).id)
    _first, second, _third = world.claim()
    world.finish(second, Status.FAILED)
    page = admin.open("/runs/1")
    assert "Tasks that failed: 1 " in page.text
    assert "does not keep its output" in page.text
    assert "It waits for: job" in admin.submit("/nodes", ending="/drain").text


def test_a_range_of_whole_days_is_listed_with_its_last_day(world, admin):
    spans = [{"start": "2027-08-01", "end": end} for end in ("2027-08-14", "2027-08-14T12:00")]
    world.admin.calendars.put(ADMIN, "closed", {"ranges": spans})
    text = admin.open("/calendars").text
    assert "Aug 1, 2027 – Aug 14, 2027 Aug 1, 2027 00:00 – Aug 14, 2027 12:00" in text
