"""Finds the stored job of each line of a crontab, whatever an earlier import named it.

A line has no name of its own. The one that is made up for it depends on the release, the file's
name, the owner and the other lines, so matching by name alone would schedule lines twice.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

from jobs.formats.crontab.names import base_name, earlier_base_name, without_digest
from jobs.formats.job_file import STDIN
from jobs.messages import Message, message
from jobs.model import limits
from jobs.model.access import EVERYTHING, Scope
from jobs.model.definition import JobDefinition
from jobs.model.job_set import ApplyRequest, JobEntry
from jobs.model.queries import JobQuery
from jobs.rules.stored_job import StoredJob
from jobs.store.catalog import jobs
from jobs.store.db.transaction import Transaction


@dataclass(eq=False)
class _Job:
    """A line or a stored job, with the values by which the two are compared."""

    definition: JobDefinition
    source: str | None
    base_names: Sequence[str]

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def user(self) -> str | None:
        return self.definition.user

    @property
    def looks_imported(self) -> bool:
        """An import sets keep_children, which few jobs have that were written by hand."""
        return self.definition.keep_children

    @cached_property
    def program(self) -> str:
        return base_name(self.definition.script)

    @cached_property
    def cron(self) -> str:
        return str(self.definition.cron)

    @cached_property
    def command(self) -> Hashable:
        return self.definition.script_type, self.definition.script, self.definition.stdin

    @cached_property
    def work(self) -> Hashable:
        """Two jobs with the same work and user would do the same thing at the same time."""
        job = self.definition
        return self.cron, self.command, frozenset(job.env.items()), job.workdir, job.target

    @cached_property
    def crontabs(self) -> list[Hashable]:
        """These are the signs of which crontab it is from: its base names, and its file's path."""
        is_a_path = self.source and self.source.startswith("/")
        return [*self.base_names, *([("path", self.source)] if is_a_path else [])]


_Keys = Callable[[_Job], Iterable[Hashable]]


class NamedEntries(NamedTuple):
    entries: list[JobEntry]
    warnings: dict[str, Message]
    """The new jobs that may be an edit of a stored one, by name."""


def with_stored_names(tx: Transaction, scope: Scope, request: ApplyRequest) -> NamedEntries:
    """Return the request's jobs, with each crontab line under the name of its stored job."""
    entries = list(request.jobs)
    lines = {
        index: _Job(entry, entry.source or request.source, _base_names(entry, entry.from_crontab))
        for index, entry in enumerate(entries)
        if entry.from_crontab is not None
    }
    if not lines:
        return NamedEntries(entries, {})
    others = [entry for entry in entries if entry.from_crontab is None]
    reserved = {key for job in others for key in (job.name, job.renamed_from, job.id) if key}
    stored = list(_all_jobs(tx))
    candidates = [
        _Job(job.definition, job.source, [job.name, without_digest(job.name)])
        for job in stored
        if reserved.isdisjoint((job.name, job.id)) and scope.covers(job.team)
    ]
    names = _stored_names(list(lines.values()), candidates)
    taken = reserved | {job.name for job in stored}
    left_over = [job for job in candidates if job.looks_imported and job not in names]
    by_program = _in_one_crontab(lambda job: job.program)
    left_over_by_key, warnings = _by_key(left_over, by_program), {}
    for index, line in lines.items():
        name = names.get(line) or _free_name(line.name, taken)
        taken.add(name)
        entries[index] = entries[index].model_copy(update={"name": name})
        if line not in names:
            alike = (job.name for key in by_program(line) for job in left_over_by_key.get(key, ()))
            if earlier := next(alike, None):
                warnings[name] = _may_be_an_edit(earlier)
    return NamedEntries(entries, warnings)


def _may_be_an_edit(earlier: str) -> Message:
    return message(
        "line_may_be_an_edit",
        "This line became a new job, but may be an edit of “{name}”, which no line has now. "
        "Unless that job is removed, both will run.",
        name=earlier,
    )


