"""Connects to the service, and looks up and completes the names of its jobs."""

from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.terminal import note, warn
from jobs.errors import InvalidInputError, JobclockError, NotFoundError
from jobs.i18n import _
from jobs.messages import excerpt, message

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
OptionalJobsArgument = Annotated[
    list[str] | None, typer.Argument(metavar="JOB", autocompletion=job_names)
]
TagsOption = Annotated[
    list[str] | None,
    typer.Option("--tag", metavar="TAG", help=_("Choose the jobs by a tag. Repeat it for more.")),
]
OptionalJobArgument = Annotated[
    str | None, typer.Argument(metavar="[JOB]", autocompletion=job_names)
]


def look_up(client: "Client", jobs: list[str]) -> list["Job"]:
    """Fetch each job once before any is changed, so that a misspelt name changes nothing."""
    return list({job.id: job for job in map(client.job, jobs)}.values())


def chosen_jobs(client: "Client", names: list[str] | None, tags: list[str] | None) -> list["Job"]:
    if names and not tags:
        return look_up(client, names)
    # An empty tag, as from a variable that is not set, would filter nothing and choose every job.
    if names or not (tags and all(tag.strip() for tag in tags)):
        raise InvalidInputError.at("", message("jobs_or_tag", "Give either jobs' names or --tag."))
    return list({job.id: job for tag in tags for job in _tagged(client, tag)}.values())


def _tagged(client: "Client", tag: str) -> list["Job"]:
    if found := list(client.jobs(tag=tag)):
        return found
    raise NotFoundError(message("no_tagged_job", "No job has the tag “{tag}”.", tag=excerpt(tag)))


def leave_out_paused(jobs: list["Job"]) -> list["Job"]:
    """Somebody paused these on purpose, so a command for a whole tag leaves them as they are."""
    for job in jobs:
        if not job.enabled:
            note(_("“{name}” is paused, and was left as it is.").format(name=job.name), "yellow")
    return [job for job in jobs if job.enabled]
