"""Secrets, which can be set and removed but never read back."""

from jobs.admin.lookup import is_storable
from jobs.admin.stale_writes import refuse_if_stale
from jobs.errors import NotFoundError
from jobs.messages import plural
from jobs.model.access import Actor, Role, Secret
from jobs.model.base import Notice
from jobs.model.requests import SecretName, SecretRequest
from jobs.model.validation import validated
from jobs.store.access import audit
from jobs.store.catalog import secrets
from jobs.store.catalog.secrets import Vault
from jobs.store.store import Store

# The warning travels in a header, and proxies refuse an answer whose headers pass 4 KiB.
_LONGEST_LIST = 200


class SecretAdmin:
    def __init__(self, store: Store, vault: Vault) -> None:
        self._store = store
        self._vault = vault

    def listed(self, actor: Actor) -> list[Secret]:
        actor.require(Role.ADMIN)
        with self._store.read() as tx:
            return list(secrets.by_name(tx).values())

    def put(self, actor: Actor, name: str, data: object) -> Secret:
        actor.require(Role.ADMIN)
        name = validated(SecretName, {"name": name}).name
        request = validated(SecretRequest, data)
        sealed = self._vault.seal(request.value)
        with self._store.write() as tx:
            secrets.lock(tx)
            refuse_if_stale(name, secrets.by_name(tx, [name]).get(name), request.expected_version)
            secrets.put(tx, name, sealed, by=actor.name)
            audit.note(tx, actor, "secret.set", name)
            return secrets.by_name(tx, [name])[name]

    def delete(self, actor: Actor, name: str) -> list[Notice]:
        """Return a warning if jobs use it. A leaked secret must be removable all the same."""
        warnings = self.warnings_without(actor, name)
        with self._store.write() as tx:
            secrets.lock(tx)
            if not (is_storable(name) and secrets.remove(tx, name)):
                raise NotFoundError(secrets.not_found(name))
            audit.note(tx, actor, "secret.deleted", name)
        return warnings

    def warnings_without(self, actor: Actor, name: str) -> list[Notice]:
        """Say which jobs fail without this secret."""
        actor.require(Role.ADMIN)
        with self._store.read() as tx:
            users = secrets.jobs_using(tx, name) if is_storable(name) else []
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
