"""An admin sets up a team, and the team's admin does its work."""

import httpx
from playwright.sync_api import expect

from tests.support.browsing import enter, follow, press, sign_in
from tests.support.marks import on_sqlite
from tests.support.visitor import PASSWORD

pytestmark = on_sqlite


def test_a_team_with_its_admin_secret_job_and_hook(serve, tab):
    service = serve()
    service.add("true", "of-nobody")
    sign_in(tab, service, "root", "/teams")
    tab.locator("#form-editing [name=name]").fill("shop")
    tab.get_by_label("Group", exact=True).first.fill("shop-admins")
    tab.get_by_role("combobox", name="Groups").first.select_option("admin")
    press(tab, "Create")
    expect(tab.locator(".problem")).to_contain_text("A team needs a Unix user")
    tab.get_by_label("Trusted").check()
    press(tab, "Create")
    expect(tab.locator("#list")).to_contain_text("shop-admins: Admin")

    follow(tab, "Users")
    tab.locator("#form-editing [name=name]").fill("lead")
    tab.get_by_label("Password", exact=True).fill(PASSWORD)
    tab.get_by_label("Role", exact=True).select_option("none")
    tab.get_by_label("Team", exact=True).first.select_option("shop")
    tab.get_by_role("combobox", name="Roles in teams").first.select_option("admin")
    press(tab, "Create")
    expect(tab.locator("#list")).to_contain_text("shop: Admin")

    tab.context.clear_cookies(name="jobclock_session")
    tab.goto(f"{service.url}/secrets")
    enter(tab, "lead")
    tab.locator("#form-editing [name=name]").fill("KEY")
    tab.get_by_label("Value").fill("of the shop")
    press(tab, "Create")
    expect(tab.locator("#list")).to_contain_text("shop/KEY")
    tab.goto(f"{service.url}/jobs/new")
    tab.get_by_label("Name").first.fill("deploy")
    tab.get_by_label("Script", exact=True).fill('echo "${#KEY} $(cat "$JOB_PAYLOAD")"')
    tab.get_by_label("KEY", exact=True).check()
    press(tab, "Save")
    follow(tab, "Hook")
    press(tab, "Create")
    run_id = httpx.post(tab.locator("#new-hook").inner_text(), content="main").json()["run_id"]
    service.finished(run_id)
    assert service.output(run_id) == "11 main\n"
    follow(tab, "Jobs")
    expect(tab.locator("table.jobs a.name")).to_have_text(["deploy"])
