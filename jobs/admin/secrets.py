"""Secrets, which can be set and removed but never read back."""

from jobs.admin.lookup import find_owner, find_team, is_storable
from jobs.admin.stale_writes import refuse_if_stale
from jobs.errors import NotFoundError
from jobs.messages import plural
from jobs.model.access import Access, Actor, Role, Secret, full_name
from jobs.model.base import Notice
from jobs.model.requests import SecretName, SecretRequest
from jobs.model.validation import validated
from jobs.store.access import audit
from jobs.store.access.audit import Subject
from jobs.store.catalog import secrets
from jobs.store.catalog.secrets import Vault
from jobs.store.db.transaction import Transaction
from jobs.store.store import Store

# The warning travels in a header, and proxies refuse an answer whose headers pass 4 KiB.
_LONGEST_LIST = 200


class SecretAdmin:
    def __init__(self, store: Store, vault: Vault) -> None:
        self._store = store
        self._vault = vault

    def listed(self, actor: Actor, team: str | None = None) -> list[Secret]:
        access = actor.access(Role.ADMIN)
        with self._store.read() as tx:
            wanted = team and find_team(tx, access, team).name
            found = secrets.by_name(tx, access.scope).values()
        return [
            each
            for each in found
            if actor.has(Role.ADMIN, each.team) and (not wanted or each.team == wanted)
        ]

    def put(self, actor: Actor, name: str, data: object, team: str | None = None) -> Secret:
        access = actor.access(Role.ADMIN)
        name = validated(SecretName, {"name": name}).name
        request = validated(SecretRequest, data)
        sealed = self._vault.seal(request.value)
        with self._store.write() as tx:
            secrets.lock(tx)
            team, name = _owner_and_name(tx, access, name, team)
            key = full_name(team, validated(SecretName, {"name": name}).name)
            old = secrets.by_name(tx, access.scope, [key]).get(key)
            refuse_if_stale(key, old, request.expected_version)
            secrets.put(tx, key, sealed, by=actor.name)
            audit.note(tx, actor, "secret.set", Subject(key, team=team))
            return secrets.by_name(tx, access.scope, [key])[key]

    def delete(self, actor: Actor, name: str, team: str | None = None) -> list[Notice]:
        """Return a warning if jobs use it. A leaked secret must be removable all the same."""
        warnings = self.warnings_without(actor, name, team)
        with self._store.write() as tx:
            secrets.lock(tx)
            team, name = _owner_and_name(tx, actor.access(Role.ADMIN), name, team)
            key = full_name(team, name)
            if not (is_storable(key) and secrets.remove(tx, key)):
                raise NotFoundError(secrets.not_found(key))
            audit.note(tx, actor, "secret.deleted", Subject(key, team=team))
        return warnings

    def warnings_without(self, actor: Actor, name: str, team: str | None = None) -> list[Notice]:
        """Say which jobs fail without this secret."""
        access = actor.access(Role.ADMIN)
        with self._store.read() as tx:
            team, name = _owner_and_name(tx, access, name, team)
            users = secrets.jobs_using(tx, team, name) if is_storable(name) else []
        if not users:
            return []
        listed = ", ".join(users)
        if len(listed) > _LONGEST_LIST:
            listed = listed[:_LONGEST_LIST].rsplit(", ", 1)[0] + ", …"
        warning = plural(
            "secret_in_use",
            "{count} job uses the removed secret, and fails until it is set again: {jobs}",
            "{count} jobs use the removed secret, and fail until it is set again: {jobs}",
            count=len(users),
            jobs=listed,
        )
        return [Notice.of(warning)]


def _owner_and_name(
    tx: Transaction, access: Access, name: str, team: str | None
) -> tuple[str | None, str]:
    owner, name = find_owner(tx, access, name, team)
    return owner.name if owner else None, name
