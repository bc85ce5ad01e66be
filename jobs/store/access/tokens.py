"""API tokens. Only their hashes are stored."""

import hashlib
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, select

from jobs.model.access import Actor, ActorKind, Role
from jobs.store.db.schema import tokens
from jobs.store.db.transaction import Transaction


class StoredToken(NamedTuple):
    name: str
    role: Role
    created_by: str
    created_at: datetime
    expires_at: datetime | None
    team: str | None
    job_ids: list[str] | None

    def to_actor(self) -> Actor:
        if self.team is None and self.job_ids is None:
            return Actor(self.name, self.role, ActorKind.TOKEN)
        teams = {self.team: self.role} if self.team else {}
        jobs = dict.fromkeys(self.job_ids or (), self.role)
        return Actor(self.name, None, ActorKind.TOKEN, teams, jobs)


_TOKENS = select(*tokens.c[StoredToken._fields]).order_by(tokens.c.name)


def digest(secret: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def add(tx: Transaction, token: StoredToken, secret: str) -> bool:
    """Return False if the name is taken."""
    insert = tx.insert(tokens).values(**token._asdict(), digest=digest(secret))
    return tx.execute(insert.on_conflict_do_nothing().returning(tokens.c.name)).first() is not None


def find(tx: Transaction, secret: str) -> StoredToken | None:
    row = tx.execute(_TOKENS.where(tokens.c.digest == digest(secret))).first()
    return StoredToken(*row) if row else None


def listed(tx: Transaction) -> list[StoredToken]:
    return [StoredToken(*row) for row in tx.execute(_TOKENS)]


def remove(tx: Transaction, name: str) -> bool:
    return tx.execute(delete(tokens).where(tokens.c.name == name)).rowcount > 0


def remove_those_of(tx: Transaction, team: str) -> list[str]:
    removed = delete(tokens).where(tokens.c.team == team).returning(tokens.c.name)
    return list(tx.execute(removed).scalars())
