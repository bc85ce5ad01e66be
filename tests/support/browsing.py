"""What a person does in a browser."""

from playwright.sync_api import expect

from tests.support.visitor import PASSWORD


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def follow(place, name):
    place.get_by_role("link", name=name, exact=True).first.click()


def enter(tab, name):
    tab.get_by_label("Name").last.fill(name)
    tab.get_by_label("Password", exact=True).fill(PASSWORD)
    tab.keyboard.press("Enter")


def set_up(tab, service):
    link = service.events("console.setup")[0]["link"]
    tab.goto(link)
    enter(tab, "root")
    expect(tab.get_by_text("There are no jobs yet")).to_be_visible()
    return link


def sign_in(tab, service, name, path="/"):
    """Make an admin of this name, and open a page as them."""
    service.call("POST", "/users", {"name": name, "role": "admin", "password": PASSWORD})
    tab.goto(service.url + path)
    enter(tab, name)
    # The first page loads again once it has told the service the browser's time zone.
    expect(tab.locator("#account small")).to_contain_text("Asia/Tokyo")
    tab.wait_for_load_state()
