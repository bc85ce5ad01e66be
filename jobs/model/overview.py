"""Summaries of many jobs, for a look at all of them at once."""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from jobs.model.run import Run, Status

T = TypeVar("T")


class Result(NamedTuple):
    run_id: int
    status: Status
    due_at: datetime


class DueJob(NamedTuple):
    id: str
    name: str
    next_run_at: datetime


class BusySpan(NamedTuple):
    """The runs of one job that were due in the same minute and have the same status."""

    job_id: str
    minute: datetime
    status: Status
    last_run_id: int
    started_at: datetime | None
    finished_at: datetime | None


@dataclass(frozen=True)
class Past:
    runs_by_minute: dict[datetime, int]
    """The runs of all jobs in each minute, without those that were skipped or missed."""
    stretches: list[BusySpan]


@dataclass(frozen=True)
class Sample(Generic[T]):
    """The first few items of a list, and how many it has in all."""

    items: list[T]
    total: int


@dataclass(frozen=True)
class Overview:
    jobs: int
    failing: Sample[Run]
    """The last run of each job whose last run failed."""
    late: Sample[Run]
    """Runs that still wait, well after their due time."""
    unplanned: Sample[DueJob]
    """Jobs that have no run yet, well after their due time."""
    running: Sample[Run]
    coming: list[DueJob]
