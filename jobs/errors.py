"""The errors that jobclock raises on purpose. Each has a stable code and a translatable text."""

from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus

from jobs.messages import Message, message, plural

INTERNAL_ERROR = message(
    "internal_error", "Something went wrong in jobclock. Its log has the details."
)
AT_SIGN_IN_PASSWORD = message(
    "at_sign_in_password", "In a database URL, write a password's @ as %40."
)


class JobclockError(Exception):
    status = HTTPStatus.INTERNAL_SERVER_ERROR

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self.message = message

    @property
    def code(self) -> str:
        return self.message.code


class BadValueError(JobclockError, ValueError):
    """One value is wrong. The caller knows which field or line it came from."""

    status = HTTPStatus.UNPROCESSABLE_ENTITY


@dataclass(frozen=True)
class Problem:
    """An error or a warning, with the place that it is about."""

    message: Message
    field: str = ""
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return ": ".join(part for part in (place, self.field, str(self.message)) if part)


class InvalidInputError(JobclockError):
    """One request or file is wrong, and `problems` lists every mistake in it."""

    status = HTTPStatus.UNPROCESSABLE_ENTITY

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__(
            plural(
                "invalid_input",
                "The input has {count} error.",
                "The input has {count} errors.",
                count=len(self.problems),
            )
        )

    @classmethod
    def at(cls, field: str, message: Message) -> "InvalidInputError":
        return cls([Problem(message, field)])

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class UnauthorizedError(JobclockError):
    status = HTTPStatus.UNAUTHORIZED


class ForbiddenError(JobclockError):
    status = HTTPStatus.FORBIDDEN


class NotFoundError(JobclockError):
    status = HTTPStatus.NOT_FOUND


class ConflictError(JobclockError):
    status = HTTPStatus.CONFLICT


class TooLargeError(JobclockError):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class UnavailableError(JobclockError):
    """The database or the service cannot be reached just now; trying again may work."""

    status = HTTPStatus.SERVICE_UNAVAILABLE


class SetupError(JobclockError):
    """The installation or its settings need a person's attention."""
