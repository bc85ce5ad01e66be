"""API tokens. Only their hashes are stored."""

import hashlib

from sqlalchemy import delete, select

from jobs.model.access import Token
from jobs.store.db.schema import tokens
from jobs.store.db.transaction import Transaction

_TOKENS = select(*tokens.c[tuple(Token.model_fields)]).order_by(tokens.c.name)


def digest(secret: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def add(tx: Transaction, token: Token, secret: str) -> bool:
    """Return False if the name is taken."""
    insert = tx.insert(tokens).values(**token.model_dump(), digest=digest(secret))
    return tx.execute(insert.on_conflict_do_nothing().returning(tokens.c.name)).first() is not None


def find(tx: Transaction, secret: str) -> Token | None:
    row = tx.execute(_TOKENS.where(tokens.c.digest == digest(secret))).first()
    return Token(**row._mapping) if row else None


def listed(tx: Transaction) -> list[Token]:
    return [Token(**row._mapping) for row in tx.execute(_TOKENS)]


def remove(tx: Transaction, name: str) -> bool:
    return tx.execute(delete(tokens).where(tokens.c.name == name)).rowcount > 0
