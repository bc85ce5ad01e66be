"""Hashing passwords with argon2."""

import threading
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from jobs.home import new_key
from jobs.model.user import password_bytes

_hasher = PasswordHasher()
# Each hash takes 64 MiB, and anyone who reaches the console can ask for one.
_turn = threading.BoundedSemaphore(2)


def hash_password(password: str) -> str:
    with _turn:
        return _hasher.hash(password_bytes(password))


def matches(password: str, password_hash: str | None) -> bool:
    """This takes as long without a hash, so that the time does not tell which names exist."""
    against = password_hash or _hash_of_nobody()
    try:
        with _turn:
            return _hasher.verify(against, password_bytes(password))
    except VerificationError:
        return False


@cache
def _hash_of_nobody() -> str:
    return hash_password(new_key())
