"""A calendar of holidays, and a job that moves by it, in the console."""

from playwright.sync_api import expect

from tests.support.browsing import follow, press, sign_in
from tests.support.marks import on_sqlite

pytestmark = on_sqlite


def test_a_files_calendar_is_marked_edited_and_moves_a_job(serve, tab):
    service = serve()
    closed = {
        "weekly": [{"days": ["sat", "sun"]}],
        "holidays": {"country": "DE", "categories": "public"},
    }
    service.call("POST", "/apply", {"jobs": [], "source": "git", "calendars": {"closed": closed}})
    sign_in(tab, service, "root", "/calendars")
    expect(tab.locator("#list")).to_contain_text("From git")
    follow(tab, "Edit")
    expect(tab.get_by_text("Applying that file again")).to_be_visible()
    tab.get_by_label("Region, such as BY").first.fill("ZZ")
    tab.get_by_label("Every year").fill("12-24")
    press(tab, "Save")
    expect(tab.locator(".problem")).to_contain_text("This country has no “ZZ”")
    tab.get_by_label("Region, such as BY").first.fill("BY")
    press(tab, "Save")
    expect(tab.get_by_text("Public holidays DE-BY public")).to_be_visible()

    tab.goto(f"{service.url}/jobs/new")
    tab.get_by_label("Cron expression").fill("0 18 * * sun")
    tab.get_by_label("closed", exact=True).check()
    tab.get_by_label("If a due time is in one").select_option("previous")
    expect(tab.locator("#preview")).to_contain_text("Moved from")
