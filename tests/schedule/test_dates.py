import pytest

from jobs.errors import BadValueError
from jobs.model.timing import Timing
from jobs.model.validation import validated
from jobs.schedule.dates import read_time


@pytest.mark.parametrize(
    "text",
    ["2027/01/31", "31 Jan 2027", "31.01.2027", "1/31/2027", "Sunday, January 31st, 2027"],
)
def test_a_bare_date_stands_for_its_whole_day(text):
    timing = validated(Timing, {"not_before": text, "not_after": text})
    assert timing.not_before.isoformat() == "2027-01-31T00:00:00"
    assert timing.not_after.isoformat() == "2027-01-31T23:59:59"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2027/01/02 9:30", "2027-01-02T09:30:00"),
        ("2027-1-2 0:00", "2027-01-02T00:00:00"),
        ("05.05.2027 1:00", "2027-05-05T01:00:00"),
        ("2 Jan 2027 9pm", "2027-01-02T21:00:00"),
        ("2027-01-02 09:30 UTC", "2027-01-02T09:30:00+00:00"),
        ("Sat, 02 Jan 2027 09:30:00 -0500", "2027-01-02T09:30:00-05:00"),
    ],
)
def test_reads_a_time_as_people_write_it(text, expected):
    moment, is_bare_date = read_time(text)
    assert (moment.isoformat(), is_bare_date) == (expected, False)


@pytest.mark.parametrize("text", ["01/02/2027", "1.2.2027 09:30"])
def test_names_both_dates_that_a_text_could_be(text):
    with pytest.raises(BadValueError, match="2027-01-02 or 2027-02-01"):
        read_time(text)


@pytest.mark.parametrize(
    "text",
    [
        *("31 Jan", "Jan 2027", "09:30", "31/01/27", "2027-13-01", "30.02.2027", "1800000000"),
        *("202701310930", "31 Jan 2027 9.30", "Mon 31 Jan 2027", "31 Jan 2027 09:30 CST"),
        *("31 Jan 2027 09:30 UTC+3", "31 Jan 2027 09:30 +99:00", "tomorrow", ""),
    ],
)
def test_guesses_no_part_of_a_time(text):
    with pytest.raises(BadValueError, match="is not a time"):
        read_time(text)
