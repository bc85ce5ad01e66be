"""Things we tell people, kept as a code and parameters and put into words when read.

A message is written where it arises:

    message("job_not_found", "There is no job “{name}”.", name=name)

Its code is the gettext context, so the catalogs also serve as the register of codes: a message
loaded from the database finds its English text there.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import MAXYEAR, MINYEAR, datetime, timedelta
from functools import cache
from typing import Any, Self, TypeAlias

from jobs import i18n

Param: TypeAlias = "str | int | datetime | timedelta | Message"

# Other numbers are ids, lines, ports or exit codes, which take no thousands separator.
_QUANTITIES = frozenset({"count", "limit"})
_EXCERPT_LENGTH = 80


@dataclass(frozen=True)
class Message:
    code: str
    params: Mapping[str, Param] = field(default_factory=dict)
    english: tuple[str, ...] = field(default=(), compare=False, repr=False)

    def __str__(self) -> str:
        """Return the message in the current reader's language."""
        words = {name: _in_words(name, value) for name, value in self.params.items()}
        catalog = i18n.translations(i18n.current_language())
        match self.english or _english_by_code().get(self.code), self.params.get("count"):
            case (one, other), int(count):
                template = str(catalog.npgettext(self.code, one, other, count))
            case (text, *_), _:
                template = str(catalog.pgettext(self.code, text))
            case _:  # Another release stored a code that this one does not know.
                return " ".join([self.code, *(f"{name}={word}" for name, word in words.items())])
        return template.format_map(defaultdict(lambda: "?", words))

    def to_data(self) -> dict[str, Any]:
        params = {name: _param_to_data(value) for name, value in self.params.items()}
        return {"code": self.code, "params": params}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Rebuild a message from what `to_data` gave, or raise ValueError."""
        try:
            params = data.get("params", {}).items()
            return cls(str(data["code"]), {name: _param_from_data(value) for name, value in params})
        except (AttributeError, KeyError, TypeError, OverflowError) as error:
            raise ValueError(data) from error


def message(code: str, text: str, /, **params: Param) -> Message:
    return Message(code, params, (text,))


def plural(code: str, one: str, other: str, /, *, count: int, **params: Param) -> Message:
    return Message(code, {"count": count, **params}, (one, other))


def verbatim(text: str, *, code: str = "verbatim") -> Message:
    """Wrap text that we must not translate: a person's own, or text translated already."""
    return Message(code, {"text": text}, ("{text}",))


def joined(first: Message, second: Message) -> Message:
    return message("two_sentences", "{first} {second}", first=first, second=second)


def excerpt(value: object) -> str:
    """Return a user's value, made short and printable enough to quote in a message."""
    text = str(value)
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:_EXCERPT_LENGTH])
    return shown + "…" if len(text) > _EXCERPT_LENGTH else shown


@cache
def _english_by_code() -> dict[str, tuple[str, ...]]:
    register = {
        entry.context: (entry.id,) if isinstance(entry.id, str) else tuple(entry.id)
        for entry in i18n.read_catalog(i18n.ENGLISH)
        if entry.context
    }
    return {"verbatim": ("{text}",), **register}


def _in_words(name: str, value: Param) -> str:
    match value:
        case datetime():
            return i18n.format_moment(value)
        case timedelta():
            return i18n.format_duration(value)
        case int() if name in _QUANTITIES:
            return i18n.format_number(value)
        case _:
            return str(value)


def _param_to_data(value: Param) -> Any:
    match value:
        case datetime():
            return {"time": value.isoformat()}
        case timedelta():
            return {"seconds": value.total_seconds()}
        case Message():
            return value.to_data()
        case _:
            return value


def _param_from_data(data: Any) -> Param:
    match data:
        case {"time": time}:
            moment = datetime.fromisoformat(time)
            # At the very ends of the calendar, a time cannot be shown in every zone.
            return moment if MINYEAR < moment.year < MAXYEAR else str(time)
        case {"seconds": seconds}:
            return timedelta(seconds=seconds)
        case {"code": _}:
            return Message.from_data(data)
        case int():
            return data
        case _:
            return str(data)
