"""Keeps a renamed job's followers with it."""

from collections.abc import Collection, Mapping

from jobs.admin.references import still_named
from jobs.admin.saving import Changes, Revision
from jobs.errors import ConflictError
from jobs.model.definition import JobDefinition
from jobs.rules.links import FOLLOWING
from jobs.rules.stored_job import StoredJob
from jobs.store.catalog import jobs, links
from jobs.store.db.transaction import Transaction


def follow_renames(
    tx: Transaction, changes: Changes, *, leave: Collection[str] = (), lock: bool = True
) -> list[Revision]:
    """Return the next version of each other job that follows a renamed one.

    `leave` has the ids of jobs for which the caller says itself what they follow.
    """
    renamed = by_old_name(changes)
    if not renamed:
        return []
    changed = {job.id for job in (*changes.saved, *changes.removed)}
    gone = {job.name for job in changes.removed} - {job.name for job in changes.saved}
    ids = links.ids_of_followers(tx, renamed).difference(changed, leave)
    revisions = []
    for job in sorted(jobs.find_all(tx, "id", ids, lock=lock), key=lambda job: job.name):
        named = {name for link in FOLLOWING for name in getattr(job.definition, link.value)}
        if job.unreadable:  # What is left of the job must not replace it.
            raise ConflictError(still_named(min(named & renamed.keys() or renamed), job.name))
        if lost := named & gone:
            raise ConflictError(still_named(min(lost), job.name))
        leader = renamed[min(named & renamed.keys())]
        definition = following_new_names(job.definition, renamed)
        new = job.revised(definition, by=leader.updated_by, now=leader.updated_at)
        revisions.append(Revision(job, new))
    return revisions


def by_old_name(changes: Changes) -> dict[str, StoredJob]:
    """Return the jobs that the changes rename."""
    return {old.name: new for old, new in changes.revised if old.name != new.name}


def following_new_names(job: JobDefinition, renamed: Mapping[str, StoredJob]) -> JobDefinition:
    fields = {
        link.value: [
            renamed[name].name if name in renamed else name for name in getattr(job, link.value)
        ]
        for link in FOLLOWING
    }
    return job.model_copy(update=fields)
