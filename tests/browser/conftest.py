import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def tab(chromium):
    yield from _own_browser(chromium)


@pytest.fixture
def other_tab(chromium):
    """That of another person, who has other cookies."""
    yield from _own_browser(chromium)


def _own_browser(chromium):
    """Fails the test if a script breaks, or the Content-Security-Policy has to stop anything."""
    context = chromium.new_context(locale="en-US", timezone_id="Asia/Tokyo")
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield page
    context.close()
    assert not faults
