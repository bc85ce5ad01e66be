"""Translates texts and formats values in the language of the person who reads them."""

from jobclock.catalogs import (
    CATALOG_PATH,
    ENGLISH,
    best_language,
    languages,
    read_catalog,
    translations,
)
from jobs.i18n.language import (
    _,
    accepted_language,
    current_language,
    gettext,
    ngettext,
    pgettext,
    reading_in,
)
from jobs.i18n.values import format_distance, format_duration, format_moment, format_number

__all__ = [
    "CATALOG_PATH",
    "ENGLISH",
    "_",
    "accepted_language",
    "best_language",
    "current_language",
    "format_distance",
    "format_duration",
    "format_moment",
    "format_number",
    "gettext",
    "languages",
    "ngettext",
    "pgettext",
    "read_catalog",
    "reading_in",
    "translations",
]
