"""What the commands that talk to a service have in common."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.errors import BadValueError, InvalidInputError, JobclockError
from jobs.i18n import _
from jobs.messages import excerpt, message

if TYPE_CHECKING:
    from jobs.client import Client

_COMPLETIONS = 200


def connect(*, timeout: float = 60) -> "Client":
    from jobs.client import Client

    return Client(timeout=timeout)


def job_names(incomplete: str) -> list[str]:
    """For the shell's completion, where an error would only garble the prompt."""
    try:
        with connect(timeout=2) as client:
            found = client.jobs(incomplete or None, limit=_COMPLETIONS)
            return [job.name for job in found if job.name.startswith(incomplete)]
    except JobclockError:
        return []


JobArgument = Annotated[str, typer.Argument(metavar="JOB", autocompletion=job_names)]
JobsArgument = Annotated[list[str], typer.Argument(metavar="JOB...", autocompletion=job_names)]
NameArgument = Annotated[str, typer.Argument(metavar="NAME")]
LimitOption = Annotated[
    int, typer.Option("--limit", "-n", min=0, help=_("How many to show; 0 shows all."))
]


def local_moment(text: str | None, option: str) -> datetime | None:
    """Without an offset, a time is read as the tables show times: in this machine's zone."""
    from jobs.model.fields import parse_moment

    try:
        return None if text is None else parse_moment(text).astimezone()
    except BadValueError as error:
        raise InvalidInputError.at(option, error.message) from None


def split_assignment(text: str, option: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        refusal = message("not_an_assignment", "Write “{text}” as NAME=VALUE.", text=excerpt(text))
        raise InvalidInputError.at(option, refusal)
    return name, value
