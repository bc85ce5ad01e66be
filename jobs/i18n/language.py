"""Chooses the current language and time zone, and looks texts up in the catalogs."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import tzinfo
from functools import cache

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.support import Translations

from jobs.resources import resource_folder

ENGLISH = "en"
CATALOG_PATH = "LC_MESSAGES/jobclock.po"

_language: ContextVar[str | None] = ContextVar("language", default=None)
_zone: ContextVar[tzinfo | None] = ContextVar("zone", default=None)


@cache
def languages() -> tuple[str, ...]:
    catalogs = resource_folder("locales").glob(f"*/{CATALOG_PATH}")
    return tuple(sorted(path.parent.parent.name for path in catalogs))


def read_catalog(language: str) -> Catalog:
    with (resource_folder("locales") / language / CATALOG_PATH).open("rb") as file:
        return read_po(file, locale=language)


@cache
def translations(language: str) -> Translations:
    if language == ENGLISH:
        return Translations()
    compiled = io.BytesIO()
    write_mo(compiled, read_catalog(language))
    compiled.seek(0)
    return Translations(compiled)


def best_language(wanted: Iterable[str]) -> str:
    """Return the first wanted language (`de-AT`, `ja_JP.UTF-8`) with a catalog, else English."""
    for tag in wanted:
        name = tag.partition(".")[0].partition("@")[0].replace("-", "_")
        with suppress(ValueError, UnknownLocaleError):
            locale = Locale.parse(name)
            ours = [own for own in languages() if own.partition("_")[0] == locale.language]
            # The script decides between variants: zh_HK gets zh_TW, not zh_CN.
            same_script = [own for own in ours if Locale.parse(own).script == locale.script]
            if ours:
                return (same_script or ours)[0]
    return ENGLISH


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
    variables = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    return _locale_language(next(filter(None, variables), ENGLISH))


@cache
def _locale_language(setting: str) -> str:
    return best_language(setting.split(":"))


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
