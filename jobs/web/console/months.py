"""Lays out a year of a calendar as months, and says how much of each day is blacked out."""

from calendar import Calendar as Weeks
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal, NamedTuple

from babel import Locale
from babel.dates import format_skeleton

from jobs.i18n import current_language
from jobs.model.calendars import Blackouts

Share = Literal["open", "partly", "closed"]


class Month(NamedTuple):
    title: str
    weekdays: list[int]
    weeks: list[list[tuple[date, Share] | None]]
    """A day of another month is None."""


def months_of(blackouts: Blackouts, year: int, zone: tzinfo) -> list[Month]:
    weeks = Weeks(Locale.parse(current_language()).first_week_day)

    def month(number: int) -> Month:
        first = date(year, number, 1)
        # Each day is compared with each range, so those of other months are left out.
        since, until = first - timedelta(days=2), first + timedelta(days=33)
        near = [r for r in blackouts.ranges if r.start.date() < until and r.end.date() > since]
        few = blackouts.model_copy(update={"ranges": near})
        return Month(
            format_skeleton("yMMMM", datetime.combine(first, time()), locale=current_language()),
            list(weeks.iterweekdays()),
            [
                [(day, _share(few, day, zone)) if day.month == number else None for day in week]
                for week in weeks.monthdatescalendar(year, number)
            ],
        )

    return [month(number) for number in range(1, 13)]


def _share(blackouts: Blackouts, day: date, zone: tzinfo) -> Share:
    """Look at the day's start, and at each moment in it at which a blackout begins or ends."""
    clocks = {"00:00", *(end for each in blackouts.weekly for end in (each.start, each.end))}
    moments = [datetime.combine(day, time.fromisoformat(at), zone) for at in clocks - {"24:00"}]
    ends = (end for each in blackouts.ranges_near(day) for end in (each.start, each.end))
    local = (end.replace(tzinfo=end.tzinfo or zone).astimezone(zone) for end in ends)
    moments += [moment for moment in local if moment.date() == day]
    covered = set(map(blackouts.covers, moments))
    return "partly" if len(covered) > 1 else "closed" if True in covered else "open"
