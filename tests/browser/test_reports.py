"""Progress, values and state in the console."""

from playwright.sync_api import expect

from tests.support.browsing import follow, press, sign_in
from tests.support.marks import on_sqlite

pytestmark = on_sqlite


def test_a_run_is_watched_and_its_state_is_mended(serve, tab, tmp_path):
    service = serve()
    script = f"""exec >> "$JOB_REPORT"; echo 'progress=5/10 <b>Fetching'; echo state.CURSOR=p5
        until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo pages=5; echo change=-2"""
    service.add(script, expect={"pages": {"at_least": 100}})
    sign_in(tab, service, "root", "/jobs")
    run_id = service.start()
    for page in ("/jobs", "/", "/jobs/job", f"/runs/{run_id}"):
        tab.goto(service.url + page)
        expect(tab.get_by_role("progressbar")).to_have_attribute("value", "0.5")
    expect(tab.locator(".progress")).to_contain_text("<b>Fetching")

    (tmp_path / "go").touch()
    expect(tab.locator("#run")).to_contain_text("pages is 5, and should be at least 100.")
    expect(tab.locator("#facts")).to_contain_text("-2")
    tab.goto(f"{service.url}/jobs/job")
    expect(tab.locator(".values h2")).to_contain_text(["Latest 5", "Latest -2"])

    follow(tab, "Saved state")
    tab.get_by_label("Value").first.fill("p1")
    service.call("PUT", "/jobs/job/state", {"values": {"CURSOR": "p5", "OTHER": "1"}})
    press(tab, "Save")
    expect(tab.get_by_role("alert")).to_contain_text("Somebody changed this")
    press(tab, "Save")
    expect(tab.locator("#toast")).to_have_text("Saved “job”.")
    assert service.call("GET", "/jobs/job/state")["values"] == {"CURSOR": "p1", "OTHER": "1"}
