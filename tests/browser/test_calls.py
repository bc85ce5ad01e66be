"""Finding, scheduling and cancelling calls on a job's page."""

from playwright.sync_api import expect

from tests.support.browsing import follow, press, sign_in
from tests.support.marks import on_sqlite

pytestmark = on_sqlite


def test_a_call_is_scheduled_once_found_and_cancelled(serve, tab):
    service = serve()
    service.add("builtins:print", script_type="callable", takes_arguments=True)
    others = [{"key": f"order-{n}", "delay": "1d", "args": [f"<b>{n}"]} for n in range(60)]
    service.call("POST", "/jobs/job/calls", {"calls": others})
    sign_in(tab, service, "root", "/jobs/job")
    tab.on("dialog", lambda dialog: dialog.accept())
    follow(tab, "Calls (60)")

    tab.get_by_label("Time", exact=True).fill("2099-01-31T09:30")
    tab.get_by_label("args", exact=True).fill("[oops")
    press(tab, "Schedule a call")
    expect(tab.locator(".problem")).to_contain_text("JSON")
    tab.get_by_label("args", exact=True).fill('["far"]')
    tab.get_by_role("button", name="Schedule a call").dblclick()
    expect(tab.get_by_role("link", name="Calls (61)")).to_be_visible()
    (far,) = service.call("GET", "/jobs/job/calls", q="far")["items"]
    assert far["due_at"] == "2099-01-31T00:30:00+00:00"

    tab.get_by_role("searchbox").fill("<b>59")
    press(tab, "Search")
    expect(tab.locator("#calls code")).to_have_text('"<b>59"')
    press(tab, "Cancel the call")
    expect(tab.locator("#toast")).to_contain_text("order-59")
    assert service.call("GET", "/audit", action="calls.cancelled")["items"][0]["actor"] == "root"
    press(tab, "Cancel all calls")
    expect(tab.locator("#calls")).to_contain_text("No call is waiting.")
