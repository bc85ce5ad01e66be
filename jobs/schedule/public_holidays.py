"""Public holidays, from the package `holidays`. It is imported only when a calendar needs it."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache
from typing import Any

from jobs.errors import BadValueError
from jobs.messages import excerpt, message


@lru_cache(maxsize=1024)
def holidays_in(
    year: int, country: str, subdivision: str | None, categories: tuple[str, ...]
) -> frozenset[date]:
    rules = _rules_of(country)
    return frozenset(rules(years=year, subdiv=subdivision, categories=categories or None))


def known_country(text: str) -> str:
    import holidays

    return _one_of(text, holidays.list_supported_countries())


def known_subdivision(text: str, country: str) -> str:
    rules = _rules_of(country)
    return _one_of(
        text, [*rules.subdivisions, *rules.subdivisions_aliases], listed=rules.subdivisions
    )


def known_category(text: str, country: str) -> str:
    categories = _rules_of(country).supported_categories
    return _one_of(text, categories, listed=categories)


def _rules_of(country: str) -> Any:
    import holidays

    return type(holidays.country_holidays(known_country(country)))


def _one_of(text: str, known: Iterable[str], *, listed: Sequence[str] | None = None) -> str:
    by_folded = {each.casefold(): each for each in known}
    if text.casefold() in by_folded:
        return by_folded[text.casefold()]
    if listed is None:
        raise BadValueError(
            message(
                "unknown_country",
                "No holidays are known for “{name}”. Give a country's ISO code, such as DE or US.",
                name=excerpt(text),
            )
        )
    raise BadValueError(
        message(
            "unknown_in_country",
            "This country has no “{name}”. It has: {known}",
            name=excerpt(text),
            known=", ".join(listed) or "-",
        )
    )
