"""Users, their sign-ins, and wrong guesses at their passwords. No secret is stored as it is."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Row, delete, func, insert, select, update

from jobs.model.access import NO_ROLE, Role, caseless
from jobs.model.user import GUESSES_REMEMBERED, SIGN_IN_LIFETIME, Person, Roles, User, WrongGuesses
from jobs.model.versioning import version_of
from jobs.store.access.tokens import digest
from jobs.store.db.schema import sign_ins, users, wrong_guesses
from jobs.store.db.transaction import Transaction

_USERS = select(users).order_by(users.c.name)


def lock(tx: Transaction) -> None:
    """Changes to users take turns, so that a count of the admins holds until the commit."""
    tx.lock("users")


def listed(tx: Transaction) -> list[User]:
    return [_from_row(row) for row in tx.execute(_USERS)]


def count_admins(tx: Transaction) -> int:
    """Only those with a password count, since the sign-on provider may be down."""
    query = select(func.count()).where(users.c.role == Role.ADMIN, users.c.issuer.is_(None))
    return int(tx.execute(query).scalar_one())


def password_hash(tx: Transaction, name: str) -> str | None:
    return tx.execute(select(users.c.password_hash).where(users.c.name == name)).scalar()


def find(tx: Transaction, name: str) -> User | None:
    row = tx.execute(_USERS.where(users.c.name == name)).first()
    return _from_row(row) if row else None


def find_person(tx: Transaction, person: Person) -> User | None:
    row = tx.execute(_USERS.filter_by(issuer=person.issuer, subject=person.subject)).first()
    return _from_row(row) if row else None


def names_like(tx: Transaction, name: str) -> list[str]:
    """Return the users' names that equal this one in any letter case."""
    wanted, names = caseless(name), tx.execute(select(users.c.name)).scalars()
    return [each for each in names if caseless(each) == wanted]


def stored_name(tx: Transaction, typed: str) -> str | None:
    """Release 0.1.0 allowed users that differ only in case. Each of those needs its exact name."""
    alike = names_like(tx, typed)
    if typed in alike:
        return typed
    return alike[0] if len(alike) == 1 else None


def add(tx: Transaction, name: str, roles: Roles, proof: str | Person, *, by: str) -> User:
    """`proof` is the hash of a password, or who the user is at the sign-on provider."""
    values = {"name": name, **_columns_of(roles), "created_by": by, "created_at": tx.now}
    if isinstance(proof, Person):
        values |= {"password_hash": "", "issuer": proof.issuer, "subject": proof.subject}
    else:
        values |= {"password_hash": proof}
    return _from_row(tx.execute(insert(users).values(values).returning(users)).one())


def set_roles(tx: Transaction, name: str, roles: Roles) -> None:
    tx.execute(update(users).where(users.c.name == name).values(_columns_of(roles)))


def set_password(tx: Transaction, name: str, password_hash: str) -> None:
    """Whoever knew the old password is signed out."""
    tx.execute(update(users).where(users.c.name == name).values(password_hash=password_hash))
    sign_out_everywhere(tx, name)
    forget_guesses(tx, name)


def sign_out_everywhere(tx: Transaction, name: str) -> None:
    tx.execute(delete(sign_ins).where(sign_ins.c.user_name == name))


def remove(tx: Transaction, name: str) -> None:
    tx.execute(delete(users).where(users.c.name == name))


def add_sign_in(
    tx: Transaction, name: str, secret: str, lifetime: timedelta = SIGN_IN_LIFETIME
) -> None:
    tx.execute(delete(sign_ins).where(sign_ins.c.expires_at <= tx.now))
    tx.put(sign_ins, digest=digest(secret), user_name=name, expires_at=tx.now + lifetime)


def signed_in(tx: Transaction, secret: str) -> User | None:
    valid = (sign_ins.c.digest == digest(secret), sign_ins.c.expires_at > tx.now)
    row = tx.execute(_USERS.join(sign_ins).where(*valid)).first()
    return _from_row(row) if row else None


def remove_sign_in(tx: Transaction, secret: str) -> None:
    tx.execute(delete(sign_ins).where(sign_ins.c.digest == digest(secret)))


def guesses_at(tx: Transaction, name: str) -> WrongGuesses:
    """Guesses are kept under the name's hash, since people type passwords there too."""
    tx.execute(delete(wrong_guesses).where(wrong_guesses.c.last_at < tx.now - GUESSES_REMEMBERED))
    query = select(*wrong_guesses.c[WrongGuesses._fields]).filter_by(key=digest(name))
    row = tx.execute(query).first()
    return WrongGuesses(*row) if row else WrongGuesses(0, tx.now)


def set_guesses(tx: Transaction, name: str, guesses: int) -> None:
    tx.put(wrong_guesses, key=digest(name), guesses=guesses, last_at=tx.now)


def forget_guesses(tx: Transaction, name: str) -> None:
    tx.execute(delete(wrong_guesses).filter_by(key=digest(name)))


def _columns_of(roles: Roles) -> dict[str, Any]:
    return {"role": roles.role or NO_ROLE, "teams": dict(sorted(roles.teams.items())) or None}


def _from_row(row: Row[*tuple[Any, ...]]) -> User:
    roles = {"role": None if row.role == NO_ROLE else row.role, "teams": row.teams or {}}
    return User(**{**row._mapping, **roles}, version=version_of(roles, row.password_hash))
