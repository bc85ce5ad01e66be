"""Reading, creating, changing, pausing and deleting single jobs."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from jobs.admin import served_warnings
from jobs.admin.followers import follow_renames
from jobs.admin.job_views import view, views
from jobs.admin.lookup import find_job
from jobs.admin.saving import Changes, Revision
from jobs.admin.stale_writes import refuse_if_job_is_stale
from jobs.admin.team_checks import in_its_team, problems_of_job
from jobs.errors import BadValueError, ConflictError, InvalidInputError, Problem
from jobs.messages import message, verbatim
from jobs.model.access import Access, Actor, Role
from jobs.model.base import Input, Notice, Page
from jobs.model.definition import JobDefinition
from jobs.model.job import READ_ONLY_FIELDS, Job
from jobs.model.preview import Preview, PreviewRequest
from jobs.model.queries import JobQuery
from jobs.model.requests import PauseRequest, Precondition
from jobs.model.timing import KINDS_OF_SCHEDULE
from jobs.model.validation import as_mapping, validated
from jobs.rules import reasons
from jobs.rules.preview import preview
from jobs.rules.stored_job import Pause, StoredJob
from jobs.settings import Settings
from jobs.store.catalog import calendars, jobs, pools, teams
from jobs.store.db.transaction import Transaction
from jobs.store.store import Store

_SAVED_FROM_REMAINS = message(
    "saved_from_remains", "The job was saved from what was left of it. Check every field."
)


class JobAdmin:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self.timezone = settings.timezone

    def page(self, actor: Actor, query: JobQuery, *, skip: int = 0) -> Page[Job]:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            found, cursors = jobs.page(tx, access.scope, query, skip=skip)
            return Page(items=views(tx, found), **cursors._asdict())

    def count(self, actor: Actor, query: JobQuery) -> int:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return jobs.count(tx, access.scope, query)

    def get(self, actor: Actor, job: str) -> Job:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return view(tx, access.scope, find_job(tx, access, job))

    def preview(self, actor: Actor, data: object) -> Preview:
        actor.access(Role.VIEWER)
        request = validated(PreviewRequest, data)
        with self._store.read() as tx:
            now, named = tx.now, calendars.by_name(tx, request.blackouts)
        return preview(request, now=now, default_zone=self.timezone, calendars=named)

    def create(self, actor: Actor, data: object) -> Job:
        access = actor.access(Role.ADMIN)
        definition = self.read_definition(_writable(data))
        with self._store.write() as tx:
            jobs.lock_definitions(tx)
            definition = in_its_team(tx, actor, definition)
            job = StoredJob.new(definition, by=actor.name, now=tx.now)
            self._check_and_save(tx, access, Changes(created=[job]))
            return view(tx, access.scope, find_job(tx, access, job.id))

    def update(self, actor: Actor, job: str, data: object) -> Job:
        """Replace the fields that `data` has. Null gives a field its default."""
        only_pauses = isinstance(data, dict) and data.keys() - {"version"} == {"enabled"}
        access = actor.access(Role.OPERATOR if only_pauses else Role.ADMIN)
        patch = _writable(data)
        expected = validated(Precondition, {"version": as_mapping(data).get("version")}).version

        warnings: list[Notice] = []

        def patched(tx: Transaction, old: StoredJob) -> StoredJob:
            refuse_if_job_is_stale(old, expected)
            if old.unreadable and only_pauses:  # What is left of the job must not replace it.
                if validated(_Switch, patch).enabled is False:
                    return old if old.pause else old.paused(Pause(actor.name, tx.now))
                return _resumed(old, actor, tx.now) if old.pause else old
            if old.unreadable and old.unreadable.text is not None:
                warnings.append(Notice.of(_SAVED_FROM_REMAINS))
            definition = self._patched_definition(old, patch)
            if not only_pauses:
                definition = in_its_team(tx, actor, definition)
            return old.revised(definition, by=actor.name, now=tx.now)

        saved = self.revise(access, job, patched)
        return saved.model_copy(update={"warnings": [*warnings, *saved.warnings]})

    def pause(self, actor: Actor, job: str, data: object) -> Job:
        access = actor.access(Role.OPERATOR)
        request = validated(PauseRequest, data)

        def paused(tx: Transaction, old: StoredJob) -> StoredJob:
            until = request.end(tx.now)
            if old.pause and not (request.reason or until or old.pause.until):
                return old
            reason = verbatim(request.reason) if request.reason else None
            return old.paused(Pause(actor.name, tx.now, reason, until))

        return self.revise(access, job, paused)

    def resume(self, actor: Actor, job: str) -> Job:
        access = actor.access(Role.OPERATOR)
        return self.revise(access, job, lambda tx, old: _resumed(old, actor, tx.now))

    def delete(self, actor: Actor, job: str) -> list[Notice]:
        """Return a warning if a served file will bring the job back."""
        access = actor.access(Role.ADMIN)
        with self._store.write() as tx:
            jobs.lock_definitions(tx)
            stored = find_job(tx, access, job, lock=True)
            self._check_and_save(tx, access, Changes(removed=[stored]))
            return served_warnings.of_deletion(tx, stored)

    def read_definition(self, data: object) -> JobDefinition:
        return validated(JobDefinition, data).with_zone(self.timezone)

    def revise(
        self,
        access: Access,
        job: str,
        change: Callable[[Transaction, StoredJob], StoredJob],
        *,
        action: str = "job.updated",
    ) -> Job:
        """Save a change as a new version, if it changes anything. The caller checks the role."""
        with self._store.write() as tx:
            jobs.lock_definitions(tx)
            old = find_job(tx, access, job, lock=True)
            tx.read_clock_again()
            new = change(tx, old)
            if _state(new) == _state(old):
                return view(tx, access.scope, old)
            changes = Changes(revised=[Revision(old, new)])
            followers = follow_renames(tx, changes)
            changes.revised += followers
            self._check_and_save(tx, access, changes, action)
            warnings = served_warnings.of_edit(tx, Revision(old, new))
            for follower, _ in followers:
                warnings += served_warnings.of_follower(tx, follower)
            saved = view(tx, access.scope, find_job(tx, access, new.id))
        return saved.model_copy(update={"warnings": [*warnings, *saved.warnings]})

    def _patched_definition(self, old: StoredJob, patch: dict[str, Any]) -> JobDefinition:
        fields = old.definition.to_data() | {"enabled": old.enabled_once_mended}
        if any(patch.get(kind) for kind in KINDS_OF_SCHEDULE):
            fields |= dict.fromkeys(KINDS_OF_SCHEDULE)
        given = {
            name: value
            for name, value in (fields | patch).items()
            if value is not None or name not in JobDefinition.model_fields
        }
        try:
            return self.read_definition(given)
        except InvalidInputError as error:
            if not old.unreadable:
                raise
            # The refused field may be one that the caller never sent, and that was lost.
            raise InvalidInputError([*error.problems, Problem(old.unreadable.cause)]) from None

    def _check_and_save(
        self, tx: Transaction, access: Access, changes: Changes, action: str = "job.updated"
    ) -> None:
        problems = []
        if access.role is Role.ADMIN:  # Anything else only pauses or resumes.
            known_teams, known_pools = teams.by_name(tx, access.scope), pools.by_name(tx)
            for job in changes.saved:
                problems += problems_of_job(access, job.definition, known_teams, known_pools)
        changes.check(tx, self._settings)
        if problems := problems + [fault.problem() for fault in changes.faults(tx)]:
            raise InvalidInputError(problems)
        changes.save(tx, lambda job: access.actor, action=action)


class _Switch(Input):
    enabled: bool | None


def _resumed(job: StoredJob, actor: Actor, now: datetime) -> StoredJob:
    try:
        return job.resumed(by=actor.name, now=now)
    except BadValueError as error:
        raise ConflictError(reasons.broken_schedule(error.message)) from None


def _state(job: StoredJob) -> tuple[object, ...]:
    return job.definition, job.pause, job.unreadable


def _writable(data: object) -> dict[str, Any]:
    """A client may send back a job as it got it; the server alone sets its read-only fields."""
    return {name: value for name, value in as_mapping(data).items() if name not in READ_ONLY_FIELDS}
