"""Two people at once, double clicks, a phone, the keyboard alone, and a restart in the middle."""

import re
import signal

from playwright.sync_api import expect

from tests.support.browsing import enter, follow, press, sign_in
from tests.support.marks import on_sqlite
from tests.support.processes import free_port
from tests.support.waiting import wait_for

pytestmark = on_sqlite


def add_variable(tab, name, text):
    rows = tab.get_by_role("group", name="Variables").locator("[data-row]")
    row = rows.nth(rows.count() - 1)
    row.get_by_label("Name").fill(name)
    row.get_by_label("Value").fill(text)


def double_click(tab, button):
    """The second click comes once the answer to the first has changed the page."""
    box = button.bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    with tab.expect_response(lambda answer: answer.request.method == "POST"):
        tab.mouse.click(*place)
    tab.mouse.click(*place)


def test_two_people_edit_one_job(serve, tab, other_tab):
    service = serve()
    service.add("one\ntwo\nthree", cron="@daily")
    for page, name, script, cron in (
        (tab, "first", "1\ntwo\nthree", "0 1 * * *"),
        (other_tab, "second", "one\ntwo\n3", "0 2 * * *"),
    ):
        sign_in(page, service, name, "/jobs/job/edit")
        page.get_by_label("Script", exact=True).fill(script)
        page.get_by_label("Cron expression").fill(cron)
        add_variable(page, name.upper(), "a")
        add_variable(page, f"{name.upper()}_TOO", "b")
    press(tab, "Save")
    expect(tab.locator("#toast")).to_have_text("Saved “job”.")

    press(other_tab, "Save")
    expect(other_tab.get_by_role("alert")).to_contain_text("first changed this")
    expect(other_tab.locator(".clash pre")).to_have_text(["cron: 0 2 * * *", "cron: 0 1 * * *"])
    expect(other_tab.get_by_label("Script", exact=True)).to_have_value("1\ntwo\n3")
    other_tab.get_by_label("Theirs").check()
    press(other_tab, "YAML")
    expect(other_tab.get_by_label("The job, as in")).to_be_visible()
    press(other_tab, "Form")
    expect(other_tab.get_by_label("Cron expression")).to_have_value("0 1 * * *")
    press(other_tab, "Save")
    expect(other_tab.locator("#toast")).to_have_text("Saved “job”.")
    job = service.call("GET", "/jobs/job")
    assert (job["script"], job["cron"]) == ("1\ntwo\n3", "0 1 * * *")
    assert job["env"] == {"FIRST": "a", "FIRST_TOO": "b", "SECOND": "a", "SECOND_TOO": "b"}


def test_a_second_click_does_nothing(serve, tab):
    service = serve()
    service.add("true", target="nowhere", overlap="allow")
    sign_in(tab, service, "root", f"/runs/{service.start()}")
    double_click(tab, tab.get_by_role("button", name="Stop"))
    expect(tab.locator(".badge")).to_have_text("Stopped")

    follow(tab, "Jobs")
    double_click(tab, tab.get_by_role("row").get_by_role("button", name="Run now"))
    expect(tab.locator("#toast")).to_have_text("Started “job”.")

    follow(tab, "Nodes")
    double_click(tab, tab.get_by_role("button", name="Drain"))
    expect(tab.get_by_role("row").last).to_contain_text("Draining")

    follow(tab, "Tokens")
    tab.locator("#form-token").get_by_label("Name").fill("deploy")
    tab.get_by_role("button", name="Create").dblclick()
    expect(tab.locator("#new-token")).to_be_visible()
    headers = {"Authorization": f"Bearer {tab.locator('#new-token').text_content()}"}
    assert service.api.get("/jobs", headers=headers).status_code == 200
    assert [run["status"] for run in service.runs()] == ["stopped", "queued"]
    assert service.call("GET", "/nodes")["items"][0]["state"] == "draining"


