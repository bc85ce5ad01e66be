"""Secrets, encrypted with the SECRET_KEY before they reach the database."""

import base64
import hashlib
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from sqlalchemy import delete, select

from jobs.errors import JobclockError
from jobs.messages import Message, excerpt, message
from jobs.model.access import Scope, Secret, split_name
from jobs.model.versioning import version_of
from jobs.store.catalog import jobs, teams
from jobs.store.db.batch import among
from jobs.store.db.schema import secrets
from jobs.store.db.transaction import Transaction

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


class Vault:
    """It imports cryptography at its first use, which saves a service without secrets 6 MB."""

    def __init__(self, secret_key: str) -> None:
        self._secret_key = secret_key

    @cached_property
    def _cipher(self) -> "Fernet":
        from cryptography.fernet import Fernet

        # The key is stretched, since people choose it. The salt is fixed so that all nodes agree.
        key = hashlib.scrypt(
            self._secret_key.encode(), salt=b"jobclock", n=2**14, r=8, p=1, dklen=32
        )
        return Fernet(base64.urlsafe_b64encode(key))

    def seal(self, value: str) -> str:
        return self._cipher.encrypt(value.encode()).decode()

    def unseal(self, name: str, sealed: str | None) -> str:
        from cryptography.fernet import InvalidToken

        if sealed is None:
            raise JobclockError(not_found(name))
        try:
            return self._cipher.decrypt(sealed).decode()
        except InvalidToken:
            raise JobclockError(
                message(
                    "wrong_secret_key",
                    "“{name}” was stored with another SECRET_KEY. Give this node that key as "
                    "JOBCLOCK_SECRET_KEY, or set the value again.",
                    name=name,
                )
            ) from None


def not_found(name: str) -> Message:
    return message("secret_not_found", "There is no secret “{name}”.", name=excerpt(name))


def sealed(tx: Transaction, names: Collection[str] | None = None) -> dict[str, str]:
    """Return the encrypted values of those named secrets that exist, or of all secrets."""
    query = select(secrets.c.name, secrets.c.sealed)
    if names is None:
        return tx.pairs(query)
    return tx.pairs(query.where(among(secrets.c.name, names))) if names else {}


def names(tx: Transaction) -> list[str]:
    return list(tx.execute(select(secrets.c.name)).scalars())


def jobs_using(tx: Transaction, team: str | None, name: str) -> list[str]:
    """Search the definitions, since the jobs that release 0.1.0 saves are in no index of this."""
    return sorted(
        job.name
        for job in jobs.mentioning(tx, name)
        if job.team == team and any(name in script.secrets for script in job.definition.scripts())
    )


def lock(tx: Transaction) -> None:
    """Changes to secrets take turns, so that a check of a version holds until the commit."""
    tx.lock("secrets")


def by_name(
    tx: Transaction, scope: Scope, names: Collection[str] | None = None
) -> dict[str, Secret]:
    """Return those of the named secrets that exist, or all secrets, by their full names."""
    query = select(secrets).order_by(secrets.c.name)
    rows = tx.execute(query if names is None else query.where(among(secrets.c.name, names))).all()
    known, found = teams.by_name(tx, scope), {}
    for row in rows:
        team, name = split_name(row.name, known)
        if scope.covers(team):
            facts = {"team": team, "name": name, "version": version_of(row.sealed)}
            found[row.name] = Secret(**{**row._mapping, **facts})
    return found


def put(tx: Transaction, name: str, sealed_value: str, *, by: str) -> None:
    tx.put(secrets, name=name, sealed=sealed_value, updated_by=by, updated_at=tx.now)


def remove(tx: Transaction, name: str) -> bool:
    return tx.execute(delete(secrets).where(secrets.c.name == name)).rowcount > 0
