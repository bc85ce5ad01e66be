"""Warns a person whose change to a job will not outlast a restart or a reload."""

from jobs.admin.saving import Revision
from jobs.messages import message
from jobs.model.base import Notice
from jobs.model.history import differences
from jobs.rules.stored_job import StoredJob
from jobs.store.catalog import nodes
from jobs.store.db.transaction import Transaction


def of_edit(tx: Transaction, revision: Revision) -> list[Notice]:
    """A pause needs no warning, since it outlasts a reload unless the file sets `enabled`."""
    old, new = revision
    if not (old.source and nodes.any_serves(tx, old.source)):
        return []
    if all(each.field == "enabled" for each in differences(old.definition, new.definition)):
        return []
    warning = message(
        "served_job_changed",
        "The service serves this job from {source}. A restart or reload undoes this change, "
        "unless you make it there too.",
        source=old.source,
    )
    return [Notice.of(warning)]


def of_deletion(tx: Transaction, job: StoredJob) -> list[Notice]:
    if not (job.source and nodes.any_serves(tx, job.source)):
        return []
    warning = message(
        "served_job_deleted",
        "The service serves this job from {source}. A restart or reload brings it back, unless "
        "you remove it there too.",
        source=job.source,
    )
    return [Notice.of(warning)]


def of_follower(tx: Transaction, job: StoredJob) -> list[Notice]:
    """The job now follows a new name, while its file still has the old one."""
    if not (job.source and nodes.any_serves(tx, job.source)):
        return []
    warning = message(
        "served_follower",
        "“{job}” follows the old name in {source}. Change it there too, since a served file that "
        "names an unknown job keeps the service from starting.",
        job=job.name,
        source=job.source,
    )
    return [Notice.of(warning)]