def test_select_all_takes_the_jobs_of_every_page(serve, tab):
    service = serve()
    jobs = [{"name": f"job-{number}", "script": "true"} for number in range(120)]
    service.call("POST", "/apply", {"jobs": [*jobs, {"name": "other", "script": "true"}]})
    sign_in(tab, service, "root", "/jobs?q=job-")
    follow(tab, "Next page")
    tab.get_by_label("Select all").check()
    expect(tab.locator("#selected")).to_have_text("Selected: 120")
    tab.get_by_label("job-50", exact=True).uncheck()
    expect(tab.locator("#selected")).to_have_text("Selected: 119")
    page = tab.url
    press(tab.locator(".toolbar"), "Pause")
    expect(tab.locator("#toast")).to_have_text("Jobs paused: 119.")
    assert service.call("GET", "/jobs/job-50")["enabled"]
    expect(tab.locator("#selection :checked")).to_have_count(0)
    assert (tab.url, service.call("GET", "/jobs/other")["enabled"]) == (page, True)


def test_a_secret_that_was_typed_is_asked_for_again_and_never_dropped(serve, tab):
    service = serve()
    service.call("PUT", "/channels/ops", {"url": "json://127.0.0.1:9/old"})
    sign_in(tab, service, "root", "/channels?edit=ops")
    url = tab.get_by_label("URL")
    for zone, words in (("Berlin", "Berlin"), ("Europe/Berlin", "changed the hidden value")):
        url.fill("xml://127.0.0.1:9/new")
        tab.get_by_label("Time zone").fill(zone)
        press(tab, "Save")
        expect(tab.locator("#form-editing")).to_contain_text(words)
        expect(url).to_have_accessible_description(re.compile("Type it again"))
        assert url.evaluate("input => input.validity.valueMissing")
        if zone == "Berlin":
            service.call("PUT", "/channels/ops", {"url": "json://127.0.0.1:9/theirs"})
    url.fill("xml://127.0.0.1:9/new")
    press(tab, "Save")
    expect(tab.locator("#toast")).to_have_text("Saved “ops”.")
    assert service.call("GET", "/channels")["items"][0]["service"] == "XML"


def test_a_half_filled_form_gets_a_new_secret_and_is_not_left_by_accident(serve, tab):
    service, asked = serve(), []
    sign_in(tab, service, "root", "/jobs/new")
    tab.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    tab.get_by_label("Name", exact=True).first.fill("draft")
    service.call("PUT", "/secrets/LATE", {"value": "made meanwhile"})
    press(tab, "Reload the list")
    tab.get_by_label("LATE", exact=True).check()
    with tab.expect_event("dialog"):
        tab.get_by_role("link", name="Pools").click(no_wait_after=True)
    tab.get_by_label("Script", exact=True).fill("true")
    press(tab, "Save")
    expect(tab.locator("#toast")).to_have_text("Saved “draft”.")
    assert (asked, service.call("GET", "/jobs/draft")["secrets"]) == (["beforeunload"], ["LATE"])

    tab.locator("#menu-pause summary").dblclick()
    expect(tab.get_by_label("Reason")).to_be_visible()


def test_a_restart_and_an_ended_sign_in_lose_nothing_that_was_typed(serve, tab, other_tab):
    port = free_port()
    service = serve(port=port)
    sign_in(other_tab, service, "watcher")
    sign_in(tab, service, "root", "/jobs/new")
    tab.get_by_label("Name", exact=True).first.fill("typed")
    tab.get_by_label("Script", exact=True).fill("long\nwork")

    service.process.send_signal(signal.SIGSTOP)
    expect(other_tab.locator("#offline")).to_be_visible()
    service.kill()
    press(tab, "Save")
    expect(tab.locator("#unsent")).to_be_visible()

    service = serve(port=port)
    expect(other_tab.locator("#offline")).to_be_hidden()
    for name in ("root", "watcher"):
        service.call("PATCH", f"/users/{name}", {"password": "correct horse"})
    expect(other_tab.locator("#contact")).to_contain_text("Your sign-in has ended")
    tab.get_by_label("Script", exact=True).focus()
    tab.get_by_label("Tags").press("Enter")
    expect(tab.get_by_text("you get back what you typed")).to_be_visible()
    enter(tab, "root")
    expect(tab.get_by_role("alert")).to_contain_text("nothing was done")
    expect(tab).to_have_url(f"{service.url}/jobs/new")
    press(tab, "Save")
    expect(tab.locator("#toast")).to_have_text("Saved “typed”.")
    assert service.call("GET", "/jobs/typed")["script"] == "long\nwork"


