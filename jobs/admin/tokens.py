"""API tokens: issuing and revoking them, and telling who presents one."""

import hmac

from jobs.admin.lookup import find_job, find_team, is_storable
from jobs.admin.older_nodes import refuse_beside_first_release
from jobs.errors import ConflictError, NotFoundError, UnauthorizedError
from jobs.home import ADMIN_TOKEN, new_key
from jobs.messages import excerpt, message
from jobs.model import refusals
from jobs.model.access import Actor, ActorKind, NewToken, Role, Token
from jobs.model.job import SERVICE
from jobs.model.requests import TokenRequest
from jobs.model.validation import validated
from jobs.settings import Settings
from jobs.store.access import audit, tokens, users
from jobs.store.access.tokens import StoredToken
from jobs.store.catalog import jobs
from jobs.store.db.transaction import Transaction
from jobs.store.store import Store

MACHINE_ADMIN = Actor("admin", Role.ADMIN, ActorKind.TOKEN)
"""Whoever has the admin token from the settings or the data folder."""


class TokenAdmin:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings

    def authenticate(self, secret: str | None) -> Actor:
        if not secret:
            raise UnauthorizedError(
                message("token_missing", "Send a token in the header Authorization: Bearer TOKEN.")
            )
        own = self._admin_token()
        if own and hmac.compare_digest(tokens.digest(secret), tokens.digest(own)):
            return MACHINE_ADMIN
        with self._store.read() as tx:
            token = tokens.find(tx, secret)
            if token is None:
                raise UnauthorizedError(
                    message("token_invalid", "This token is unknown or has been revoked.")
                )
            if token.expires_at and token.expires_at <= tx.now:
                raise UnauthorizedError(
                    message("token_expired", "This token expired at {time}.", time=token.expires_at)
                )
        return token.to_actor()

    def listed(self, actor: Actor) -> list[Token]:
        actor.require(Role.ADMIN)
        with self._store.read() as tx:
            return [_shown(tx, each) for each in tokens.listed(tx)]

    def create(self, actor: Actor, data: object) -> NewToken:
        actor.require(Role.ADMIN)
        request = validated(TokenRequest, data)
        secret = new_key()
        with self._store.write() as tx:
            users.lock(tx)  # Removing a team takes this lock too.
            access = actor.access(Role.ADMIN)
            if request.team or request.jobs:  # An older node would not keep to the scope.
                refuse_beside_first_release(tx, self._settings, "team" if request.team else "jobs")
            token = StoredToken(
                name=request.name,
                role=request.role,
                created_by=actor.name,
                created_at=tx.now,
                expires_at=request.end(tx.now),
                team=request.team and find_team(tx, access, request.team).name,
                job_ids=request.jobs and [find_job(tx, access, each).id for each in request.jobs],
            )
            if token.name in (MACHINE_ADMIN.name, SERVICE) or not tokens.add(tx, token, secret):
                raise ConflictError(refusals.name_taken(token.name))
            details = request.model_dump(include={"role", "team", "jobs"}, exclude_none=True)
            audit.note(tx, actor, "token.created", token.name, **details)
            return NewToken(**dict(_shown(tx, token)), token=secret)

    def revoke(self, actor: Actor, name: str) -> None:
        actor.require(Role.ADMIN)
        with self._store.write() as tx:
            if not (is_storable(name) and tokens.remove(tx, name)):
                raise NotFoundError(
                    message("token_not_found", "There is no token “{name}”.", name=excerpt(name))
                )
            audit.note(tx, actor, "token.revoked", name)

    def _admin_token(self) -> str | None:
        if self._settings.admin_token:
            return self._settings.admin_token.get_secret_value()
        # It is read each time, so that replacing it needs no restart.
        return self._settings.data_folder.read(ADMIN_TOKEN)


def _shown(tx: Transaction, token: StoredToken) -> Token:
    names = sorted(job.name for job in jobs.find_all(tx, "id", token.job_ids or ()))
    return Token(**token._asdict(), jobs=None if token.job_ids is None else names)