def _stored_names(lines: list[_Job], stored: list[_Job]) -> dict[_Job, str]:
    """Pair lines with stored jobs, by the surest signs first."""
    pairs = _Pairs()
    for keys in (
        lambda job: [(job.name, job.work, job.user)],
        _in_one_crontab(lambda job: (job.work, job.user)),
        _in_one_crontab(lambda job: (job.cron, job.command, job.user)),
        lambda job: [(job.work, job.user)],  # The file has another name.
    ):
        pairs.add(lines, stored, keys)

    imported = [job for job in stored if job.looks_imported]
    for text, stored_text in _with_another_owner(lines, imported, pairs):
        pairs.add(text, stored_text, lambda job: [job.work])

    # The lines that are left are new or were edited.
    for keys in (
        _in_one_crontab(lambda job: (job.cron, job.command)),
        _in_one_crontab(lambda job: (job.command, job.user)),
        _in_one_crontab(lambda job: (job.cron, job.program, job.user)),
    ):
        pairs.add(lines, imported, keys, only_if_alone=True)
    pairs.add(lines, stored, lambda job: [job.name])
    by_program = _in_one_crontab(lambda job: (job.program, job.user))
    pairs.add(lines, imported, by_program, only_if_alone=True)
    return pairs.names


class _Pairs:
    """Lines and their stored jobs. Each is in one pair at most."""

    def __init__(self) -> None:
        self.names: dict[_Job, str] = {}
        """The stored job's name, for both sides of each pair."""

    def add(
        self, lines: list[_Job], stored: list[_Job], keys: _Keys, *, only_if_alone: bool = False
    ) -> None:
        """Pair those that share a key. A guess among several would mix up their histories."""
        lines_by_key = _by_key(self.unpaired(lines), keys)
        stored_by_key = _by_key(self.unpaired(stored), keys) if lines_by_key else {}
        for key, group in lines_by_key.items():
            ours, theirs = self.unpaired(group), self.unpaired(stored_by_key.get(key, []))
            if not only_if_alone or len(ours) == len(theirs) == 1:
                for line, job in zip(ours, theirs, strict=False):
                    self.names[line] = self.names[job] = job.name

    def unpaired(self, group: list[_Job]) -> list[_Job]:
        return [job for job in group if job not in self.names]


def _with_another_owner(
    lines: list[_Job], stored: list[_Job], pairs: _Pairs
) -> Iterator[tuple[list[_Job], list[_Job]]]:
    """Yield each owner's lines with the jobs that the same text made under another owner.

    Two users often share a line, so only a whole text can change its owner.
    """

    def by_owner(group: list[_Job]) -> list[tuple[list[_Job], set[Hashable]]]:
        texts = _by_key(group, lambda job: [(job.source, job.user)]).values()
        return [
            (text, {job.work for job in text}) for text in texts if pairs.unpaired(text) == text
        ]

    texts = by_owner(lines)
    stored_texts = by_owner(stored) if texts else []
    for text, work in texts:
        for stored_text, stored_work in stored_texts:
            line, job = text[0], stored_text[0]
            if line.user and job.user:
                # A loop over `crontab -l` pipes in one user's after another, and they may be equal.
                is_the_same = line.source == job.source != STDIN and work == stored_work
            else:
                is_the_same = work <= stored_work
            if is_the_same:
                yield text, stored_text


def _in_one_crontab(key: Callable[[_Job], Hashable]) -> _Keys:
    return lambda job: [(crontab, key(job)) for crontab in job.crontabs]


def _by_key(group: list[_Job], keys: _Keys) -> dict[Hashable, list[_Job]]:
    found = defaultdict(list)
    for job in group:
        for key in dict.fromkeys(keys(job)):
            found[key].append(job)
    return found


def _base_names(entry: JobEntry, prefix: str) -> list[str]:
    return [base_name(entry.script, prefix), earlier_base_name(entry.script, prefix)]


def _free_name(name: str, taken: set[str]) -> str:
    numbered = (f"{name[: limits.NAME_LENGTH - 10]}-{number}" for number in count(2))
    return next(each for each in numbered if each not in taken) if name in taken else name


def _all_jobs(tx: Transaction) -> Iterator[StoredJob]:
    cursor = None
    while True:
        page, cursors = jobs.page(tx, EVERYTHING, JobQuery(limit=limits.PAGE_ITEMS, cursor=cursor))
        cursor = cursors.next_cursor
        yield from page
        if not cursor:
            return
