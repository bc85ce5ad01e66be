"""Creating, changing and removing the console's users."""

from contextlib import suppress

from jobs.admin.lookup import is_storable
from jobs.admin.passwords import hash_password
from jobs.admin.stale_writes import refuse_if_stale
from jobs.errors import (
    ConflictError,
    ForbiddenError,
    InvalidInputError,
    JobclockError,
    NotFoundError,
)
from jobs.messages import excerpt, message
from jobs.model import refusals
from jobs.model.access import EVERYTHING, Actor, ActorKind, Role, caseless
from jobs.model.job import SERVICE
from jobs.model.teams import team_not_found
from jobs.model.user import Credentials, NewUser, Roles, User, UserChange, role_from
from jobs.model.validation import validated
from jobs.store.access import audit, users
from jobs.store.catalog import teams
from jobs.store.catalog.secrets import Vault
from jobs.store.db.transaction import Transaction
from jobs.store.store import Store

_INVITATION = "create the first admin"
_USED_LINK = message("used_link", "This link is wrong, or has been used already.")


class UserAdmin:
    def __init__(self, store: Store, vault: Vault) -> None:
        self._store = store
        self._vault = vault

    def exist(self) -> bool:
        with self._store.read() as tx:
            return users.count_admins(tx) > 0

    def invitation(self) -> str | None:
        """Return the key that creates the first admin. It is sealed, so any node can check it."""
        return None if self.exist() else self._vault.seal(_INVITATION)

    def check_invitation(self, key: str) -> None:
        genuine = False
        with suppress(JobclockError):
            genuine = key.isascii() and self._vault.unseal("invitation", key) == _INVITATION
        if not genuine or self.exist():
            raise ForbiddenError(_USED_LINK)

    def create_first(self, key: str, data: object) -> User:
        self.check_invitation(key)
        request = validated(Credentials, data)
        password_hash = hash_password(request.password)
        with self._store.write() as tx:
            users.lock(tx)
            if users.count_admins(tx):
                raise ForbiddenError(_USED_LINK)
            return _add(
                tx,
                Actor(request.name, Role.ADMIN, ActorKind.USER),
                request.name,
                Roles(Role.ADMIN),
                password_hash,
            )

    def restore_admin(self, actor: Actor, data: object) -> None:
        """Make the user an admin with this password, and create the user if need be."""
        actor.require(Role.ADMIN)
        request = validated(Credentials, data)
        password_hash = hash_password(request.password)
        with self._store.write() as tx:
            users.lock(tx)
            if user := users.find(tx, users.stored_name(tx, request.name) or ""):
                _change(tx, actor, user, Roles(Role.ADMIN, user.teams), password_hash)
            else:
                _add(tx, actor, request.name, Roles(Role.ADMIN), password_hash)

    def listed(self, actor: Actor) -> list[User]:
        actor.require(Role.ADMIN)
        with self._store.read() as tx:
            return users.listed(tx)

    def create(self, actor: Actor, data: object) -> User:
        actor.require(Role.ADMIN)
        request = validated(NewUser, data)
        password_hash = hash_password(request.password)
        with self._store.write() as tx:
            users.lock(tx)
            roles = _checked(tx, Roles(role_from(request.role), request.teams))
            return _add(tx, actor, request.name, roles, password_hash)

    def update(self, actor: Actor, name: str, data: object) -> User:
        actor.require(Role.ADMIN)
        change = validated(UserChange, data)
        password_hash = change.password and hash_password(change.password)
        with self._store.write() as tx:
            users.lock(tx)
            old = users.find(tx, name) if is_storable(name) else None
            refuse_if_stale(name, old, change.expected_version)
            old = _lock_existing(tx, name)
            role = role_from(change.role) if change.role else old.role
            roles = Roles(role, old.teams if change.teams is None else change.teams)
            _change(
                tx, actor, old, roles if roles == old.roles else _checked(tx, roles), password_hash
            )
            _keep_an_admin(tx, old)
            return next(user for user in users.listed(tx) if user.name == name)

    def delete(self, actor: Actor, name: str) -> None:
        actor.require(Role.ADMIN)
        with self._store.write() as tx:
            old = _lock_existing(tx, name)
            users.remove(tx, name)
            _keep_an_admin(tx, old)
            audit.note(tx, actor, "user.deleted", name)


def _add(tx: Transaction, by: Actor, name: str, roles: Roles, password_hash: str) -> User:
    if caseless(name) == SERVICE or users.names_like(tx, name):
        raise ConflictError(refusals.name_taken(name))
    user = users.add(tx, name, roles, password_hash, by=by.name)
    users.forget_guesses(tx, name)
    audit.note(tx, by, "user.created", name, **roles.to_data())
    return user


def _checked(tx: Transaction, roles: Roles) -> Roles:
    if not (roles.role or roles.teams):
        raise InvalidInputError.at("role", refusals.REQUIRED)
    for name in sorted(roles.teams.keys() - teams.by_name(tx, EVERYTHING).keys()):
        raise InvalidInputError.at("teams", team_not_found(name))
    return roles


def _change(
    tx: Transaction, by: Actor, user: User, roles: Roles, password_hash: str | None
) -> None:
    if user.issuer:
        raise ConflictError(
            message(
                "user_of_provider",
                "“{name}” signs in through the provider, whose groups decide the roles.",
                name=user.name,
            )
        )
    if roles != user.roles:
        users.set_roles(tx, user.name, roles)
        audit.note(tx, by, "user.role_set", user.name, **roles.to_data())
    if password_hash:
        users.set_password(tx, user.name, password_hash)
        audit.note(tx, by, "user.password_set", user.name)


def _lock_existing(tx: Transaction, name: str) -> User:
    users.lock(tx)
    if is_storable(name) and (user := users.find(tx, name)):
        return user
    raise NotFoundError(message("user_not_found", "There is no user “{name}”.", name=excerpt(name)))


def _keep_an_admin(tx: Transaction, changed: User) -> None:
    """This also keeps the link for the first admin from working again."""
    if changed.role is Role.ADMIN and not changed.issuer and not users.count_admins(tx):
        raise ConflictError(message("last_admin", "At least one user must stay an admin."))
