"""Serves like `jobclock serve`, but on a clock that is ahead by the seconds in the file `clock`."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from jobs.app import Application
from jobs.settings import Settings


def clock():
    return datetime.now(UTC) + timedelta(seconds=float(Path("clock").read_text()))


if __name__ == "__main__":
    Application(Settings.load(), clock=clock).run()
