"""Connects to the service, and looks up and completes the names of its jobs."""

from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.terminal import note, warn
from jobs.errors import JobclockError
from jobs.i18n import _

if TYPE_CHECKING:
    from jobs.client import Client
    from jobs.model.job import Job

_COMPLETIONS = 200


def connect(*, timeout: float = 60) -> "Client":
    from jobs.client import Client

    return Client(timeout=timeout, on_outage=_report_outage)


def _report_outage(error: JobclockError) -> None:
    warn(error)
    note(_("Waiting for the service"), "dim")


def job_names(incomplete: str) -> list[str]:
    """Complete a job's name for the shell. Errors are ignored: they would garble the prompt."""
    try:
        with connect(timeout=2) as client:
            found = client.jobs(incomplete or None, limit=_COMPLETIONS)
            return [job.name for job in found if job.name.startswith(incomplete)]
    except JobclockError:
        return []


JobArgument = Annotated[str, typer.Argument(metavar="JOB", autocompletion=job_names)]
JobsArgument = Annotated[list[str], typer.Argument(metavar="JOB...", autocompletion=job_names)]
OptionalJobArgument = Annotated[
    str | None, typer.Argument(metavar="[JOB]", autocompletion=job_names)
]


def look_up(client: "Client", jobs: list[str]) -> list["Job"]:
    """Fetch each job once before any is changed, so that a misspelt name changes nothing."""
    return list({job.id: job for job in map(client.job, jobs)}.values())
