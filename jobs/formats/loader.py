"""Takes a text of any format through its reader, validation and the checks between files."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import PurePath
from pkgutil import resolve_name

from jobs.errors import BadValueError, InvalidInputError, Problem
from jobs.formats.detection import detect_format
from jobs.formats.format import Format
from jobs.formats.job_file import JobFile, ReadOptions
from jobs.formats.other_files import what_it_is
from jobs.formats.parsed_file import Document, Locator, ParsedFile
from jobs.formats.sizes import check_job_count
from jobs.formats.text import decoded, normal_text
from jobs.messages import Message, excerpt, message, verbatim
from jobs.model.fields import normal_name
from jobs.model.job_set import JobSet, PoolSetting
from jobs.model.pydantic_errors import MOST_PROBLEMS
from jobs.model.timing import KINDS_OF_SCHEDULE
from jobs.model.validation import validated
from jobs.schedule.warnings import schedule_warnings

_Reader = Callable[[Document, ReadOptions], ParsedFile]


class JobFileLoader:
    """Loads files that belong together, and checks that no two define the same job."""

    def __init__(self) -> None:
        self.errors: list[Problem] = []
        self._job_count = 0
        self._first_uses: dict[tuple[str, str], tuple[Locator, int]] = {}
        self._pools: dict[str, tuple[Locator, PoolSetting]] = {}

    def add(
        self, content: str | bytes, *, name: str, path: PurePath | None, options: ReadOptions
    ) -> JobFile | None:
        """Return the content's jobs, or add its problems to `errors` and return None."""
        text, file_format = "", options.format
        try:
            text = normal_text(decoded(content) if isinstance(content, bytes) else content)
            document = Document(text, path)
            file_format = file_format or detect_format(document, options)
            reader: _Reader = resolve_name(file_format.reader)
            with _collector_paused():
                return self._checked(reader(document, options), name, options)
        except BadValueError as error:
            problems = [Problem(error.message)]
        except InvalidInputError as error:
            problems = list(error.problems)
        if file_format is not Format.SYSTEMD and (kind := what_it_is(text, file_format)):
            problems = [Problem(kind)]
        self.errors += _distinct_in_order(problems, name)
        return None

    def _checked(self, parsed: ParsedFile, name: str, options: ReadOptions) -> JobFile:
        def locate(problem: Problem) -> Problem:
            located = parsed.locate(problem)
            return replace(located, file=located.file or name)

        errors = [*parsed.errors, *islice(self._repeated_jobs(parsed, locate), MOST_PROBLEMS)]
        try:
            job_set = validated(JobSet, parsed.data)
        except InvalidInputError as error:
            # Our own message for a repeat says where the first one is.
            errors += [locate(p) for p in error.problems if p.message.code != "repeated_job"]
            raise InvalidInputError(errors or map(locate, error.problems)) from None
        if errors := [
            *errors,
            *self._conflicting_pools(job_set, locate),
            *self._repeated_resources(job_set, locate),
        ]:
            raise InvalidInputError(errors)
        warnings = [*parsed.warnings, *map(locate, _warnings(job_set, options))]
        return JobFile(
            name, job_set, _distinct_in_order(warnings, name), locate, parsed.environments
        )

    def _repeated_jobs(self, parsed: ParsedFile, locate: Locator) -> Iterator[Problem]:
        """Find repeats before validation, so that they are listed with the file's other errors."""
        jobs = parsed.data.get("jobs")
        for index, job in enumerate(jobs if isinstance(jobs, list) else []):
            self._job_count += 1
            check_job_count(self._job_count)
            for field in ("name", "id", "renamed_from"):
                if not isinstance(job, dict) or not isinstance(value := job.get(field), str):
                    continue
                key = (field, normal_name(value.strip()))
                locate_first, first = self._first_uses.setdefault(key, (locate, index))
                if (locate_first, first) != (locate, index):
                    repeat = _repeat(value, locate_first, f"jobs.{first}.{field}")
                    yield locate(Problem(repeat, f"jobs.{index}.{field}"))

    def _repeated_resources(self, job_set: JobSet, locate: Locator) -> Iterator[Problem]:
        for section, name, _ in job_set.resources():
            locate_first, _ = self._first_uses.setdefault((section, name), (locate, 0))
            if locate_first is not locate:
                field = f"{section}.{name}"
                yield locate(Problem(_repeat(name, locate_first, field), field))

    def _conflicting_pools(self, job_set: JobSet, locate: Locator) -> Iterator[Problem]:
        for name, pool in job_set.pools.items():
            if pool.if_missing:
                continue
            locate_first, first = self._pools.setdefault(name, (locate, pool))
            if first.limit != pool.limit:
                field = f"pools.{name}"
                yield locate(Problem(_repeat(name, locate_first, field), field))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which would take half the time of reading a large file."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _repeat(value: str, locate_first: Locator, field: str) -> Message:
    first = locate_first(Problem(verbatim(value), field))
    return message(
        "already_defined",
        "“{value}” is already defined in {file}, line {line}.",
        value=excerpt(value),
        file=first.file or "",
        line=first.line or 1,
    )


def _warnings(job_set: JobSet, options: ReadOptions) -> Iterator[Problem]:
    if not (job_set.jobs or job_set.pools or any(job_set.resources())):
        yield Problem(message("file_without_jobs", "There are no jobs in this file."))
    now, default_zone = options.moment(), cache(options.zone_name)
    warnings_of = cache(partial(schedule_warnings, now=now))
    for index, job in enumerate(job_set.jobs):
        if field := next((name for name in KINDS_OF_SCHEDULE if getattr(job, name)), None):
            schedule = job.with_zone(job.timezone or default_zone()).schedule(anchor=now)
            for warning in warnings_of(schedule):
                yield Problem(warning, f"jobs.{index}.{field}")


def _distinct_in_order(problems: Iterable[Problem], file: str) -> list[Problem]:
    """Sort problems by line and drop repeats, since many jobs may share the line at fault."""
    distinct = {(each.line, each.field, repr(each.message)): each for each in problems}
    in_order = sorted(distinct.values(), key=lambda problem: problem.line or 0)
    return [replace(problem, file=problem.file or file) for problem in in_order[:MOST_PROBLEMS]]
