"""Commands that read, pause and remove jobs."""

from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.remote import JobArgument, JobsArgument, connect, local_moment
from jobs.cli.terminal import (
    JsonOption,
    coloured,
    local_time,
    print_json,
    print_list,
    say,
    warn,
)
from jobs.i18n import _

if TYPE_CHECKING:
    from jobs.model.job import Job

commands = typer.Typer()


@commands.command("list", help=_("List the jobs, or those that contain a text."))
def list_jobs(
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]")] = None,
    tag: Annotated[str | None, typer.Option(metavar="TAG")] = None,
    state: Annotated[str | None, typer.Option(metavar="enabled|paused|running")] = None,
    last_status: Annotated[list[str] | None, typer.Option(metavar="STATUS")] = None,
    source: Annotated[str | None, typer.Option(metavar="SOURCE")] = None,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        found = client.jobs(text, tag=tag, state=state, last_status=last_status, source=source)
        _print_jobs(list(found), as_json=as_json)


@commands.command(help=_("Show a job's state and definition."))
def show(job: JobArgument, as_json: JsonOption = False) -> None:
    from jobs.formats.yaml_writer import write_yaml

    with connect() as client:
        found = client.job(job)
        if as_json:
            print_json(found)
            return
        _print_jobs([found], as_json=False)
        say("")
        say(client.why(found.id).detail)
    say("")
    facts = found.model_dump(include={"id", "version", "source"}, exclude_none=True)
    for line in write_yaml(found.to_data() | facts).splitlines():
        say(line)
    for warning in found.warnings:
        warn(warning.detail)


@commands.command(help=_("Give jobs no due times until they are resumed."))
def pause(
    jobs: JobsArgument,
    reason: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME")] = None,
    duration: Annotated[str | None, typer.Option("--for", metavar="DURATION")] = None,
    as_json: JsonOption = False,
) -> None:
    end = local_moment(until, "--until")
    with connect() as client:
        paused = [
            client.pause(job.id, reason=reason, until=end, duration=duration)
            for job in [client.job(name) for name in jobs]
        ]
    print_list(
        paused,
        {
            _("Job"): lambda job: job.name,
            _("State"): lambda job: coloured("paused"),
            _("Until"): lambda job: job.pause and job.pause.until,
            _("Reason"): lambda job: job.pause and job.pause.reason and job.pause.reason.detail,
        },
        as_json=as_json,
    )


@commands.command(help=_("Resume paused jobs."))
def resume(jobs: JobsArgument, as_json: JsonOption = False) -> None:
    with connect() as client:
        resumed = [client.resume(job.id) for job in [client.job(name) for name in jobs]]
    _print_jobs(resumed, as_json=as_json)


@commands.command(help=_("Remove jobs. Their runs and history stay."))
def remove(jobs: JobsArgument) -> None:
    with connect() as client:
        # All are looked up first, so that a misspelt name changes nothing.
        for job in {job.id: job for job in map(client.job, jobs)}.values():
            client.delete_job(job.id)
            say_removed(job.name)


@commands.command(help=_("Say why a job did, did not or has not yet run."))
def why(
    job: JobArgument,
    at: Annotated[str | None, typer.Option(metavar="TIME")] = None,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        explanation = client.why(job, at=at)
    if as_json:
        print_json(explanation)
    else:
        say(explanation.detail)


def say_removed(name: str) -> None:
    say(_("Removed “{name}”.").format(name=name))


def print_saved(job: "Job", *, as_json: bool) -> None:
    if as_json:
        print_json(job)
    else:
        say(_("“{name}” is at version {version}.").format(name=job.name, version=job.version))
        if job.next_run_at:
            say(f"{_('Schedule')}: {job.schedule_description} ({job.timezone})")
            say(f"{_('Next run')}: {local_time(job.next_run_at)}")
    for warning in job.warnings:
        warn(warning.detail)


def _print_jobs(jobs: list["Job"], *, as_json: bool) -> None:
    print_list(
        jobs,
        {
            _("Job"): lambda job: job.name,
            _("State"): lambda job: coloured(_state(job)),
            _("Last result"): lambda job: coloured(job.last_status),
            _("Next run"): lambda job: job.next_run_at,
            _("Schedule"): lambda job: job.schedule_description,
        },
        as_json=as_json,
    )


def _state(job: "Job") -> str:
    if job.active_runs:
        return "running"
    return "enabled" if job.enabled else "paused"