def test_a_refresh_leaves_an_open_menu_alone_and_a_refusal_keeps_it_open(serve, tab):
    service = serve()
    service.add("true", params={"DAY": "today"}, target="nowhere")
    sign_in(tab, service, "root", "/jobs/job")
    tab.locator("#menu-start summary").click()
    tab.get_by_label("DAY").fill("yesterday")
    service.start()
    expect(tab.locator("#runs")).to_contain_text("Queued")
    press(tab.locator("#menu-start"), "Run now")
    expect(tab.locator("#menu-start").get_by_role("alert")).to_contain_text("is still active")
    expect(tab.get_by_label("DAY")).to_have_value("yesterday")


def test_the_keyboard_alone_makes_and_pauses_a_job(serve, tab):
    def tab_to(control):
        def next_is_it():
            tab.keyboard.press("Tab")
            return control.evaluate("element => element === document.activeElement")

        expect(control).to_be_visible()
        assert any(next_is_it() for _ in range(80))

    service = serve()
    sign_in(tab, service, "root")
    tab_to(tab.get_by_role("link", name="New job"))
    tab.keyboard.press("Enter")
    expect(tab.locator("#editing-name")).to_be_focused()
    tab.keyboard.type("by keys")
    tab.keyboard.press("Enter")
    expect(tab.get_by_label("Script", exact=True)).to_be_focused()
    tab.keyboard.type("true")
    tab_to(tab.get_by_label("Time zone"))
    tab.keyboard.press("Enter")
    tab_to(tab.locator("#menu-pause summary"))
    tab.keyboard.press("Enter")
    tab.keyboard.press("Tab")
    tab.keyboard.type("No mouse")
    tab.keyboard.press("Enter")
    tab_to(tab.get_by_role("button", name="Resume"))
    assert service.call("GET", "/jobs/by keys")["pause"]["reason"]["detail"] == "No mouse"
    tab.keyboard.press("Enter")
    wait_for(lambda: service.call("GET", "/jobs/by keys")["enabled"])


def test_on_a_phone_every_button_is_on_the_screen(serve, tab):
    service, long = serve(), "w" * 60
    run = service.execute("seq 500", long, cron="@daily", params={"DAY": "today"})
    service.call("POST", "/tokens", {"name": long, "role": "viewer"})
    service.call("PUT", f"/secrets/{long}", {"value": "x"})
    service.call("PUT", f"/pools/{long}", {"limit": 1})
    service.call("PUT", f"/channels/{long}", {"url": "json://127.0.0.1:9/"})
    span = {"start": "2027-08-01", "end": "2027-08-14"}
    service.call("PUT", f"/calendars/{long}", {"ranges": [span], "weekly": [{}]})
    tab.set_viewport_size({"width": 360, "height": 740})
    sign_in(tab, service, long)
    off_screen = """() => [...document.querySelectorAll("main, main :is(button, .button, input)")]
        .filter(each => each.checkVisibility() && each.getBoundingClientRect().right > innerWidth)
        .map(each => each.outerHTML.slice(0, 80))"""
    pages = [link.get_attribute("href") for link in tab.locator(".side nav a").all()]
    pages += [f"/jobs/{long}{part}" for part in ("", "/edit", "/why", "/backfill", "/versions")]
    pages += [f"/calendars/{part}?name={long}" for part in ("edit", "months")]
    for language in ("en", "de", "ja"):
        tab.context.add_cookies(
            [{"name": "jobclock_language", "value": language, "url": service.url}]
        )
        for page in (*pages, "/import", f"/runs/{run['id']}"):
            tab.goto(service.url + page)
            too_wide = tab.evaluate("document.documentElement.scrollWidth > innerWidth")
            assert (too_wide, tab.evaluate(off_screen)) == (False, []), (language, page)
    expect(tab.locator("#output")).to_contain_text("500")
    expect(tab.locator("#output")).to_be_in_viewport(ratio=1)
