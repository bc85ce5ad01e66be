"""Versions of jobs, going back to one, and the audit list."""

from datetime import datetime

from jobs.admin.jobs import JobAdmin
from jobs.admin.lookup import find_job_id
from jobs.admin.stale_writes import refuse_if_job_is_stale
from jobs.admin.team_checks import in_its_team
from jobs.errors import ConflictError, NotFoundError
from jobs.messages import excerpt, message
from jobs.model import limits
from jobs.model.access import Actor, AuditEntry, Role
from jobs.model.base import Page
from jobs.model.history import Difference, PauseSpan, Version, differences
from jobs.model.job import Job
from jobs.model.queries import AuditQuery, PageQuery
from jobs.model.requests import RollbackRequest
from jobs.model.validation import validated
from jobs.rules import reasons
from jobs.rules.stored_job import StoredJob, StoredVersion
from jobs.store.access import audit
from jobs.store.catalog import versions
from jobs.store.db.transaction import Transaction
from jobs.store.reports import pauses
from jobs.store.store import Store

_MOST_PAUSES = 100


class HistoryAdmin:
    def __init__(self, store: Store, jobs: JobAdmin) -> None:
        self._store = store
        self._jobs = jobs

    def versions(self, actor: Actor, job: str, query: PageQuery) -> Page[Version]:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            found, cursors = versions.page(tx, find_job_id(tx, access, job), query)
            return Page(items=[_with_changes(tx, each) for each in found], **cursors._asdict())

    def version(self, actor: Actor, job: str, number: int) -> Version:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return _with_changes(tx, _find_version(tx, find_job_id(tx, access, job), number))

    def difference(self, actor: Actor, job: str, *, before: int, after: int) -> Difference:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            job_id = find_job_id(tx, access, job)
            old, new = (_find_version(tx, job_id, number).definition for number in (before, after))
        return Difference(before=before, after=after, changes=differences(old, new))

    def pauses(
        self, actor: Actor, job: str, *, since: datetime | None, until: datetime | None
    ) -> list[PauseSpan]:
        """Return the pauses that began in that span, newest first."""
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            job_id = find_job_id(tx, access, job)
            return pauses.of_job(tx, job_id, since=since, until=until, limit=_MOST_PAUSES)

    def roll_back(self, actor: Actor, job: str, data: object) -> Job:
        """Make an earlier definition the next version. A pause and the team stay as they are."""
        access = actor.access(Role.ADMIN)
        request = validated(RollbackRequest, data)
        number = request.version

        def restored(tx: Transaction, current: StoredJob) -> StoredJob:
            refuse_if_job_is_stale(current, request.expected_version)
            version = _find_version(tx, current.id, number)
            if version.unreadable:
                raise ConflictError(reasons.unreadable_version(number))
            definition = self._jobs.read_definition(
                version.definition.to_data()
                | {"enabled": current.enabled_once_mended, "team": current.team}
            )
            definition = in_its_team(tx, actor, definition)
            return current.revised(definition, by=actor.name, now=tx.now)

        return self._jobs.revise(access, job, restored, action="job.rolled_back")

    def audit(self, actor: Actor, query: AuditQuery) -> Page[AuditEntry]:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return audit.page(tx, access.scope, query)


def _find_version(tx: Transaction, job_id: str, number: int) -> StoredVersion:
    found = versions.find(tx, job_id, number) if 0 < number <= limits.INTEGER else None
    if found is None:
        raise NotFoundError(
            message(
                "version_not_found", "The job has no version {version}.", version=excerpt(number)
            )
        )
    return found


def _with_changes(tx: Transaction, version: StoredVersion) -> Version:
    return Version.of(version, versions.find(tx, version.id, version.version - 1))
