"""Finds and reads the catalogs of messages."""

import io
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.support import Translations

ENGLISH = "en"
CATALOG_PATH = "LC_MESSAGES/jobclock.po"
# The folder is inside this package in a wheel, and beside it in a checkout.
_PACKAGE = Path(__file__).resolve().parent
FOLDER = _PACKAGE / "locales" if (_PACKAGE / "locales").is_dir() else _PACKAGE.parent / "locales"


@cache
def languages() -> tuple[str, ...]:
    catalogs = FOLDER.glob(f"*/{CATALOG_PATH}")
    return tuple(sorted(path.parent.parent.name for path in catalogs))


def read_catalog(language: str) -> Catalog:
    with (FOLDER / language / CATALOG_PATH).open("rb") as file:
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


@cache
def language_of(setting: str) -> str:
    """Return the language for a locale's setting, such as `de_AT.UTF-8:en`."""
    return best_language(setting.split(":"))
