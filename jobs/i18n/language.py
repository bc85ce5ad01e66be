"""Chooses the current language and time zone, and looks texts up in the catalogs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import tzinfo

from jobclock.catalogs import best_language, language_of, translations
from jobclock.errors import locale_setting

_language: ContextVar[str | None] = ContextVar("language", default=None)
_zone: ContextVar[tzinfo | None] = ContextVar("zone", default=None)


def accepted_language(header: str) -> str:
    """Return the best language for an Accept-Language header."""
    weights: dict[str, float] = {}
    for part in header.split(",")[:20]:
        tag, _, weight = part.replace(" ", "").partition(";q=")
        with suppress(ValueError):
            weights.setdefault(tag, float(weight or 1))
    accepted = (tag for tag, weight in weights.items() if weight > 0)
    return best_language(sorted(accepted, key=lambda tag: -weights[tag]))


def current_language() -> str:
    """Return the language that `reading_in` set, or else that of the process's locale."""
    if chosen := _language.get():
        return chosen
    return language_of(locale_setting())


def current_zone() -> tzinfo | None:
    return _zone.get()


@contextmanager
def reading_in(language: str, zone: tzinfo | None = None) -> Iterator[None]:
    """Use this language and zone inside the block. Without a zone, each time keeps its own."""
    language_token, zone_token = _language.set(language), _zone.set(zone)
    try:
        yield
    finally:
        _language.reset(language_token)
        _zone.reset(zone_token)


def gettext(text: str) -> str:
    return translations(current_language()).gettext(text)


def pgettext(context: str, text: str) -> str:
    """Translate a word whose translation depends on the context."""
    return str(translations(current_language()).pgettext(context, text))


def ngettext(one: str, other: str, count: int) -> str:
    return translations(current_language()).ngettext(one, other, count)


_ = gettext
