"""Reads a list's search, filters and dates from the address, and pages the short lists."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, Protocol, TypeVar

from jobs.errors import BadValueError
from jobs.model.access import OfTeam
from jobs.model.base import Page
from jobs.model.fields import is_bare_date, parse_moment
from jobs.model.timing import in_zone
from jobs.model.validation import Model, validated
from jobs.web.console.request import ConsoleRequest

PAGE_SIZE = 50


class _Named(Protocol):
    @property
    def name(self) -> str: ...


Named = TypeVar("Named", bound=_Named)
Owned = TypeVar("Owned", bound=OfTeam)


def list_query(request: ConsoleRequest, model: type[Model], **fixed: object) -> Model:
    """An empty input is no filter. A date means that whole day, in the reader's zone."""
    given: dict[str, object] = {
        name: text for name in model.model_fields if (text := request.asked(name))
    }
    for name, days_later in (("since", 0), ("until", 1)):
        with suppress(BadValueError):
            if name in given and is_bare_date(given[name]):
                day = parse_moment(given[name]) + timedelta(days=days_later)
                given[name] = in_zone(day, request.zone)
    return validated(model, {"limit": PAGE_SIZE, **given, **fixed})


def times_asked(request: ConsoleRequest, *names: str) -> dict[str, str]:
    """Read times from the address. They are in the reader's zone, like all that is shown."""
    times = {name: text for name in names if (text := request.asked(name))}
    for name, text in times.items():
        with suppress(BadValueError):  # The model says what is wrong, beside the input.
            times[name] = in_zone(parse_moment(text), request.zone).isoformat()
    return times


def page_by_name(request: ConsoleRequest, items: Sequence[_Named]) -> Page[Any]:
    """Search and page a list that is short enough to be read whole. A cursor is a position."""
    words = request.asked("q").casefold().split()
    found = [each for each in items if all(word in each.name.casefold() for word in words)]
    cursor = request.asked("cursor")[:9]
    last_page = max(len(found) - 1, 0) // PAGE_SIZE * PAGE_SIZE
    start = min(int(cursor) if cursor.isdecimal() else 0, last_page)
    return Page(
        items=found[start : start + PAGE_SIZE],
        next_cursor=str(start + PAGE_SIZE) if start + PAGE_SIZE < len(found) else None,
        previous_cursor=str(max(start - PAGE_SIZE, 0)) if start else None,
    )


def named(items: Sequence[Named], name: str) -> Named | None:
    return next((each for each in items if each.name == name), None)


def under_full_names(items: Sequence[Owned]) -> list[Owned]:
    """Two teams may use one name, and a page finds its rows by name."""
    return [each.model_copy(update={"name": each.full_name}) for each in items]
