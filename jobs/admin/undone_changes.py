"""Finds the changes of people that a served file is about to undo."""

from collections import defaultdict
from typing import NamedTuple

from jobs.admin.saving import Changes
from jobs.admin.tokens import MACHINE_ADMIN
from jobs.messages import Message, message
from jobs.model.access import ActorKind, AuditEntry
from jobs.model.history import differences
from jobs.model.job import SERVICE
from jobs.rules.stored_job import StoredJob
from jobs.store.access import audit
from jobs.store.db.transaction import Transaction

_DELETION = "(deletion)"
_FIELDS_OF_ACTIONS = {
    "job.deleted": [_DELETION],
    "job.paused": ["enabled"],
    "job.resumed": ["enabled"],
}
_ACTIONS = ("job.created", "job.updated", "job.rolled_back", *_FIELDS_OF_ACTIONS)


class UndoneChange(NamedTuple):
    job: StoredJob
    by: list[str]
    """The people whose change it was."""
    detail: Message


def undone_changes(tx: Transaction, changes: Changes) -> list[UndoneChange]:
    before = (*changes.created, *changes.removed, *(old for old, _ in changes.revised))
    authors = _people_by_field(tx, [job.name for job in before])
    found = []
    for job in changes.created:
        if person := authors[job.name].get(_DELETION):
            detail = message(
                "file_restored_job",
                "{name} had deleted this job, and its served file has brought it back.",
                name=person,
            )
            found.append(UndoneChange(job, [person], detail))
    for old, new in changes.revised:
        if not (edits := authors[old.name]):
            continue
        changed = (change.field for change in differences(old.definition, new.definition))
        if fields := [field for field in changed if field in edits]:
            people = sorted({edits[field] for field in fields})
            detail = message(
                "file_reverted_job",
                "{name} had changed this job, and its served file has overwritten: {fields}",
                name=", ".join(people),
                fields=", ".join(fields),
            )
            found.append(UndoneChange(new, people, detail))
    for job in changes.removed:
        if people := sorted({by for field, by in authors[job.name].items() if field != "enabled"}):
            detail = message(
                "file_deleted_job",
                "{name} had changed this job. It was deleted, since its served file lacks it.",
                name=", ".join(people),
            )
            found.append(UndoneChange(job, people, detail))
    return found


def _people_by_field(tx: Transaction, names: list[str]) -> dict[str, dict[str, str]]:
    """Say, for each job, which fields a person was the last to set, and who that was."""
    authors: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in audit.about(tx, names, _ACTIONS):
        edits = authors[entry.subject]
        if entry.action in ("job.created", "job.deleted"):
            edits.clear()
        for field in _FIELDS_OF_ACTIONS.get(entry.action) or entry.details.get("fields", ()):
            if _is_by_a_person(entry):
                edits[field] = entry.actor
            else:
                edits.pop(field, None)
    return authors


def _is_by_a_person(entry: AuditEntry) -> bool:
    if entry.actor_kind is None:  # Release 0.1.0 recorded a served file as the admin token.
        return entry.actor not in (SERVICE, MACHINE_ADMIN.name)
    return entry.actor_kind in (ActorKind.USER, ActorKind.TOKEN)
