"""Saves changes to jobs with all that must go with them, whichever command made them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from jobs.admin import older_nodes, references
from jobs.errors import ConflictError
from jobs.messages import Message, message
from jobs.model import refusals
from jobs.model.access import Actor
from jobs.model.history import differences
from jobs.rules import reasons
from jobs.rules.events import Signal
from jobs.rules.stored_job import StoredJob
from jobs.settings import Settings
from jobs.store.access import audit
from jobs.store.catalog import jobs
from jobs.store.db.transaction import Transaction
from jobs.store.queue.activity import activity_of
from jobs.store.queue.calls import jobs_with_calls
from jobs.store.queue.plan import plan_before_change
from jobs.store.queue.stop import skip_unstarted_runs


class Revision(NamedTuple):
    old: StoredJob
    new: StoredJob

    @property
    def pauses(self) -> bool:
        return self.new.pause is not None and self.new.pause != self.old.pause


@dataclass
class Changes:
    """The caller holds `jobs.lock_definitions`, and has read the jobs with their locks."""

    created: list[StoredJob] = field(default_factory=list)
    revised: list[Revision] = field(default_factory=list)
    removed: list[StoredJob] = field(default_factory=list)
    undoes: dict[str, list[str]] = field(default_factory=dict)
    """By a job's id, the people whose change to it a served file undoes."""

    @property
    def saved(self) -> list[StoredJob]:
        return [*self.created, *(revision.new for revision in self.revised)]

    def check(self, tx: Transaction, settings: Settings, *, remove_active: bool = False) -> None:
        overwritten = [old for old, new in self.revised if old.unreadable and not new.unreadable]
        older_nodes.refuse_if_we_are_older(tx, settings, overwritten)
        older_nodes.refuse_if_too_new(tx, settings, self.saved)
        if not remove_active:
            _refuse_if_calls_wait(tx, self.removed)
            _refuse_if_active(tx, self.removed)
        renamed = [revision for revision in self.revised if revision.new.name != revision.old.name]
        leaving = {job.id for job in (*self.removed, *(revision.old for revision in renamed))}
        wanted = [job.name for job in (*self.created, *(revision.new for revision in renamed))]
        for holder in jobs.find_all(tx, "name", wanted):
            if holder.id not in leaving:
                raise ConflictError(refusals.name_taken(holder.name))

    def faults(self, tx: Transaction) -> list[references.Fault]:
        before = [*self.removed, *(revision.old for revision in self.revised)]
        return references.faults(tx, before, self.saved)

    def save(
        self,
        tx: Transaction,
        author_of: Callable[[StoredJob], Actor],
        *,
        action: str = "job.updated",
    ) -> None:
        removed = [job.id for job in self.removed]
        skip_unstarted_runs(tx, removed, reasons.JOB_REMOVED, only_scheduled=False)
        moved = [old.id for old, new in self.revised if not new.has_times_of(old)]
        plan_before_change(tx, moved)
        paused = defaultdict(list)
        for revision in self.revised:
            if revision.pauses:
                paused[author_of(revision.new).name].append(revision.new.id)
        for by, ids in paused.items():
            skip_unstarted_runs(tx, ids, reasons.paused(by), only_scheduled=True)
        # Runs are locked before alert states, since a result locks them in that order too.
        jobs.remove(tx, removed)
        jobs.vacate_names(tx, [old.id for old, new in self.revised if old.name != new.name])
        jobs.replace(tx, [revision.new for revision in self.revised])
        jobs.add(tx, self.created)
        if any(old.pause and not new.pause for old, new in self.revised):
            tx.events.append(Signal.QUEUE)  # The runs of calls have waited for this.
        for author, entries in groupby(
            self._audit_entries(action), lambda each: author_of(each[1])
        ):
            audit.note_all(
                tx,
                author,
                (
                    (done, audit.of_job(job), more | self._undone(job))
                    for done, job, more in entries
                ),
            )

    def _undone(self, job: StoredJob) -> dict[str, object]:
        return {"undoes": self.undoes[job.id]} if job.id in self.undoes else {}

    def _audit_entries(self, action: str) -> Iterator[tuple[str, StoredJob, dict[str, object]]]:
        yield from (("job.deleted", job, {}) for job in self.removed)
        yield from (("job.created", job, {}) for job in self.created)
        for revision in self.revised:
            old, new = revision
            changed = [change.field for change in differences(old.definition, new.definition)]
            fields = [name for name in changed if name != "enabled"]
            if fields or (old.unreadable and not new.unreadable):
                renamed = {"renamed_from": old.name} if old.name != new.name else {}
                yield action, new, {"version": new.version, "fields": fields, **renamed}
            if revision.pauses and new.pause:
                reason, until = new.pause.reason, new.pause.until
                details = {"reason": reason and str(reason), "until": until and until.isoformat()}
                yield "job.paused", new, {name: text for name, text in details.items() if text}
            elif old.pause and not new.pause:
                yield "job.resumed", new, {}


def _refuse_if_calls_wait(tx: Transaction, removed: Sequence[StoredJob]) -> None:
    called = jobs_with_calls(tx, [job.id for job in removed], lock=True)
    for job in removed:
        if job.id in called:
            raise ConflictError(
                message(
                    "job_has_calls",
                    "Calls are waiting for “{name}”. Cancel them first.",
                    name=job.name,
                )
            )


def _refuse_if_active(tx: Transaction, removed: Sequence[StoredJob]) -> None:
    active = activity_of(tx, [job.id for job in removed])
    for job in removed:
        if job.id in active:
            raise ConflictError(job_active(job.name))


def job_active(name: str) -> Message:
    return message(
        "job_active",
        "“{name}” has a run that is queued or running. Stop it or wait for it first.",
        name=name,
    )
