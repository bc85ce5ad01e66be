"""Keeps jobs within what their teams allow, whether the job changes or the team."""

from collections.abc import Collection, Iterator, Mapping

from jobs.admin.saving import Revision
from jobs.errors import ConflictError, Problem
from jobs.messages import message
from jobs.model import refusals
from jobs.model.access import EVERYTHING, Access, Actor, Role, full_name
from jobs.model.definition import JobDefinition
from jobs.model.teams import Team, TeamSettings, team_not_found
from jobs.rules.teams import breaches, placed, relabelled
from jobs.store.catalog import jobs, secrets, teams
from jobs.store.db.transaction import Transaction


def in_its_team(tx: Transaction, actor: Actor, job: JobDefinition) -> JobDefinition:
    """Fill in what the admin of a team need not say: the team, and its labels."""
    if not (name := job.team or actor.only_team(Role.ADMIN)):
        return job
    team = teams.by_name(tx, actor.scope, [name]).get(name)
    return placed(job.model_copy(update={"team": name}), team)


def problems_of_job(
    access: Access,
    job: JobDefinition,
    known_teams: Mapping[str, TeamSettings],
    known_pools: Collection[str],
    prefix: str = "",
) -> list[Problem]:
    """Raise if the actor may not save it. `known_teams` has only those that the actor can see."""
    found: list[Problem] = []
    if job.team is None and not access.actor.has(access.role):
        found = [Problem(refusals.REQUIRED, "team")]
    elif job.team and job.team not in known_teams:
        found = [Problem(team_not_found(job.team), "team")]
    elif job.team:
        access.require_for(job.team)
        found = list(breaches(job, known_teams[job.team]))
    found = found or list(_unknown_pools(job, known_pools))
    return [Problem(each.message, prefix + each.field) for each in found]


def problems_of_team(
    tx: Transaction, name: str, after: Mapping[str, TeamSettings], known_pools: Collection[str]
) -> Iterator[Problem]:
    """`after` has every team as it would be."""
    team = after[name]
    for pool in team.pools:
        if pool not in known_pools:
            yield Problem(refusals.pool_not_found(pool), "pools")
    for other_name, other in after.items():
        is_shared = other_name != name and team.user and other.user == team.user
        if is_shared and not (team.trusted and other.trusted):
            refusal = message(
                "team_user_taken",
                "The team “{name}” has this user, so each could read the other's secrets.",
                name=other_name,
            )
            yield Problem(refusal, "user")
    if not teams.by_name(tx, EVERYTHING, [name]):
        for secret in secrets.names(tx):
            if secret.startswith(full_name(name, "")):  # The new team would get it.
                yield Problem(refusals.name_taken(secret), "name")


def follow_team(
    tx: Transaction,
    old: Team,
    new: TeamSettings,
    *,
    by: str,
    leave: Collection[str] = (),
    lock: bool = True,
) -> list[Revision]:
    """Return the next version of each job whose target follows the team's labels.

    `leave` has the ids of jobs that the caller changes itself.
    """
    revisions = []
    for job in jobs.of_team(tx, old.name, lock=lock):
        if job.id in leave or job.unreadable:
            continue
        definition = in_changed_team(job.definition, old, new)
        if definition != job.definition:
            revisions.append(Revision(job, job.revised(definition, by=by, now=tx.now)))
    return revisions


def in_changed_team(job: JobDefinition, old: TeamSettings, new: TeamSettings) -> JobDefinition:
    """Return the job with the team's new labels, or raise if it no longer fits the team."""
    job = relabelled(job, old, new)
    for problem in breaches(job, new):
        raise ConflictError(
            message(
                "job_outside_team",
                "The job “{job}” would no longer fit the team. Change its {field} first.",
                job=job.name,
                field=problem.field,
            )
        )
    return job


def _unknown_pools(job: JobDefinition, known: Collection[str]) -> Iterator[Problem]:
    places = {f"steps.{index}.pool": step.pool for index, step in enumerate(job.steps)}
    for place, pool in {"pool": job.pool, **places}.items():
        if pool and pool not in known:
            yield Problem(refusals.pool_not_found(pool), place)
