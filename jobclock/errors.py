"""What this package raises. Each error has a stable code, and a text in the user's language."""

import os
from typing import NamedTuple


class Text(NamedTuple):
    code: str
    words: str

    def at(self, place: str) -> "Text":
        return Text(self.code, f"{place}: {self.words}")


class JobclockError(Exception):
    def __init__(self, text: Text) -> None:
        super().__init__(text)
        self.code = text.code

    def __str__(self) -> str:
        return str(self.args[0].words)


class InvalidJobError(JobclockError, TypeError, ValueError):
    """A job's definition is wrong, or its trigger cannot be kept."""


class InvalidCallError(JobclockError, TypeError, ValueError):
    """A call's arguments, key or time are wrong. Nothing was scheduled."""


class UnavailableError(JobclockError, ConnectionError):
    """The service or its database cannot be reached just now."""


def locale_setting() -> str:
    variables = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    return next(filter(None, variables), "en")


def message(code: str, text: str, /, **params: object) -> Text:
    """Call this only once something is wrong, since it may have to read a catalog."""
    from jobclock.catalogs import language_of, translations

    translated = translations(language_of(locale_setting())).pgettext(code, text)
    return Text(code, str(translated).format(**params))
