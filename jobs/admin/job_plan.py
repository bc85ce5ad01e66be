"""What an apply does to jobs and pools."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from jobs.admin.followers import by_old_name, follow_renames, following_new_names
from jobs.admin.resource_plan import ResourcePlan
from jobs.admin.saving import Changes, Revision
from jobs.admin.team_checks import follow_team, in_changed_team, problems_of_job
from jobs.errors import InvalidInputError, Problem
from jobs.log import log
from jobs.messages import message, verbatim
from jobs.model.access import Access, Actor, ActorKind, Role
from jobs.model.job_set import ApplyRequest, FieldChange, JobEntry
from jobs.model.pydantic_errors import MOST_PROBLEMS
from jobs.model.timing import in_zone
from jobs.model.versioning import version_of
from jobs.rules.links import Link
from jobs.rules.reasons import KEPT_FOR_CALLS
from jobs.rules.stored_job import Pause, StoredJob
from jobs.rules.teams import placed
from jobs.schedule.zones import find_zone
from jobs.store.access import audit
from jobs.store.catalog import calls, jobs, pools, versions
from jobs.store.db.transaction import Transaction
from jobs.store.queue.calls import jobs_with_calls

_ID_NOT_FOR_TEAMS = message(
    "id_not_for_teams", "Only an admin of the whole installation can choose a new job's id."
)
_IMPORTED_FIELDS = ("id", "created_by", "created_at", "updated_by", "updated_at")


class JobPlan:
    def __init__(
        self,
        tx: Transaction,
        access: Access,
        request: ApplyRequest,
        resources: ResourcePlan,
        *,
        served: Collection[str],
        pruned: Collection[str],
    ) -> None:
        """`pruned` names the sources that lose what the set does not have."""
        self._resources = resources
        self._tx, self._access, self._request = tx, access, request
        self._files = {source: Actor(source, Role.ADMIN, ActorKind.FILE) for source in served}
        self.changes = Changes()
        self.adopted: list[Revision] = []
        """Jobs that come from another source now, and are otherwise the same."""
        self.pools = self._plan_pools()
        self._last_versions = versions.last_numbers(tx, [job.id for job in request.jobs if job.id])
        matches = self._matches()
        self._fit_to_teams(matches)
        tx.read_clock_again()
        self.now = tx.now
        for entry, old in zip(request.jobs, matches, strict=True):
            self._plan_job(entry, old)
        self.unchanged = len(request.jobs) - len(self.changes.saved) - len(self.adopted)
        kept = {old.id for old in matches if old}
        # These exist under both names, since `renamed_from` came one deploy too late.
        self._successors = {
            entry.renamed_from: old.id
            for entry, old in zip(request.jobs, matches, strict=True)
            if old and entry.renamed_from
        }
        self._plan_removals(pruned, kept)
        self.followers = follow_renames(tx, self.changes, leave=kept, lock=not request.dry_run)
        """Jobs outside the set that change because they follow a renamed one."""
        self._revise_outside_the_set(self.followers)
        self.changes.revised += self._follow_teams(kept)
        leaving = {
            job.id for job in (*self.changes.removed, *(old for old, _ in self.changes.revised))
        }
        resources.plan_removals(pruned, saved=self.changes.saved, leaving=leaving)

    @cached_property
    def version(self) -> str:
        """A digest of what would be written, and of each version that it would replace."""
        revisions = (*self.changes.revised, *self.adopted)
        return version_of(
            [(job.definition, job.source) for job in self.changes.created],
            [
                (old.id, old.version, old.source, new.definition, new.source)
                for old, new in revisions
            ],
            sorted((job.id, job.version) for job in self.changes.removed),
            self.pools,
            self._resources.version,
        )

    def check_references(self, *, channels_may_be_missing: bool) -> None:
        coming = {
            Link.BLACKOUT: self._resources.will_have("calendars"),
            Link.CHANNEL: self._resources.will_have("channels"),
        }
        faults = [
            each
            for each in self.changes.faults(self._tx)
            if each.missing not in coming.get(each.link, ())
        ]
        if channels_may_be_missing:
            missing = {str(each.message): each for each in faults if each.link is Link.CHANNEL}
            for fault in missing.values():
                log.warning("channel.missing", job=fault.job, detail=fault.message)
            faults = [fault for fault in faults if fault.link is not Link.CHANNEL]
        if faults:
            places = {job.name: f"jobs.{index}." for index, job in enumerate(self._request.jobs)}
            raise InvalidInputError(
                fault.problem(places.get(fault.job, "")) for fault in faults[:MOST_PROBLEMS]
            )

    def save(self, pool_sources: Mapping[str, str]) -> None:
        tx = self._tx
        # A claim locks pools by name, so any other order could deadlock with it.
        for change in sorted(self.pools, key=lambda change: change.field):
            pools.put(tx, change.field, change.after)
            author = self._author(pool_sources.get(change.field))
            audit.note(tx, author, "pool.set", change.field, limit=change.after)
        self._resources.save(self._author)
        # Saving a calendar has planned these jobs, so the next time that was read with them is old.
        planned = {job.id for job in self._resources.moving}
        self.changes.revised = [
            Revision(old, replace(new, next_run_at=None))
            if old.id in planned and new.has_times_of(old)
            else Revision(old, new)
            for old, new in self.changes.revised
        ]
        jobs.set_sources(tx, {new.id: new.source for _, new in self.adopted})
        # A follower is changed by whoever renamed the job that it follows.
        renamers = {new.id: new.updated_by for _, new in self.followers}
        self.changes.save(tx, lambda job: self._author(renamers.get(job.id, job.source)))

    def _plan_removals(self, sources: Collection[str], kept: Collection[str]) -> None:
        lock = not self._request.dry_run
        same_source = jobs.find_all(self._tx, "source", sources, lock=lock)
        may_prune = self._resources.may_prune
        gone = [
            job for job in same_source if job.id not in kept and may_prune(job.team, job.source)
        ]
        for job in gone:
            self._access.require_for(job.team)
            if lock and (successor := self._successors.get(job.name)):
                calls.hand_over(self._tx, job.id, to=successor)
        called = jobs_with_calls(self._tx, [job.id for job in gone], lock=lock)
        self.changes.removed = [job for job in gone if job.id not in called]
        paused, renamed = [], by_old_name(self.changes)
        for job in gone:
            if job.id in called and not job.pause:
                pause = Pause(self._author(job.source).name, self.now, KEPT_FOR_CALLS)
                following = replace(job, definition=following_new_names(job.definition, renamed))
                paused.append(Revision(job, following.paused(pause)))
        self._revise_outside_the_set(paused)

    def _revise_outside_the_set(self, revisions: Sequence[Revision]) -> None:
        """A job gets one new version, so that version must also follow a change of its team."""
        teams = {old.name: (old, new) for old, new in self._resources.changed_teams}
        for old, new in revisions:
            if new.team in teams and not new.unreadable:
                new = replace(new, definition=in_changed_team(new.definition, *teams[new.team]))
            self.changes.revised.append(Revision(old, new))

    def _author(self, source: str | None) -> Actor:
        return self._files.get(source or "", self._access.actor)

    def _plan_pools(self) -> list[FieldChange]:
        limits = {
            name: pool.limit for name, pool in pools.visible(self._tx, self._access.scope).items()
        }
        self._known_pools = limits.keys() | self._request.pools.keys()
        changes = [
            FieldChange(field=name, before=limits.get(name), after=pool.limit)
            for name, pool in self._request.pools.items()
            if name not in limits or (limits[name] != pool.limit and not pool.if_missing)
        ]
        if changes:
            self._access.require_for(None)
        return changes

    def _fit_to_teams(self, matches: Sequence[StoredJob | None]) -> None:
        """An entry that does not name a team leaves its job in the one that it has."""
        entries, known, problems = self._request.jobs, self._resources.teams, []
        for index, (entry, old) in enumerate(zip(entries, matches, strict=True)):
            place = f"jobs.{index}."
            if old:
                self._access.require_for(old.team)
                if old.team and "team" not in entry.model_fields_set:
                    entry = entry.model_copy(update={"team": old.team})
            elif entry.id and not self._access.actor.has(self._access.role):
                # An id could take over a deleted job's history, or hide another job's name.
                problems.append(Problem(_ID_NOT_FOR_TEAMS, f"{place}id"))
            entries[index] = entry = placed(entry, known.get(entry.team or ""))
            problems += problems_of_job(self._access, entry, known, self._known_pools, place)
        if problems:
            raise InvalidInputError(problems[:MOST_PROBLEMS])

    def _follow_teams(self, kept: Collection[str]) -> list[Revision]:
        leave = {*kept, *(job.id for job in (*self.changes.saved, *self.changes.removed))}
        by, lock = self._access.actor.name, not self._request.dry_run
        return [
            revision
            for old, new in self._resources.changed_teams
            for revision in follow_team(self._tx, old, new, by=by, leave=leave, lock=lock)
        ]

    def _matches(self) -> list[StoredJob | None]:
        """Find each entry's stored job by its id, or else by its name, or else its earlier name."""
        entries, lock = self._request.jobs, not self._request.dry_run
        names = {name for job in entries for name in (job.name, job.renamed_from) if name}

        def found(key: Literal["id", "name"], values: Collection[str]) -> dict[str, StoredJob]:
            stored = jobs.find_all(self._tx, key, values, lock=lock)
            return {getattr(job, key): job for job in stored if self._access.scope.covers(job.team)}

        by_name, by_id = found("name", names), found("id", self._last_versions)
        matches = [by_id.get(job.id or "") for job in entries]
        taken = {old.id for old in matches if old}
        for key in ("name", "renamed_from"):
            for index, entry in enumerate(entries):
                old = by_name.get(getattr(entry, key))
                if old and not matches[index] and old.id not in taken:
                    matches[index] = old
                    taken.add(old.id)
        return matches

    def _plan_job(self, entry: JobEntry, old: StoredJob | None) -> None:
        source = entry.source or self._request.source or (old.source if old else None)
        actor, now = self._author(source).name, self.now
        definition, takeover_at = entry, self._takeover_at(entry, old)
        if takeover_at:
            definition = definition.model_copy(update={"not_before": takeover_at})
        if old and "enabled" not in entry.model_fields_set and not old.enabled_once_mended:
            definition = definition.model_copy(update={"enabled": False})
        reason = verbatim(entry.pause_reason) if entry.pause_reason else None
        pause = None if definition.enabled else (old and old.pause) or Pause(actor, now, reason)
        fields: dict[str, Any] = {"source": source, "takeover_at": takeover_at}

        if old is None:
            if entry.id:
                fields |= entry.model_dump(include=set(_IMPORTED_FIELDS), exclude_none=True)
                # A deleted job's history may be under this id.
                fields["version"] = self._last_versions.get(entry.id, 0) + 1
            self.changes.created.append(
                StoredJob.new(definition, by=actor, now=now, pause=pause, **fields)
            )
        elif old.unreadable or not definition.defines_the_same(old.definition):
            new = old.revised(definition, by=actor, now=now, pause=pause)
            self.changes.revised.append(Revision(old, replace(new, **fields)))
        elif source != old.source:
            self.adopted.append(Revision(old, replace(old, source=source)))

    def _takeover_at(self, entry: JobEntry, old: StoredJob | None) -> datetime | None:
        if "not_before" in entry.model_fields_set:
            return None
        if self._request.not_before:
            return in_zone(self._request.not_before, find_zone(entry.timezone or "UTC"))
        # It is kept, or the next plain apply would start the job while cron still runs it.
        if old and old.takeover_at and old.takeover_at == old.definition.not_before:
            return old.definition.not_before
        return None
