"""Signing in with a password, and telling who a browser's cookie belongs to."""

from datetime import timedelta
from http import HTTPStatus
from math import ceil

from jobs.admin import passwords
from jobs.admin.lookup import is_storable
from jobs.errors import InvalidInputError, JobclockError, UnauthorizedError
from jobs.home import new_key
from jobs.messages import message
from jobs.model.access import Actor, ActorKind, caseless
from jobs.model.fields import normal_name
from jobs.model.user import PasswordChange
from jobs.model.validation import validated
from jobs.store.access import audit, users
from jobs.store.db.transaction import Transaction
from jobs.store.store import Store

_WRONG = message("wrong_password", "The name or the password is wrong.")


class TooManyGuessesError(JobclockError):
    status = HTTPStatus.TOO_MANY_REQUESTS


class SignIns:
    def __init__(self, store: Store) -> None:
        self._store = store

    def sign_in(self, name: str, password: str) -> str:
        """Return the secret for the browser's cookie."""
        typed = normal_name(name.strip())
        with self._store.read() as tx:
            # An unknown name has one count of guesses for all its spellings too. Otherwise the
            # counts would show which names exist.
            name = users.stored_name(tx, typed) or caseless(typed)
        checked = self._check(name, password)
        with self._store.write() as tx:
            return _start_sign_in(tx, name, checked)

    def actor_of(self, secret: str) -> Actor | None:
        with self._store.read() as tx:
            user = users.signed_in(tx, secret)
        return (
            Actor(user.name, user.role, ActorKind.USER, user.teams, has_password=not user.issuer)
            if user
            else None
        )

    def sign_out(self, secret: str) -> None:
        with self._store.write() as tx:
            users.remove_sign_in(tx, secret)

    def change_password(self, actor: Actor, data: object) -> str:
        """Sign the user out everywhere, and return a new secret for this browser."""
        change = validated(PasswordChange, data)
        try:
            checked = self._check(actor.name, change.current_password)
        except UnauthorizedError:
            raise InvalidInputError.at("current_password", _WRONG) from None
        password_hash = passwords.hash_password(change.password)
        with self._store.write() as tx:
            _lock_unchanged(tx, actor.name, checked)
            users.set_password(tx, actor.name, password_hash)
            audit.note(tx, actor, "user.password_set", actor.name)
            return _start_sign_in(tx, actor.name, password_hash)

    def _check(self, name: str, password: str) -> str:
        """Return the hash that the password matches, or raise."""
        with self._store.write() as tx:
            users.lock(tx)
            wrong = users.guesses_at(tx, name)
            if wrong.next_allowed_at > max(tx.now, wrong.last_at):  # `now` predates the lock.
                seconds = ceil((wrong.next_allowed_at - tx.now).total_seconds())
                raise TooManyGuessesError(
                    message(
                        "too_many_guesses",
                        "There were too many wrong passwords. Time until the next try: {wait}.",
                        wait=timedelta(seconds=seconds),
                    )
                )
            # It counts as wrong beforehand, or guesses that are sent at once would all be free.
            users.set_guesses(tx, name, wrong.guesses + 1)
            password_hash = users.password_hash(tx, name) if is_storable(name) else None
        if not (passwords.matches(password, password_hash) and password_hash):
            raise UnauthorizedError(_WRONG)
        return password_hash


def _start_sign_in(tx: Transaction, name: str, checked_hash: str) -> str:
    _lock_unchanged(tx, name, checked_hash)
    secret = new_key()
    users.forget_guesses(tx, name)
    users.add_sign_in(tx, name, secret)
    return secret


def _lock_unchanged(tx: Transaction, name: str, checked_hash: str) -> None:
    """The password may have been replaced while it was being checked."""
    users.lock(tx)
    if users.password_hash(tx, name) != checked_hash:
        raise UnauthorizedError(_WRONG)
