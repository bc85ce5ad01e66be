"""docs/public-surface.md and the source agree, and `make surface` only ever adds to the page."""

import pytest

from tools.surface import page
from tools.surface.comparing import broken_promises, extended, lacking
from tools.surface.finding import find_surface, without_private_methods

TEXT = page.PATH.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def found():
    return without_private_methods(find_surface(), page.read(TEXT))


def section(block):
    return f"## Names\n\nA sentence.\n\n```text\n{block}\n```\n"


def test_whatever_the_page_lists_exists(found):
    assert broken_promises(page.read(TEXT), found) == []


def test_whatever_is_public_is_on_the_page(found):
    assert lacking(found, page.read(TEXT)) == [], "Run `make surface`."


def test_the_page_survives_being_read_and_rewritten():
    assert page.rewritten(TEXT, page.read(TEXT)) == TEXT


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a, c", "a, b, c"),
        ("go: --all", "go: --all, -a\nstop"),
        ("f(a, *, b=1)", "f(a, c=None, *, b=1, d=2, **more)"),
        ("f(a)", "f(a, *, b=1)\ng()"),
        ("f(a, b)", "f(a, b=1)"),
    ],
)
def test_an_addition_breaks_nothing_and_reaches_the_page(before, after):
    listed, found = page.read(section(before)), page.read(section(after))
    assert lacking(found, listed)
    assert broken_promises(listed, found) == []
    assert page.rewritten(section(before), extended(listed, found)) == section(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a, b", "a, c"),
        ("tasks=1", "tasks=2"),
        ("go: --all, -a", "go: --all"),
        ("go: --all\nstop", "go: --all"),
        ("f(a, b)", "f(b, a)"),
        ("f(a=1)", "f(a=2)"),
        ("f(a=1)", "f(b=2, a=1)"),
        ("f(a, b=1)", "f(a, *, b=1)"),
        ("f(a)", "f(a, *, b)"),
    ],
)
def test_a_break_is_reported_and_the_page_keeps_its_promise(before, after):
    listed, found = page.read(section(before)), page.read(section(after))
    assert broken_promises(listed, found)
    assert broken_promises(listed, extended(listed, found)) == []
