"""The page that a request asks for, and paging for lists that are short enough to read whole."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Annotated, TypeVar

from fastapi import Query

from jobs.model.base import Page
from jobs.model.queries import PageQuery, TeamQuery

T = TypeVar("T")
PageOfTeam = Annotated[TeamQuery, Query()]
WantedPage = Annotated[PageQuery, Query()]
_BACK = "back:"


def page_of(
    items: Sequence[T], query: PageQuery, key: Callable[[T], str] = attrgetter("name")
) -> Page[T]:
    """Return one page of the items. A cursor has the key of a page's last item."""
    ordered, cursor = sorted(items, key=key), query.cursor or ""
    border = bisect_right(ordered, cursor.removeprefix(_BACK), key=key)
    if cursor.startswith(_BACK) and border:
        start, end = max(border - query.limit, 0), border
    else:
        start, end = border, border + query.limit
    return Page(
        items=ordered[start:end],
        next_cursor=key(ordered[end - 1]) if end < len(ordered) else None,
        previous_cursor=_BACK + key(ordered[start - 1]) if start else None,
    )
