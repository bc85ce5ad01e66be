from datetime import datetime
from itertools import islice

import pytest

from jobs.model.calendars import Blackouts
from jobs.rules.blackouts import JobBlackouts
from jobs.schedule.triggers import Schedule


@pytest.mark.parametrize("night", ["2027-03-27T21:00Z", "2027-10-30T21:00Z"])
@pytest.mark.parametrize(
    "calendar",
    [
        {"weekly": [{"from": "22:00", "to": "02:30"}]},
        {"weekly": [{"from": "02:30", "to": "04:00"}]},
        {"weekly": [{"days": "sun"}], "dates": ["2027-03-29", "2027-11-01"]},
        {"ranges": [{"from": "2027-03-01", "to": "2027-03-28T02:30"}]},
        {"ranges": [{"from": "2027-10-01", "to": "2027-10-31T02:30+01:00"}]},
    ],
)
def test_stepping_over_blackouts_finds_what_trying_each_time_would(night, calendar):
    schedule = Schedule("Europe/Berlin", cron=("*/20 * * * *",))
    blackouts = JobBlackouts(schedule, ["c"], {"c": Blackouts.model_validate(calendar)})
    times = list(islice(schedule.times_after(datetime.fromisoformat(night)), 200))
    for place, time in enumerate(times[:20]):
        expected = next(each for each in times[place:] if not blackouts.calendar_at(each))
        assert blackouts.first_open_time(time) == expected
