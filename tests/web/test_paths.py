"""Names with odd characters, through an nginx that decodes the path."""

from urllib.parse import urlsplit

import httpx
import pytest

from jobs import Client
from jobs.client.connection import path
from tests.support.nginx import start_nginx
from tests.support.processes import free_port
from tests.support.served import TOKEN, Served
from tests.support.visitor import PASSWORD, Page

NAMES = ["reports/daily", "a/b/c/d", "50%/a%2Fb", "what? #1/x;y+z", "größe/日次", "a\\b.c"]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxied")
    served = Served(folder, "", forked=True, slots=0, public_url="http://127.0.0.1/sub")
    try:
        served.wait_until_ready()
        for name in [*NAMES, "reports", "reports/why", "reports/backfill", "a//b", "/bin/a"]:
            served.add("true", name)
        yield served
    finally:
        served.kill()


@pytest.fixture(scope="module", params=["/", "/sub/"], ids=["stripped", "passed on"])
def url(request, service, tmp_path_factory):
    port = free_port()
    location = f"location /sub/ {{ proxy_pass {service.url}{request.param}; }}"
    with start_nginx(tmp_path_factory.mktemp("nginx"), port, location):
        yield f"http://127.0.0.1:{port}/sub"


@pytest.fixture
def http(url):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=f"{url}/api/v1", headers=headers) as client:
        yield client


def test_the_command_line_and_the_client_find_each_name(service, url):
    shown = service.cli("show", "reports/daily", JOBCLOCK_URL=url)
    assert (shown.returncode, shown.stderr) == (0, "")
    with Client(url, TOKEN) as client:
        names = [*NAMES, "reports/why", "a//b"]
        assert [client.job(name).name for name in names] == names
        assert client.set_secret("db/main", "value").name == "db/main"
        client.delete_secret("db/main")


def test_a_name_is_joined_again_before_the_rest_of_a_route(http):
    for name in NAMES:
        assert http.get(path("jobs", name)).json()["name"] == name
        assert http.head(path("jobs", name, "why")).status_code == 200
        assert http.get(path("jobs", name, "versions", 1)).json()["definition"]["name"] == name
    assert http.put("/secrets/db/", json={"value": "value"}).status_code == 404


def test_a_location_leads_through_the_proxy(http):
    run = http.post(path("jobs", "reports/daily", "runs"))
    assert http.get(run.url.join(run.headers["Location"])).json()["id"] == run.json()["id"]
    assert run.headers["Location"].startswith("/sub/api/v1/")
    http.post(path("jobs", "reports/daily", "stop"))


def test_the_repeated_path_tells_a_name_from_a_route_and_from_another_name(http):
    def get(name):
        return http.get(path("jobs", name), headers={"Jobclock-Path": path("jobs", name)}).json()

    for name in ("reports/why", "reports/backfill", "a//b", "/bin/a", *NAMES):
        assert get(name)["name"] == name
    assert get("x/../reports")["code"] == "path_changed"


def test_the_console_finds_each_name_and_comes_back_to_it(service, url):
    key = urlsplit(service.events("console.setup")[0]["link"]).query
    with httpx.Client(
        headers={"Accept": "text/html"}, follow_redirects=True, timeout=60
    ) as browser:

        def submit(address):
            form = browser.get(address)
            action, fields = Page(form).forms[-1]
            person = {"name": "ada", "password": PASSWORD}
            return browser.post(form.url.join(action or ""), data=fields | person)

        if "password" in Page(browser.get(f"{url}/setup?{key}")).fields:
            submit(f"{url}/setup?{key}")
        browser.cookies.clear()
        assert NAMES[3] in Page(submit(url + path("jobs", NAMES[3], "versions"))).text
        for name in NAMES:
            page = Page(browser.get(url + path("jobs", name)))
            assert (page.status, name in page.text) == (200, True)
