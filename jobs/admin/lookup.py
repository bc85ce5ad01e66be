"""Finds what a request names, or says that there is no such thing."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Self

from jobs.errors import ConflictError, NotFoundError
from jobs.messages import excerpt, message
from jobs.model import refusals
from jobs.model.access import Access, split_name
from jobs.model.fields import normal_name
from jobs.model.run import Run, RunStep
from jobs.model.step_graph import step_not_found
from jobs.model.teams import Team, team_not_found
from jobs.rules.stored_job import StoredJob
from jobs.scripts.external import RUNS_ELSEWHERE
from jobs.store.catalog import jobs, teams, versions
from jobs.store.db.transaction import Transaction
from jobs.store.reports import runs


class PreconditionFailedError(ConflictError):
    status = HTTPStatus.PRECONDITION_FAILED


class ConditionalName(str):
    """A job's id or name, with a condition that `find_job` checks in the action's transaction."""

    is_met_by: Callable[[StoredJob], bool]

    def __new__(cls, id_or_name: str, is_met_by: Callable[[StoredJob], bool]) -> Self:
        name = super().__new__(cls, id_or_name)
        name.is_met_by = is_met_by
        return name


def is_storable(text: str) -> bool:
    """A text that no database can store is the name of nothing, and must not reach a query."""
    return "\0" not in text and text == text.encode(errors="replace").decode()


def find_job(tx: Transaction, access: Access, id_or_name: str, *, lock: bool = False) -> StoredJob:
    """A job outside the actor's scope does not exist for them."""
    job = (
        jobs.find(tx, access.scope, normal_name(id_or_name), lock=lock)
        if is_storable(id_or_name)
        else None
    )
    if job is None:
        raise NotFoundError(refusals.job_not_found(id_or_name))
    access.require_for(job.team, job.id)
    if isinstance(id_or_name, ConditionalName) and not id_or_name.is_met_by(job):
        raise PreconditionFailedError(
            message(
                "precondition_failed",
                "The job is at version {version}, which this request's If-Match or If-None-Match "
                "rules out. Read it again, then repeat the request with its new ETag.",
                version=job.version,
            )
        )
    return job


def find_job_id(tx: Transaction, access: Access, id_or_name: str) -> str:
    """This also finds a job that has been deleted or renamed, since its history is kept."""
    try:
        return find_job(tx, access, id_or_name).id
    except NotFoundError:
        if is_storable(id_or_name) and (
            former := versions.id_of_former_job(tx, access.scope, normal_name(id_or_name))
        ):
            return former
        raise


def find_run(tx: Transaction, access: Access, run_id: int) -> Run:
    run = runs.find(tx, access.scope, run_id) if 0 < run_id < 2**63 else None
    if run is None:
        raise NotFoundError(message("run_not_found", "There is no run {run}.", run=excerpt(run_id)))
    access.require_for(run.team, run.job_id)
    return run


def find_step(run: Run, name: str) -> RunStep:
    by_name = {step.name: step for step in run.steps}
    if step := by_name.get(normal_name(name)):
        return step
    raise NotFoundError(step_not_found(name, by_name))


def find_team(tx: Transaction, access: Access, name: str) -> Team:
    name = normal_name(name)
    team = teams.by_name(tx, access.scope, [name]).get(name) if is_storable(name) else None
    if team is None:
        raise NotFoundError(team_not_found(name))
    access.require_for(team.name)
    return team


def find_owner(
    tx: Transaction, access: Access, name: str, team: str | None
) -> tuple[Team | None, str]:
    """Return the team and the own name of a secret or channel, whose name may have both."""
    if not team:
        team, name = split_name(name, teams.by_name(tx, access.scope))
    if team := team or access.actor.only_team(access.role):
        return find_team(tx, access, team), name
    access.require_for(None)
    return None, name


def refuse_if_external(job: StoredJob) -> None:
    if job.definition.is_external:
        raise ConflictError(RUNS_ELSEWHERE)
