"""The checked jobs of a file, and the options with which files are read."""

import os
import socket
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import accumulate
from typing import Any, Self

from jobs.errors import Problem
from jobs.formats.format import Format
from jobs.formats.parsed_file import Locator
from jobs.model.job_set import JobSet, PoolEntry
from jobs.model.resources import SECTIONS, Section
from jobs.schedule.zones import local_zone_name

STDIN = "stdin"


@dataclass(frozen=True)
class ReadOptions:
    format: Format | None = None
    """The files' format. By default it is detected from each file's name, place and content."""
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
    recursive: bool = False
    """Whether to read the job files in a folder's subfolders too."""
    for_pruning: bool = False
    """Whether jobs that are not read will be removed, so that no job file may be passed over."""
    environment: str | None = None
    """The section of `environments` to lay over each file that has it."""
    reads_named_files: bool = False
    """Whether a file may lead to others, such as a timer to its service. A pasted text may not."""
    piped: bytes | None = None
    """Standard input, if it has been read already."""
    now: datetime | None = None
    """The time at which schedules are judged for warnings. The default is the present."""

    def zone_name(self) -> str:
        return self.timezone or local_zone_name()

    def moment(self) -> datetime:
        return self.now or datetime.now(UTC)


@dataclass(frozen=True)
class JobFile:
    """The valid jobs of one file, or of all the files of one folder."""

    source: str
    """A name that stays the same from one reading to the next, for pruning."""
    job_set: JobSet
    warnings: list[Problem]
    locate: Locator = field(repr=False)
    environments: frozenset[str] = frozenset()

    def to_data(self) -> dict[str, Any]:
        """Return the data of a job file with these jobs, in which each name is final."""
        data = self.to_request()
        for job in data["jobs"]:
            job.pop("from_crontab", None)
        for channel in data.get("channels", {}).values():
            if "value" in channel.get("url", ()):
                channel["url"] = channel["url"]["value"]
        return data

    def to_request(self) -> dict[str, Any]:
        """Return the fields that the file gave, as the JSON data of an ApplyRequest."""
        left_out = {name for name in ("pools", *SECTIONS) if not getattr(self.job_set, name)}
        return self.job_set.model_dump(mode="json", exclude_unset=True, exclude=left_out)

    @classmethod
    def joining(cls, files: Sequence["JobFile"], *, source: str) -> Self:
        """Join files into one. They must have been read together, which checks that they agree."""
        starts = [0, *accumulate(len(file.job_set.jobs) for file in files)]

        def locate(problem: Problem) -> Problem:
            match problem.field.split("."):
                case ["jobs", index, *rest] if index.isdecimal() and int(index) < starts[-1]:
                    nth = bisect_right(starts, int(index)) - 1
                    own_field = ".".join(["jobs", str(int(index) - starts[nth]), *rest])
                    return files[nth].locate(replace(problem, field=own_field))
                case ["environments"] if first := next((f for f in files if f.environments), None):
                    return first.locate(problem)
                case [section, _, *_] if section in ("pools", *SECTIONS):
                    for file in files:
                        # A name may have dots of its own.
                        places = (f"{section}.{name}." for name in getattr(file.job_set, section))
                        if f"{problem.field}.".startswith(tuple(places)):
                            return file.locate(problem)
                    if "/" in problem.field:  # The service has put a team before the file's name.
                        own_name = problem.field.partition("/")[2]
                        return locate(replace(problem, field=f"{section}.{own_name}"))
            return replace(problem, file=source)

        job_set = JobSet.model_construct(
            jobs=[job for file in files for job in file.job_set.jobs],
            pools=_pools_of(files),
            **{section: _entries_of(files, section) for section in SECTIONS},
        )
        warnings = [each for file in files for each in file.warnings]
        environments = frozenset[str]().union(*(file.environments for file in files))
        return cls(source, job_set, warnings, locate, environments)


def apply_request(files: Sequence[JobFile]) -> dict[str, Any]:
    """Return the data of an ApplyRequest for all the files, in the order of `JobFile.joining`."""
    read = [(file.source, file.to_request()) for file in files]
    return {
        "jobs": [{"source": source, **job} for source, data in read for job in data["jobs"]],
        "pools": {
            name: pool.model_dump(exclude_unset=True) for name, pool in _pools_of(files).items()
        },
        **{
            section: {
                name: {"source": source, **entry}
                for source, data in read
                for name, entry in data.get(section, {}).items()
            }
            for section in SECTIONS
        },
    }


def _entries_of(files: Sequence[JobFile], section: Section) -> Any:
    return {name: entry for file in files for name, entry in getattr(file.job_set, section).items()}


def _pools_of(files: Sequence[JobFile]) -> dict[str, PoolEntry]:
    """Merge the files' pools. A plain limit wins over one that is marked `if_missing`."""
    entries = [entry for file in files for entry in file.job_set.pools.items()]
    return dict(sorted(entries, key=lambda entry: not entry[1].if_missing))
