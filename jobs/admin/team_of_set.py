"""Works out which team a set of jobs is for, and gives the team all that is in the set."""

from collections.abc import Mapping
from typing import TypeVar

from jobs.errors import InvalidInputError
from jobs.model.access import Access, Role, full_name, split_name
from jobs.model.job_set import ApplyRequest
from jobs.model.teams import team_not_found
from jobs.store.catalog import teams
from jobs.store.db.transaction import Transaction

Entry = TypeVar("Entry")


def for_its_team(
    tx: Transaction, access: Access, request: ApplyRequest
) -> tuple[Access, ApplyRequest]:
    """An apply for one team has no rights outside it, whoever asks for it."""
    actor, named = access.actor, {job.team for job in request.jobs} - {None}
    implied = actor.only_team(Role.ADMIN) or actor.only_team(access.role)
    if not (name := request.team or (implied if named <= {implied} else None)):
        return access, request
    if not teams.by_name(tx, access.scope, [name]):
        raise InvalidInputError.at("team", team_not_found(name))

    changed = {
        "jobs": [job.model_copy(update={"team": job.team or name}) for job in request.jobs],
        "channels": owned_by(name, request.channels),
        "secrets": owned_by(name, request.secrets),
    }
    return actor.within(name).access(access.role), request.model_copy(update=changed)


def owned_by(team: str, entries: Mapping[str, Entry]) -> dict[str, Entry]:
    return {
        key if split_name(key)[0] else full_name(team, key): each for key, each in entries.items()
    }
