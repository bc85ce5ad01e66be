"""Secrets, which can be set and removed but never read back."""

from jobs.admin.lookup import is_storable
from jobs.errors import NotFoundError
from jobs.model.access import Actor, Role, Secret
from jobs.model.requests import SecretName, SecretRequest
from jobs.model.validation import validated
from jobs.store.access import audit
from jobs.store.catalog import secrets
from jobs.store.catalog.secrets import Vault
from jobs.store.store import Store


class SecretAdmin:
    def __init__(self, store: Store, vault: Vault) -> None:
        self._store = store
        self._vault = vault

    def listed(self, actor: Actor) -> list[Secret]:
        actor.require(Role.ADMIN)
        with self._store.read() as tx:
            return secrets.listed(tx)

    def put(self, actor: Actor, name: str, data: object) -> Secret:
        actor.require(Role.ADMIN)
        name = validated(SecretName, {"name": name}).name
        sealed = self._vault.seal(validated(SecretRequest, data).value)
        with self._store.write() as tx:
            secret = Secret(name=name, updated_by=actor.name, updated_at=tx.now)
            secrets.put(tx, secret, sealed)
            audit.note(tx, actor.name, "secret.set", name)
        return secret

    def delete(self, actor: Actor, name: str) -> None:
        actor.require(Role.ADMIN)
        with self._store.write() as tx:
            if not (is_storable(name) and secrets.remove(tx, name)):
                raise NotFoundError(secrets.not_found(name))
            audit.note(tx, actor.name, "secret.deleted", name)
