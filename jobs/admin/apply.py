"""Makes the stored jobs match a set of definitions, all or nothing."""

from collections.abc import Collection, Mapping
from itertools import islice

from jobs.admin.apply_answer import ApplyAnswer
from jobs.admin.crontab_lines import with_stored_names
from jobs.admin.job_plan import JobPlan
from jobs.admin.resource_plan import ResourcePlan
from jobs.admin.stale_writes import refuse_if_plan_is_stale
from jobs.admin.team_of_set import for_its_team
from jobs.admin.undone_changes import undone_changes
from jobs.errors import InvalidInputError, Problem, TooLargeError
from jobs.log import log
from jobs.memory import releasing_memory
from jobs.messages import message
from jobs.model.access import Actor, Role
from jobs.model.job_set import ApplyRequest, ApplyResult
from jobs.model.validation import as_mapping, validated
from jobs.settings import Settings
from jobs.store.catalog import jobs
from jobs.store.catalog.secrets import Vault
from jobs.store.store import Store

_MOST_LOGGED_WARNINGS = 100


class Applier:
    def __init__(self, store: Store, settings: Settings, vault: Vault) -> None:
        self._store, self._settings, self._vault = store, settings, vault

    @releasing_memory()
    def apply(
        self,
        actor: Actor,
        data: object,
        *,
        served: Collection[str] = (),
        pool_sources: Mapping[str, str] | None = None,
    ) -> ApplyResult:
        """`served` names the sources that a service serves. They are pruned even when empty, and
        must not keep it from starting: an active job may go, and a channel may be missing. Each is
        the author of its own changes, and `pool_sources` says which of them has each pool.
        """
        access = actor.access(Role.VIEWER)
        if not (actor.has_anywhere(Role.ADMIN) or _asks_for_a_dry_run(data)):
            actor.access(Role.ADMIN)
        request = validated(ApplyRequest, data)
        if not request.dry_run:
            access = actor.access(Role.ADMIN)
        _check_pruning(request)
        request.jobs[:] = [entry.with_zone(self._settings.timezone) for entry in request.jobs]
        with self._store.read() if request.dry_run else self._store.write() as tx:
            if not request.dry_run:
                jobs.lock_definitions(tx)
            access, request = for_its_team(tx, access, request)
            request.jobs[:], doubts = with_stored_names(tx, access.scope, request)
            resources = ResourcePlan(tx, access, request, self._settings, self._vault, served)
            pruned = served or (_sources_of(request) if request.prune or request.sync else ())
            plan = JobPlan(tx, access, request, resources, served=served, pruned=pruned)
            if request.expected_version is not None:
                refuse_if_plan_is_stale(plan.version, request.expected_version)
            remove_active = bool(served) or request.sync or request.dry_run
            plan.changes.check(tx, self._settings, remove_active=remove_active)
            plan.check_references(channels_may_be_missing=bool(served))
            answer = ApplyAnswer(tx, request, plan, resources, self._settings)
            undone = undone_changes(tx, plan.changes) if served else []
            plan.changes.undoes = {each.job.id: each.by for each in undone}
            if not request.dry_run:
                plan.save(pool_sources or {})
        result = answer.result({} if plan.changes.removed else doubts)
        for job, _, detail in undone:
            log.warning("job.change_undone", job=job.name, file=job.source, detail=detail)
        if served:
            _log_warnings(result)
        return result


def _log_warnings(result: ApplyResult) -> None:
    """Nobody gets the answer to an apply of served files, so its warnings go to the log."""
    found = ((change.name, each) for change in result.changes for each in change.warnings)
    for job, warning in islice(found, _MOST_LOGGED_WARNINGS):
        log.warning("job.warning", job=job, detail=warning.detail)
    for each in result.warnings[:_MOST_LOGGED_WARNINGS]:
        log.warning("file.warning", field=f"{each.section}.{each.name}", detail=each.detail)


def _sources_of(request: ApplyRequest) -> set[str]:
    if request.sync and request.source:
        return {request.source}
    return set(filter(None, _source_of_each(request)))


def _source_of_each(request: ApplyRequest) -> list[str | None]:
    own = [job.source for job in request.jobs] + [each.source for *_, each in request.resources()]
    return [source or request.source for source in own]


def _asks_for_a_dry_run(data: object) -> bool:
    try:
        return as_mapping(data).get("dry_run") is True
    except (InvalidInputError, TooLargeError):
        return False


def _check_pruning(request: ApplyRequest) -> None:
    if not (request.prune or request.sync):
        return
    if not (_source_of_each(request) or (request.sync and request.source)):
        refusal = message(
            "prune_everything", "The set has no jobs, so pruning would remove all of this source."
        )
        raise InvalidInputError([Problem(refusal, "jobs")])
    if not (request.source or all(job.source for job in request.jobs)) or not _sources_of(request):
        refusal = message("prune_without_source", "Pruning needs a source to keep to.")
        raise InvalidInputError([Problem(refusal, "source")])
