import shutil

import pytest
from argon2 import PasswordHasher
from playwright.sync_api import expect, sync_playwright

from jobs.admin import passwords
from jobs.admin.users import UserAdmin
from jobs.web.site import create_site
from tests.support.world import ADMIN
from tests.web.console.visitor import PASSWORD, Visitor

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def site(world, monkeypatch):
    """With one user of each role, named after it."""
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher(1, 8, 1))
    users = UserAdmin(world.store, world.admin.vault)
    for role in ("admin", "operator", "viewer"):
        users.create(ADMIN, {"name": role, "role": role, "password": PASSWORD})
    return create_site(world.admin, dict)


@pytest.fixture
def admin(site):
    return Visitor(site).sign_in("admin")


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def tab(chromium):
    """Fails the test if a script breaks, or the Content-Security-Policy has to stop anything."""
    context = chromium.new_context(locale="en-US", timezone_id="Asia/Tokyo")
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield page
    context.close()
    assert not faults
