"""`systemd-analyze calendar` says at which times an OnCalendar expression fires."""

import os
import random
import re
import shutil
import subprocess
from datetime import datetime
from itertools import islice

import pytest

from jobs.errors import BadValueError
from jobs.formats.files import read_job_text
from jobs.formats.job_file import ReadOptions
from jobs.schedule.on_calendar import parse_on_calendar

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="no systemd-analyze")

TIMES = 12
DAYS = ["Mon", "tue", "Wednesday", "Thu", "FRI", "Sat", "sunday"]
WRITTEN = [
    *["minutely", "hourly", "daily", "weekly", "monthly", "quarterly", "semiannually", "yearly"],
    *["daily Asia/Tokyo", "06:00 UTC", "*:0/5", "00/03:00", "*:09,39", "Mon..Fri", "Mon-Wed, 9:00"],
    *[
        "*-02~03",
        "Mon *-05~07/1",
        "*-*~1..3",
        "*~01 18:00",
        "28-02-29",
        "2027,2031-1-1",
        "2027/3-6-1",
    ],
    *["*:*:10.5/20.25", "Fri *-*-13", "@1900000000", "2020-01-01", "*-02-30", "*-*-* 02:30"],
]


def term(chance, low, high):
    start = chance.randint(low, high - 1)
    stop = chance.randint(start + 1, high)
    step = chance.randint(1, stop - start)
    return chance.choice(
        [f"{start:02}", f"{start}..{stop}", f"{start}..{stop}/{step}", f"{start}/{step}"]
    )


def field(chance, low, high):
    terms = (term(chance, low, high) for _ in range(chance.choice([1, 1, 2, 3])))
    return "*" if chance.random() < 0.35 else ",".join(terms)


def expression(chance):
    first, last = sorted(chance.sample(range(7), 2))
    weekdays = chance.choice(
        ["", "", DAYS[first], f"{DAYS[first]}..{DAYS[last]}", f"{DAYS[last]},{DAYS[first]}"]
    )
    day = chance.choice(
        [f"-{field(chance, 1, 31)}"] * 3
        + [f"~{chance.randint(1, 25)}", f"~{chance.randint(3, 9)}/2"]
    )
    year = chance.choice(["", "*-", "*-", f"{field(chance, 2026, 2034)}-"])
    date = chance.choice(["", f"{year}{field(chance, 1, 12)}{day}"])
    second = chance.choice(["", ":00", f":{field(chance, 0, 59)}"])
    time = f"{field(chance, 0, 23)}:{field(chance, 0, 59)}{second}"
    zone = chance.choice(["", "", "", "UTC", "Asia/Tokyo"])
    return " ".join(filter(None, [weekdays, date, time, zone]))


def theirs(text, after, zone):
    command = [
        "systemd-analyze",
        "calendar",
        f"--iterations={TIMES}",
        f"--base-time=@{after.timestamp():.0f}",
        text,
    ]
    printed = subprocess.check_output(
        command, env=os.environ | {"TZ": zone, "LC_ALL": "C"}, text=True
    )
    found = re.findall(r"(?:elapse|#\d+|in UTC\)): \w+ (\S+ \S+) UTC", printed)
    return [datetime.fromisoformat(f"{each}Z") for each in found]


def ours(text, after, zone):
    """It goes through the reader, so the cron that it may write is compared too."""
    unit = f"[Timer]\nOnCalendar={text}\n[Service]\nExecStart=/bin/true"
    file = read_job_text(unit, name="a.timer", options=ReadOptions(timezone=zone, now=after))
    times = file.job_set.jobs[0].schedule(anchor=None).times_after(after)
    return [time.replace(microsecond=0) for time in islice(times, TIMES)]


@needs_systemd
@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
def test_expressions_fire_when_systemd_says(zone):
    chance = random.Random(1)
    # The last two are just before the clock changes in Berlin.
    starts = ["2027-01-13T10:00:30Z", "2027-03-28T00:40:00Z", "2027-10-31T00:40:00Z"]
    for text in [
        *WRITTEN,
        *(expression(chance) for _ in range(120)),
    ]:
        after = datetime.fromisoformat(chance.choice(starts))
        assert ours(text, after, zone) == theirs(text, after, zone), (text, after)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "*/5",
        "*:*/5",
        "24:00",
        "*-13-01",
        "Fri..Mon",
        "Moon",
        "*-*~29",
        "5..3:00",
        "1:2:3:4",
        "0/0:00",
        "9 30",
    ],
)
def test_what_systemd_refuses_is_refused(text):
    with pytest.raises(BadValueError):
        parse_on_calendar(text)
