"""The inputs of a calendar's form."""

from datetime import date, timedelta
from typing import Any

from jobs.web.console.forms.form import Texts
from jobs.web.console.forms.inputs import Items, Line, Pairs, Text, as_items, in_rows
from jobs.web.console.forms.layout import Fields, Layout

_MIDNIGHT, _END_OF_DAY = "00:00", "24:00"


class _Dates(Line):
    def show(self, value: Any) -> Pairs:
        return in_rows(self.name, ([("date", str(each))] for each in as_items(value)))

    def read(self, texts: Texts) -> object:
        return [row.text("date") for row in texts.rows(self.name)] or None


class _Ranges(Line):
    """Each end has a date, a time that may be left out, and any seconds and offset, hidden."""

    def show(self, value: Any) -> Pairs:
        rows = ([*_end(each, "start"), *_end(each, "end")] for each in as_items(value))
        return in_rows(self.name, rows)

    def read(self, texts: Texts) -> object:
        rows = [row for row in texts.rows(self.name) if row.filled("start", "end")]
        return [{end: _moment(row, end) for end in ("start", "end")} for row in rows] or None


class _Windows(Line):
    """A time that is left empty is the start or the end of the day."""

    def show(self, value: Any) -> Pairs:
        return in_rows(self.name, map(_window, as_items(value)))

    def read(self, texts: Texts) -> object:
        windows = [
            {
                "days": row.getlist("days"),
                "start": row.text("start") or _MIDNIGHT,
                "end": row.text("end") or _END_OF_DAY,
            }
            for row in texts.rows(self.name)
        ]
        return windows or None


class _Holidays(Line):
    """Categories have no input, and are kept."""

    def show(self, value: Any) -> Pairs:
        rows = (
            [
                ("country", each["country"]),
                ("subdivision", each["subdivision"] or ""),
                ("categories", " ".join(each["categories"])),
            ]
            for each in as_items(value)
        )
        return in_rows(self.name, rows)

    def read(self, texts: Texts) -> object:
        places = [
            {
                "country": row.text("country").strip(),
                "subdivision": row.text("subdivision").strip() or None,
                "categories": row.text("categories").split(),
            }
            for row in texts.rows(self.name)
        ]
        return places or None


def _window(window: dict[str, Any]) -> Pairs:
    return [
        *(("days", day) for day in window["days"]),
        ("start", window["start"].replace(_MIDNIGHT, "")),
        ("end", window["end"].replace(_END_OF_DAY, "")),
    ]


def _end(span: dict[str, str], end: str) -> Pairs:
    day, time, rest = span[end][:10], span[end][11:16], span[end][16:].removeprefix(":00")
    return [(end, day), (f"{end}_time", time), (f"{end}_rest", rest)]


def _moment(row: Texts, end: str) -> str:
    """Write the moment as `fields_to_edit` does, so that a range which was not edited is equal."""
    day, time, rest = row.text(end), row.text(f"{end}_time"), row.text(f"{end}_rest")
    return f"{day}T{time}{rest if rest.startswith(':') else f':00{rest}'}" if time else day


def fields_to_edit(stored: Fields) -> Fields:
    """A range of whole days is stored as ending at midnight, but is typed with its last day."""

    def typed(moment: str, end: str) -> str:
        day, _, time = moment.partition("T")
        if time != f"{_MIDNIGHT}:00":
            return moment
        return str(date.fromisoformat(day) - timedelta(days=end == "end"))

    ranges = [
        {end: typed(moment, end) for end, moment in each.items()}
        for each in as_items(stored.get("ranges"))
    ]
    return {name: value for name, value in (stored | {"ranges": ranges}).items() if value}


INPUTS = Layout(
    Text("description"),
    _Dates("dates"),
    _Ranges("ranges"),
    _Windows("weekly"),
    Items("yearly", separator=", "),
    _Holidays("holidays"),
    Text("ics"),
    *map(Items, ("ics_include", "ics_exclude")),
)
