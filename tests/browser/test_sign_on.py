"""Single sign-on, against a real provider."""

from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browsing import enter, follow, press
from tests.support.marks import on_sqlite
from tests.support.provider import Provider, needs_provider
from tests.support.visitor import PASSWORD

pytestmark = needs_provider


@pytest.fixture
def provider():
    with closing(Provider()) as started:
        yield started


@pytest.fixture
def service(serve, provider):
    service = serve(
        oidc_issuer=provider.url,
        oidc_client_id="jobclock",
        oidc_client_secret="secret",
        oidc_groups="staff=viewer",
    )
    service.call("PUT", "/teams/shop", {"user": "nobody", "groups": {"shop-admins": "admin"}})
    service.add("true", "of-shop", team="shop")
    service.add("true", "of-nobody")
    return service


def sign_on(tab, service, subject, path="/jobs", **changed):
    """`changed` replaces parameters of the request to the provider."""
    tab.context.clear_cookies(name="jobclock_session")
    tab.goto(service.url + path)
    follow(tab, "Use single sign-on")
    tab.wait_for_url("**/oauth2/authorize?*")
    asked = httpx.URL(tab.url)
    if changed:
        tab.goto(str(asked.copy_merge_params(changed)))
    tab.get_by_placeholder("sub").fill(subject)
    press(tab, "Authorize")
    tab.wait_for_url(f"{service.url}/**")
    return asked.params


def users_of(service):
    return {
        each["name"]: (each["role"], each["teams"])
        for each in service.call("GET", "/users")["items"]
    }


def test_groups_decide_the_roles_at_each_sign_in(tab, service, provider):
    service.call(
        "POST", "/users", {"name": "lead@example.com", "role": "admin", "password": PASSWORD}
    )
    provider.add("1", email="lead@example.com", groups=["shop-admins", "other"])
    asked = sign_on(tab, service, "1")
    assert (asked["code_challenge_method"], asked["response_type"]) == ("S256", "code")
    expect(tab.locator("table.jobs a.name")).to_have_text(["of-shop"])
    assert users_of(service) == {
        "lead@example.com": ("admin", {}),
        "lead@example.com-2": (None, {"shop": "admin"}),
    }

    provider.add("1", email="renamed@example.com", groups=["staff"])
    sign_on(tab, service, "1")
    expect(tab.locator("table.jobs a.name")).to_have_text(["of-nobody", "of-shop"])
    assert users_of(service)["lead@example.com-2"] == ("viewer", {})
    (earlier,) = (each for each in tab.context.cookies() if each["name"] == "jobclock_session")

    provider.add("1", groups=["other"])
    sign_on(tab, service, "1")
    expect(tab.get_by_role("alert").filter(visible=True)).to_contain_text("None of your groups")
    assert httpx.get(f"{service.url}/jobs", cookies={earlier["name"]: earlier["value"]}).is_redirect


@on_sqlite
def test_an_answer_that_is_not_for_this_sign_on_is_refused(tab, service, provider):
    for claims, changed, words in [
        ({}, {"state": "another"}, "not begun in this browser"),
        ({}, {"nonce": "another"}, "nonce"),
        ({"iss": "https://another.example.com"}, {}, "iss"),
        ({"aud": "another"}, {}, "aud"),
        ({"exp": 1_700_000_000}, {}, "expired"),
    ]:
        provider.add("1", groups=["staff"], **claims)
        sign_on(tab, service, "1", **changed)
        expect(tab.get_by_role("alert").filter(visible=True)).to_contain_text(words)
        assert users_of(service) == {}


@on_sqlite
def test_the_local_admin_gets_in_while_the_provider_is_down(tab, service, provider):
    provider.close()
    service.call("POST", "/users", {"name": "root", "role": "admin", "password": PASSWORD})
    tab.goto(f"{service.url}/teams")
    follow(tab, "Use single sign-on")
    expect(tab.get_by_role("alert").filter(visible=True)).to_contain_text("does not answer")
    enter(tab, "root")
    expect(tab.locator("#list")).to_contain_text("shop-admins: Admin")
