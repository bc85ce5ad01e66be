"""Calendars from public holidays and from iCalendar texts."""

from datetime import UTC, date, datetime

import pytest

from jobs.errors import InvalidInputError
from jobs.formats.files import read_job_files
from jobs.formats.job_file import ReadOptions
from jobs.model.calendars import Blackouts
from jobs.model.validation import validated


def ics(*events):
    lines = [
        f"BEGIN:VEVENT\nUID:{n}\n{event.replace(' ', chr(10))}\nEND:VEVENT"
        for n, event in enumerate(events)
    ]
    return "\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", *lines, "END:VCALENDAR", ""]).replace(
        "\n", "\r\n"
    )


def closed(entries, *times):
    calendar = validated(Blackouts, entries)
    return [calendar.covers(datetime.fromisoformat(time).replace(tzinfo=UTC)) for time in times]


def test_holidays_and_days_of_every_year():
    bavaria = {"holidays": {"country": "de", "subdivision": "by"}, "yearly": ["12-24", "2-29"]}
    days = ["2027-01-06", "2031-04-11", "2040-12-24", "2028-02-29", "2027-01-07"]
    assert closed(bavaria, *days) == [True, True, True, True, False]
    assert closed({"holidays": "DE"}, *days[:2]) == [False, True]


def test_whole_days_times_repeats_and_exceptions():
    text = ics(
        "SUMMARY:Break DTSTART;VALUE=DATE:20261230 DTEND;VALUE=DATE:20270102",
        "SUMMARY:Day DTSTART;VALUE=DATE:20020126 RRULE:FREQ=YEARLY EXDATE;VALUE=DATE:20280126",
        "SUMMARY:Upkeep DTSTART;TZID=Europe/Berlin:20270105T230000 DURATION:PT2H RRULE:FREQ=WEEKLY",
        "SUMMARY:Off DTSTART;VALUE=DATE:20270301 STATUS:CANCELLED",
        "SUMMARY:Working-day DTSTART;VALUE=DATE:20270303",
    )
    entries = {"ics": "\ufeff" + text, "ics_exclude": "WORKING"}
    assert all(
        closed(
            entries,
            "2026-12-31",
            "2027-01-01",
            "2090-01-26",
            "2027-01-12T23:59",
            "2027-07-06T21:00",
        )
    )
    assert not any(
        closed(entries, "2027-01-02", "2028-01-26", "2027-07-06T23:00", "2027-03-01", "2027-03-03")
    )
    assert closed({"ics": text, "ics_include": "day"}, "2027-01-26", "2027-01-01") == [True, False]


@pytest.mark.parametrize(
    ("entries", "field", "words"),
    [
        ({"holidays": {"country": "XX"}}, "holidays.0.country", "“XX”"),
        ({"holidays": {"country": "DE", "subdivision": "ZZ"}}, "holidays.0.subdivision", "BY"),
        ({"holidays": {"country": "DE", "categories": "fun"}}, "holidays.0.categories", "public"),
        ({"yearly": ["24-12"]}, "yearly.0", "12-24"),
        ({"ics": "<html>Sign in</html>"}, "ics", "not an iCalendar"),
        ({"ics": ics()}, "ics", "No event"),
        ({"ics": ics("DTSTART:20270101")[:-30]}, "ics", "cannot be read"),
        ({"ics": ics("SUMMARY:Bad DTSTART:2027")}, "ics", "“Bad”"),
        ({"ics": ics("DTSTART;TZID=Mars/Base:20270101T090000")}, "ics", "Mars/Base"),
        ({"ics": ics("DTSTART:20270101T090000Z RRULE:FREQ=SECONDLY")}, "ics", "daily at most"),
        (
            {"ics": ics("DTSTART:20270101 RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30")},
            "ics",
            "no date",
        ),
        ({"ics": ics(*["DTSTART:19700101 RRULE:FREQ=DAILY"] * 30)}, "ics", "1,000,000 times"),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_cause(entries, field, words):
    with pytest.raises(InvalidInputError) as refusal:
        validated(Blackouts, entries)
    (problem,) = refusal.value.problems
    assert problem.field == field
    assert words in str(problem.message)


@pytest.mark.parametrize(
    ("entries", "warns"),
    [
        ({"ics": ics("DTSTART:20260101 RRULE:FREQ=YEARLY;COUNT=2")}, True),
        ({"ics": ics("DTSTART:20260101 RRULE:FREQ=YEARLY;COUNT=3")}, False),
        ({"ics": ics("DTSTART:20260101 RRULE:FREQ=YEARLY")}, False),
        ({"dates": ["2026-05-01", "2026-10-03", "2026-12-25"]}, True),
        ({"dates": ["2026-05-01", "2026-10-03", "2026-12-25"], "holidays": "DE"}, False),
        ({"dates": ["2026-12-25"]}, False),
    ],
)
def test_a_calendar_says_when_its_dates_run_out(entries, warns):
    warning = validated(Blackouts, entries).running_out("closed", datetime(2026, 12, 1, tzinfo=UTC))
    assert bool(warning) == warns


def test_spaces_at_the_ends_of_lines_change_nothing():
    text = ics("DTSTART:20270104").replace("\r", "").replace("\n", "  \n")
    assert validated(Blackouts, {"ics": text}).closes(date(2027, 1, 4))


def test_an_empty_file_is_not_taken_for_a_calendar_without_events(tmp_path):
    (tmp_path / "a.ics").touch()
    (tmp_path / "a.yaml").write_text("calendars: {closed: {ics: a.ics}}")
    with pytest.raises(InvalidInputError, match="is empty"):
        read_job_files([str(tmp_path / "a.yaml")], ReadOptions())
