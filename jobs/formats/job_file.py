"""What the reader of a format is given, what it makes, and what that becomes once checked."""

import os
import socket
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import PurePath
from typing import Any, Self

from jobs.errors import BadValueError, Problem
from jobs.formats.format import Format
from jobs.messages import message
from jobs.model import limits
from jobs.model.job_set import JobSet, PoolEntry
from jobs.schedule.zones import local_zone_name

STDIN = "stdin"

Locator = Callable[[Problem], Problem]
"""Adds its place to a problem that has a field such as `jobs.3.pool`."""


@dataclass(frozen=True)
class ReadOptions:
    format: Format | None = None
    """The default follows from each file's name, place and content."""
    user: str | None = None
    """The owner of a user crontab."""
    timezone: str | None = None
    """The zone of jobs that name none. The default is this machine's."""
    host: str = field(default_factory=socket.gethostname)
    """The `target` of a crontab's jobs."""
    service_is_root: bool = field(default_factory=lambda: os.geteuid() == 0)
    """Whether a job with no `user` would run as root."""
    fess_url: str | None = None
    """The Fess in which to start those jobs of a backup that can run only there."""
    now: datetime | None = None
    """The time at which schedules are judged for warnings. The default is the present."""

    def zone_name(self) -> str:
        return self.timezone or local_zone_name()

    def moment(self) -> datetime:
        return self.now or datetime.now(UTC)


@dataclass(frozen=True)
class Document:
    """The text of one file, with \\n as its only line end."""

    text: str
    path: PurePath | None
    """None for text that was piped in."""


@dataclass(frozen=True)
class Draft:
    """What a reader made of a document: the data of a `JobSet`, not validated yet."""

    data: dict[str, Any]
    locate: Locator
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class JobFile:
    """The valid jobs of one file, or of all the files of one folder."""

    source: str
    """A name that stays the same from one reading to the next, for pruning."""
    job_set: JobSet
    warnings: list[Problem]
    locate: Locator = field(repr=False)

    def to_data(self) -> dict[str, Any]:
        """The fields that were given, as JSON data."""
        left_out = set() if self.job_set.pools else {"pools"}
        return self.job_set.model_dump(mode="json", exclude_unset=True, exclude=left_out)

    @classmethod
    def joining(cls, files: Sequence["JobFile"], *, source: str) -> Self:
        """Files that were read together, and so are known to agree, as one."""
        starts = [0, *accumulate(len(file.job_set.jobs) for file in files)]

        def locate(problem: Problem) -> Problem:
            match problem.field.split("."):
                case ["jobs", index, *rest] if index.isdecimal() and int(index) < starts[-1]:
                    nth = bisect_right(starts, int(index)) - 1
                    own_field = ".".join(["jobs", str(int(index) - starts[nth]), *rest])
                    return files[nth].locate(replace(problem, field=own_field))
                case ["pools", pool, *_]:
                    for file in files:
                        if pool in file.job_set.pools:
                            return file.locate(problem)
            return replace(problem, file=source)

        job_set = JobSet.model_construct(
            jobs=[job for file in files for job in file.job_set.jobs],
            pools=_pools_of(files),
        )
        return cls(source, job_set, [each for file in files for each in file.warnings], locate)


def apply_request(files: Sequence[JobFile]) -> dict[str, Any]:
    """The data of an ApplyRequest for all the files, in the order of `JobFile.joining`."""
    read = [(file.source, file.to_data()) for file in files]
    return {
        "jobs": [{"source": source, **job} for source, data in read for job in data["jobs"]],
        "pools": {
            name: pool.model_dump(exclude_unset=True) for name, pool in _pools_of(files).items()
        },
    }


def _pools_of(files: Sequence[JobFile]) -> dict[str, PoolEntry]:
    """A limit that one file insists on outranks another's `if_missing`."""
    entries = [entry for file in files for entry in file.job_set.pools.items()]
    return dict(sorted(entries, key=lambda entry: not entry[1].if_missing))


def locator_by_job(lines: Sequence[int]) -> Locator:
    """For a format that has each job on a line of its own."""

    def locate(problem: Problem) -> Problem:
        match problem.field.split("."):
            case ["jobs", index, *_] if index.isdecimal() and int(index) < len(lines):
                return replace(problem, line=lines[int(index)])
        return problem

    return locate


def check_expanded_size(size: int) -> None:
    """A small file can stand for a huge one, since many jobs may share one long value."""
    if size > limits.FILE_BYTES:
        raise BadValueError(
            message(
                "file_expands_too_far",
                "With shared values written out for each job, this would exceed {limit} bytes.",
                limit=limits.FILE_BYTES,
            )
        )


def check_job_count(count: int) -> None:
    if count > limits.JOBS_PER_APPLY:
        raise BadValueError(
            message("too_many", "This can have {limit} items at most.", limit=limits.JOBS_PER_APPLY)
        )
