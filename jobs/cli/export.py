"""`jobclock export`: the service's jobs as a file."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from jobs.cli.options import JsonOption, NameOption
from jobs.cli.remote import connect
from jobs.cli.terminal import print_json, print_output, warn
from jobs.errors import ForbiddenError, NotFoundError
from jobs.i18n import _

if TYPE_CHECKING:
    from jobs.client import Client
    from jobs.model.job import Job

commands = typer.Typer()


@commands.command(help=_("Write the jobs as a job file or a crontab."))
def export(
    file_format: Annotated[
        Literal["yaml", "crontab", "system-crontab"], typer.Option("--format")
    ] = "yaml",
    source: NameOption = None,
    as_json: JsonOption = False,
) -> None:
    from jobs.formats.crontab.writer import write_crontab
    from jobs.formats.yaml.writer import write_yaml

    with connect() as client:
        stored = list(client.jobs(source=source))
        jobs = [job for job in stored if not job.unreadable]
        used = {job.pool for job in jobs} | {step.pool for job in jobs for step in job.steps}
        pools = {
            pool.name: pool.limit for pool in client.pools() if not source or pool.name in used
        }
        sections = {"pools": pools, **_resources(client, source)}
    data: dict[str, Any] = {name: entries for name, entries in sections.items() if entries}
    data["jobs"] = [_entry(job) for job in jobs]
    if as_json:
        print_json(data)
    elif file_format == "yaml":
        print_output([write_yaml(data).encode()])
    else:
        text, losses = write_crontab(jobs, system=file_format == "system-crontab")
        print_output([text.encode()])
        for loss in losses:
            warn(loss)
    for job in stored:
        if job.unreadable:
            left_out = _("“{name}” was left out. {cause}")
            warn(left_out.format(name=job.name, cause=job.unreadable.detail))
    if len(jobs) < len(stored):
        raise typer.Exit(1)


def _resources(client: "Client", source: str | None) -> dict[str, Any]:
    """Values cannot be read back, so channels have no URL, and secrets only their names."""
    calendars = {
        each.name: {name: value for name, value in each.to_data().items() if value}
        | {"source": each.source}
        for each in client.calendars()
        if not each.unreadable
    }
    settings = {"language", "timezone", "default", "source"}
    channels = {each.full_name: each.model_dump(include=settings) for each in client.channels()}
    secrets = {}
    with suppress(ForbiddenError):  # Only an admin can list them.
        secrets = {each.full_name: {"source": each.source} for each in client.secrets()}
    teams = {}
    with suppress(NotFoundError):  # A service of release 0.1.0 has none.
        teams = {
            each.name: {name: value for name, value in each.to_data().items() if value}
            | {"source": each.source}
            for each in client.teams()
        }
    found: dict[str, dict[str, Any]] = {
        "teams": teams,
        "calendars": calendars,
        "channels": channels,
        "secrets": secrets,
    }
    return {
        section: {name: each for name, each in entries.items() if source in (None, each["source"])}
        for section, entries in found.items()
    }


def _entry(job: "Job") -> dict[str, Any]:
    entry = job.to_data()
    if job.pause and job.pause.reason:
        entry["pause_reason"] = job.pause.reason.detail
    # The source is written even if it is null. Otherwise applying the export would make the
    # exported file the source of every job.
    return entry | {"source": job.source}
