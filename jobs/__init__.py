"""jobclock runs stored jobs on their schedules and accounts for every due time."""

__version__ = "0.1.0"
