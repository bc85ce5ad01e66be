import re

import pytest
from playwright.sync_api import expect

from jobs.i18n import _, reading_in
from tests.support.browsing import enter, follow, press, set_up
from tests.support.marks import on_sqlite
from tests.support.nginx import start_nginx
from tests.support.processes import free_port

pytestmark = on_sqlite

NAME = "<img src=x onerror=alert(1)>"
OUTPUT = "<script>alert(1)</script> javascript:alert(1) (see http://127.0.0.1/app?a=1&b=2)."
WAIT = "until [ -e $GO ]; do sleep 0.1; done"


def test_from_the_first_start_to_a_viewer(serve, tab, tmp_path):
    service = serve()
    link = set_up(tab, service)
    assert tab.request.get(link).status == 403

    follow(tab, "New job")
    tab.get_by_label("Name", exact=True).first.fill(NAME)
    script = f"printf '\\033[31m%s\\033[0m\\n' '{OUTPUT}'; {WAIT}"
    tab.get_by_label("Script", exact=True).fill(f"{script}\nprintf '10%%\\r99%%'; sleep 600")
    tab.locator("[name='env.0.name']").fill("GO")
    tab.locator("[name='env.0.text']").fill(f"{tmp_path}/go")
    for cron, meaning in (
        ("61 * * * *", "61"),
        ("*/90 * * * *", "90m"),
        ("30 2 29 2 *", "11:30:00"),
    ):
        tab.get_by_label("Cron expression").fill(cron)
        expect(tab.locator("#preview")).to_contain_text(meaning)
    press(tab, "Save")
    expect(tab.get_by_role("heading", level=1)).to_have_text(NAME)

    press(tab, "Run now")
    output = tab.locator("#output")
    expect(output).to_have_text(OUTPUT)
    expect(output.locator("a")).to_have_attribute("href", "http://127.0.0.1/app?a=1&b=2")
    (tmp_path / "go").touch()
    expect(output).to_have_text(f"{OUTPUT}\n99%")
    press(tab, "Stop")
    expect(tab.locator(".badge")).to_have_text("Stopped")
    assert tab.locator("main img, main script").count() == 0
    with tab.expect_download() as download:
        follow(tab, "Download")
    assert OUTPUT in download.value.path().read_text()

    follow(tab, NAME)
    follow(tab, "Edit")
    tab.get_by_label("Script", exact=True).fill("echo second")
    press(tab, "Save")
    tab.get_by_role("link", name="Versions").click()
    expect(tab.locator("#version-2 ins")).to_have_text("echo second")
    press(tab, "Roll back to this version")
    expect(tab.locator("#version-3 del")).to_have_text("echo second")

    # A tick stays with its job while rows come and go around it.
    follow(tab, "Jobs")
    tab.get_by_role("checkbox", name=NAME).check()
    tab.keyboard.press("Enter")
    service.add("true", "0 first")
    expect(tab.get_by_role("checkbox", name="0 first")).to_be_visible()
    press(tab.locator(".toolbar"), "Pause")
    expect(tab.get_by_role("row").filter(has_text=NAME)).to_contain_text("Paused")
    assert [job["enabled"] for job in service.call("GET", "/jobs")["items"]] == [True, False]
    assert len(service.runs(NAME)) == 1  # Enter on the checkbox started nothing.
    press(tab.get_by_role("row").filter(has_text="0 first"), "Run now")
    expect(tab.get_by_role("row").filter(has_text="0 first")).to_contain_text("Succeeded")

    follow(tab, "Users")
    enter(tab, "guest")
    expect(tab.locator("#row-guest")).to_be_visible()
    tab.locator("#account summary").click()
    press(tab, "Sign out")
    enter(tab, "guest")
    follow(tab, "Jobs")
    follow(tab, NAME)
    expect(tab.get_by_text("Stopped by root.").last).to_be_visible()
    expect(tab.locator("main").get_by_role("button")).to_have_count(0)

    tab.locator("#languages summary").click()
    press(tab, "日本語")
    expect(tab.locator("html")).to_have_attribute("lang", "ja")
    expect(tab.locator("dd").first).to_contain_text(re.compile("2\\s*月"))
    with reading_in("ja"):
        expect(tab.locator(".side [aria-current=page]")).to_have_text(_("Jobs"))

    service.kill()
    expect(tab.locator("#offline")).to_be_visible()


@pytest.mark.parametrize("ending", ["/", ""], ids=["stripped", "passed on"])
def test_under_a_sub_path_that_is_also_one_of_our_own(serve, tab, tmp_path, request, ending):
    port = free_port()
    public_url = f"http://127.0.0.1:{port}/jobs"
    service = serve(public_url=public_url)
    stream = f"proxy_pass {service.url}{ending and '/runs/1/output'}; proxy_read_timeout 3s;"
    location = f"""
        location /jobs/ {{ proxy_pass {service.url}{ending}; }}
        location = /jobs/runs/1/output {{ {stream} }}
    """
    request.addfinalizer(start_nginx(tmp_path, port, location).close)

    set_up(tab, service)
    service.add(f'echo "$JOB_RUN_URL"; {WAIT}; echo end', "a/b", env={"GO": f"{tmp_path}/go"})
    follow(tab, "Jobs")
    follow(tab, "a/b")
    # The proxy cuts the quiet stream, and the page takes it up again.
    with tab.expect_event("requestfailed", lambda failed: "/output" in failed.url):
        press(tab, "Run now")
        expect(tab.locator("#output a")).to_have_text(f"{public_url}/runs/1")
    (tmp_path / "go").touch()
    expect(tab.locator("#output")).to_have_text(f"{tab.url}\nend")
    expect(tab.locator(".badge")).to_have_text("Succeeded")
    answer = tab.request.get(f"{public_url}/api/v1/jobs/job", headers={"Authorization": "Bearer x"})
    assert answer.json()["code"] == "token_invalid"


def test_long_output_gets_its_links_where_one_reads(serve, tab):
    service = serve()
    set_up(tab, service)
    run = service.execute("seq -f 'http://127.0.0.1/%g' 20000")
    tab.goto(f"{service.url}/runs/{run['id']}")
    output = tab.locator("#output")
    expect(output.locator("a").last).to_have_text("http://127.0.0.1/20000")
    assert output.locator("a").count() < 2000
    output.evaluate("view => view.scrollTo(0, 0)")
    expect(output.locator("a").first).to_have_text("http://127.0.0.1/1")
    assert output.text_content() == run["output"]
