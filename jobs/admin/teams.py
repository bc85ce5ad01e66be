"""Teams. Only an admin of the whole installation changes them."""

from jobs.admin.lookup import find_team
from jobs.admin.older_nodes import refuse_beside_first_release
from jobs.admin.saving import Changes
from jobs.admin.stale_writes import refuse_if_stale
from jobs.admin.team_checks import follow_team, problems_of_team
from jobs.errors import ConflictError, InvalidInputError
from jobs.messages import message
from jobs.model.access import EVERYTHING, Actor, Role, Scope
from jobs.model.requests import KeyName
from jobs.model.teams import Team, TeamRequest, TeamSettings
from jobs.model.user import Roles
from jobs.model.validation import as_mapping, validated
from jobs.settings import Settings
from jobs.store.access import audit, tokens, users
from jobs.store.access.audit import Subject
from jobs.store.alerts import channels
from jobs.store.catalog import jobs, pools, secrets, teams
from jobs.store.db.transaction import Transaction
from jobs.store.store import Store

_READ_ONLY = Team.model_fields.keys() - TeamSettings.model_fields.keys()


class TeamAdmin:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings

    def listed(self, actor: Actor) -> list[Team]:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return list(teams.by_name(tx, access.scope).values())

    def put(self, actor: Actor, name: str, data: object) -> Team:
        """A client may send back a team as it got it."""
        actor.require(Role.ADMIN)
        name = validated(KeyName, {"name": name}).name
        given = {key: value for key, value in as_mapping(data).items() if key not in _READ_ONLY}
        request = validated(TeamRequest, given)
        with self._store.write() as tx:
            jobs.lock_definitions(tx)
            known = teams.by_name(tx, EVERYTHING)
            refuse_if_stale(name, old := known.get(name), request.expected_version)
            refuse_beside_first_release(tx, self._settings, "team")
            if problems := list(
                problems_of_team(tx, name, {**known, name: request}, pools.by_name(tx))
            ):
                raise InvalidInputError(problems)
            teams.put(tx, name, request, by=actor.name)
            audit.note(tx, actor, "team.set", Subject(name, team=name))
            if old:
                Changes(revised=follow_team(tx, old, request, by=actor.name)).save(
                    tx, lambda job: actor
                )
            return teams.by_name(tx, EVERYTHING, [name])[name]

    def delete(self, actor: Actor, name: str) -> None:
        """Its tokens are revoked, and its users lose their roles in it."""
        actor.require(Role.ADMIN)
        with self._store.write() as tx:
            jobs.lock_definitions(tx)
            secrets.lock(tx)
            users.lock(tx)
            name = find_team(tx, actor.access(Role.ADMIN), name).name
            _refuse_unless_empty(tx, name)
            for token in tokens.remove_those_of(tx, name):
                audit.note(tx, actor, "token.revoked", token)
            for user in users.listed(tx):
                if name in user.teams:
                    others = {team: role for team, role in user.teams.items() if team != name}
                    users.set_roles(tx, user.name, Roles(user.role, others))
            teams.remove(tx, name)
            audit.note(tx, actor, "team.deleted", name)


def _refuse_unless_empty(tx: Transaction, name: str) -> None:
    scope = Scope(frozenset([name]))
    owned = (*secrets.by_name(tx, scope).values(), *channels.listed(tx, scope))
    for held in [job.name for job in jobs.of_team(tx, name)] + [each.name for each in owned]:
        raise ConflictError(
            message(
                "team_not_empty",
                "The team still has “{name}”. Remove or move its jobs, secrets and channels first.",
                name=held,
            )
        )
