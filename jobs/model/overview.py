"""Summaries of many jobs, for a look at all of them at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from jobs.model.forecast import Forecast
from jobs.model.run import Run, Status

T = TypeVar("T")
U = TypeVar("U")


class Result(NamedTuple):
    run_id: int
    status: Status
    due_at: datetime


class DueJob(NamedTuple):
    id: str
    name: str
    next_run_at: datetime


class BusySpan(NamedTuple):
    """The attempts of one job, or its records of not running, that began at about the same time."""

    job_id: str
    status: Status
    last_run_id: int
    start: datetime
    end: datetime


@dataclass(frozen=True)
class Past:
    runs_by_minute: dict[datetime, int]
    """The runs of all jobs in each minute, without those that were skipped or missed."""
    stretches: list[BusySpan]


@dataclass(frozen=True)
class Future:
    of_all: Forecast
    """The runs of all jobs in each minute. It lists no items."""
    by_job: dict[str, Forecast]
    """The minutes in which each job will start, and its first start as the only item."""
    crowds: dict[datetime, Forecast]
    """The few minutes with the most runs, fullest first, each with some of its jobs as items."""


@dataclass(frozen=True)
class Sample(Generic[T]):
    """The first few items of a list, and how many it has in all."""

    items: list[T]
    total: int

    @classmethod
    def of(cls, items: Sequence[T], limit: int) -> "Sample[T]":
        return cls(list(items[:limit]), len(items))

    def map(self, convert: Callable[[T], U]) -> "Sample[U]":
        return Sample([convert(item) for item in self.items], self.total)

    def followed_by(self, other: "Sample[T]", limit: int) -> "Sample[T]":
        return Sample([*self.items, *other.items][:limit], self.total + other.total)


@dataclass(frozen=True)
class Overview:
    running: Sample[Run]
    coming: list[DueJob]
