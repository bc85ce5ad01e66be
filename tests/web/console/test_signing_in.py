import pytest

from jobs.errors import UnavailableError
from jobs.messages import verbatim
from jobs.web.console.install import _PAGES
from jobs.web.site import create_site
from tests.support.marks import on_sqlite
from tests.support.visitor import PASSWORD, Page, Visitor
from tests.support.world import ADMIN

pytestmark = on_sqlite

OPEN = {"/sign-in/provider", "/sign-in/callback", "/sign-in", "/setup", "/recover", "/language"}


def routes(method):
    return [
        route.path.format(job="job", run_id=1, number=1, action="start")
        for pages in _PAGES
        for route in pages.router.routes
        if method in route.methods
    ]


def test_a_stranger_is_sent_to_sign_in_from_every_page_and_action(site):
    stranger = Visitor(site, follow_redirects=False)
    for method in ("GET", "POST"):
        assert len(routes(method)) > 15
        for path in set(routes(method)) - OPEN:
            assert stranger.request(method, path).headers["location"].startswith("/sign-in"), path


def test_every_action_refuses_a_form_from_elsewhere(site, admin):
    token = admin.open("/").fields["form_token"]
    others = Visitor(site).open("/sign-in").fields["form_token"]
    for path in routes("POST"):
        for sent, origin in (("", "same-origin"), (others, "same-origin"), (token, "same-site")):
            answer = admin.post(path, data={"form_token": sent}, headers={"Sec-Fetch-Site": origin})
            assert (answer.status_code, "has expired" in answer.text) == (403, True), path


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/runs?status=failed", "/runs?status=failed"),
        ("//example.com", "/"),
        ("/\\example.com", "/"),
        ("https://example.com", "/"),
    ],
)
def test_signing_in_leads_on_only_within_the_console(site, wanted, reached):
    visitor = Visitor(site)
    form = Page(visitor.get("/sign-in", params={"next": wanted}))
    refused = visitor.submit(form, {"name": "viewer", "password": "not the password"})
    assert (refused.status, refused.fields["name"], refused.fields["password"]) == (
        401,
        "viewer",
        "",
    )
    assert visitor.submit(refused, {"password": PASSWORD}).url == f"http://testserver{reached}"


def test_the_cookie_is_guarded_renewed_at_sign_in_and_useless_after_sign_out(world, site):
    world.admin.settings = world.settings.model_copy(update={"public_url": "https://example.com/c"})
    cookie = Visitor(create_site(world.admin, dict)).get("/c/sign-in").headers["set-cookie"]
    assert {"HttpOnly", "Secure", "SameSite=lax", "Path=/c"} <= set(cookie.split("; "))

    visitor = Visitor(site)
    before = visitor.get("/sign-in").cookies["jobclock_session"]
    secret = visitor.sign_in("admin").cookies["jobclock_session"]
    assert secret != before
    visitor.act("/sign-out")
    assert Visitor(site, cookies={"jobclock_session": secret}).open("/").url.path == "/sign-in"


def test_an_admin_token_gives_a_lost_password_back(world, site):
    lesser = world.admin.tokens.create(ADMIN, {"name": "ci", "role": "operator"}).token
    visitor, new = Visitor(site), {"name": "admin", "password": "a new password"}
    assert visitor.submit("/recover", new | {"token": "guess"}).problems("recover-token")
    assert visitor.submit("/recover", new | {"token": lesser}).problems("recover-token")
    assert visitor.submit("/recover", new | {"token": "test-admin-token\n"}).url.path == "/"
    assert visitor.open("/users").status == 200


def test_a_stranger_cannot_send_much(site):
    assert Visitor(site).submit("/sign-in", {"name": "x" * 200_000}).status == 413


def test_errors_are_pages_here_and_problems_in_the_api(world, site, admin, monkeypatch):
    for path, status in {
        "/nothing": 404,
        "/runs/x": 404,
        "/jobs/%00": 404,
        "/jobs/a%2Fb/versions/1": 404,
        "/jobs?cursor=x": 422,
        "/sign-out": 405,
    }.items():
        answer = admin.get(path)
        assert (answer.status_code, "That did not work" in answer.text) == (status, True), path
        assert "default-src 'none'" in answer.headers["content-security-policy"]
    assert admin.get("/api/v1/nothing").json()["code"] == "no_such_address"
    assert admin.get("/api/v1/jobs").json()["code"] == "token_missing"
    assert admin.get("/nothing", headers={"Accept": "*/*"}).json()["code"] == "no_such_address"

    for error, status in ((UnavailableError(verbatim("It is down.")), 503), (KeyError("x"), 500)):

        def fail(error=error):
            raise error

        monkeypatch.setattr(world.store, "read", fail)
        page = Visitor(site, raise_server_exceptions=False).open("/jobs")
        assert (page.status, "That did not work" in page.text) == (status, True)
