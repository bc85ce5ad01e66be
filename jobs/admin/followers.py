"""Keeps a renamed job's followers with it."""

from collections.abc import Collection

from jobs.admin.references import still_named
from jobs.admin.saving import Changes, Revision
from jobs.errors import ConflictError
from jobs.rules.links import FOLLOWING
from jobs.store.catalog import jobs, links
from jobs.store.db.transaction import Transaction


def follow_renames(
    tx: Transaction, changes: Changes, *, leave: Collection[str] = (), lock: bool = True
) -> list[Revision]:
    """Return the next version of each other job that follows a renamed one.

    `leave` has the ids of jobs for which the caller says itself what they follow.
    """
    renamed = {old.name: new for old, new in changes.revised if old.name != new.name}
    if not renamed:
        return []
    new_names = {name: job.name for name, job in renamed.items()}
    changed = {job.id for job in (*changes.saved, *changes.removed)}
    gone = {job.name for job in changes.removed} - {job.name for job in changes.saved}
    ids = links.ids_of_followers(tx, renamed).difference(changed, leave)
    revisions = []
    for job in sorted(jobs.find_all(tx, "id", ids, lock=lock), key=lambda job: job.name):
        leaders: dict[str, list[str]] = {
            link.value: getattr(job.definition, link.value) for link in FOLLOWING
        }
        named = {name for names in leaders.values() for name in names}
        if job.unreadable:  # What is left of the job must not replace it.
            raise ConflictError(still_named(min(named & renamed.keys() or renamed), job.name))
        if lost := named & gone:
            raise ConflictError(still_named(min(lost), job.name))
        fields = {
            field: [new_names.get(name, name) for name in names] for field, names in leaders.items()
        }
        leader = renamed[min(named & renamed.keys())]
        definition = job.definition.model_copy(update=fields)
        new = job.revised(definition, by=leader.updated_by, now=leader.updated_at)
        revisions.append(Revision(job, new))
    return revisions
