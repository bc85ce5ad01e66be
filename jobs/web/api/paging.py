"""The page that a request asks for, and paging for lists that are short enough to read whole."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Annotated, TypeVar

from fastapi import Query

from jobs.model.base import Page
from jobs.model.queries import PageQuery

T = TypeVar("T")
WantedPage = Annotated[PageQuery, Query()]


def page_of(
    items: Sequence[T], query: PageQuery, key: Callable[[T], str] = attrgetter("name")
) -> Page[T]:
    """Return one page of the items. The cursor is the key of the page's last item."""
    rest = sorted((item for item in items if key(item) > (query.cursor or "")), key=key)
    shown = rest[: query.limit]
    return Page(items=shown, next_cursor=key(shown[-1]) if len(rest) > query.limit else None)
