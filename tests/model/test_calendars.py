from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from jobs.errors import InvalidInputError
from jobs.model.calendars import Blackouts
from jobs.model.validation import validated

NIGHT = {"weekly": [{"days": "Sunday", "from": "22:00", "to": "6:00"}]}
FIRST_PASS = {"ranges": [{"start": "2027-10-31T02:00+02:00", "end": "2027-10-31T03:00+02:00"}]}


@pytest.mark.parametrize(
    ("calendar", "inside", "outside"),
    [
        ({"dates": "2027-12-25"}, "2027-12-24T23:00Z", "2027-12-25T23:00Z"),
        (
            {"ranges": [{"from": "2027-01-04", "to": "2027-01-05"}]},
            "2027-01-05T23:59:59.5+01:00",
            "2027-01-06T00:00+01:00",
        ),
        (
            {"ranges": [{"start": "2027-01-04 09:00", "end": "2027-01-04 10:00"}]},
            "2027-01-04T09:00+01:00",
            "2027-01-04T10:00+01:00",
        ),
        (NIGHT, "2027-01-17T22:00+01:00", "2027-01-17T05:00+01:00"),
        (NIGHT, "2027-01-18T05:59+01:00", "2027-01-18T06:00+01:00"),
        ({"weekly": [{"days": ["SAT"]}]}, "2027-01-16T23:59:59+01:00", "2027-01-17T00:00+01:00"),
        (FIRST_PASS, "2027-10-31T02:30+02:00", "2027-10-31T02:30+01:00"),
    ],
)
def test_a_calendar_is_read_in_the_jobs_zone(calendar, inside, outside):
    stored = Blackouts(**validated(Blackouts, calendar).to_data())
    berlin = ZoneInfo("Europe/Berlin")
    times = (datetime.fromisoformat(text).astimezone(berlin) for text in (inside, outside))
    assert [stored.covers(time) for time in times] == [True, False]


@pytest.mark.parametrize(
    ("calendar", "field", "code"),
    [
        ({"dates": ["05.12.2027"]}, "dates.0", "bad_date"),
        ({"dates": ["2027-12-25 10:00"]}, "dates.0", "bad_date"),
        ({"ranges": [{"from": "2027-02-01", "to": "2027-01-01"}]}, "ranges.0.end", "empty_span"),
        ({"weekly": [{"start": "25:00"}]}, "weekly.0.start", "bad_time_of_day"),
        ({"weekly": [{"start": "9:00", "end": "09:00"}]}, "weekly.0.end", "empty_span"),
        ({"weekly": [{"days": ["someday"]}]}, "weekly.0.days.0", "not_a_choice"),
        ({"weekly": [{"days": []}]}, "weekly.0.days", "empty"),
    ],
)
def test_a_bad_entry_is_named(calendar, field, code):
    with pytest.raises(InvalidInputError) as refusal:
        validated(Blackouts, calendar)
    assert [(each.field, each.message.code) for each in refusal.value.problems] == [(field, code)]
