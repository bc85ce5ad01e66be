"""Commands that read, pause and remove jobs."""

from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.changes import next_start
from jobs.cli.options import (
    ForOption,
    JsonOption,
    TeamOption,
    TimeOption,
    UntilOption,
    local_moment,
)
from jobs.cli.progress_bar import progress_bar
from jobs.cli.remote import (
    JobArgument,
    JobsArgument,
    OptionalJobsArgument,
    TagsOption,
    chosen_jobs,
    connect,
    leave_out_paused,
    look_up,
)
from jobs.cli.step_tree import tree_of
from jobs.cli.tables import coloured, print_list
from jobs.cli.terminal import print_json, say, say_removed, warn
from jobs.i18n import _, terms

if TYPE_CHECKING:
    from jobs.model.job import Job

commands = typer.Typer()


@commands.command("list", help=_("List the jobs, or those that contain a text."))
def list_jobs(
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]")] = None,
    tag: Annotated[str | None, typer.Option(metavar="TAG")] = None,
    state: Annotated[
        str | None, typer.Option(metavar="enabled|paused|running|failing|unreadable")
    ] = None,
    last_status: Annotated[list[str] | None, typer.Option(metavar="STATUS")] = None,
    source: Annotated[str | None, typer.Option(metavar="SOURCE")] = None,
    team: TeamOption = None,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        found = client.jobs(
            text, tag=tag, state=state, last_status=last_status, source=source, team=team
        )
        _print_jobs(list(found), as_json=as_json)


@commands.command(help=_("Show a job's state and definition."))
def show(job: JobArgument, as_json: JsonOption = False) -> None:
    from jobs.formats.yaml.writer import write_yaml

    with connect() as client:
        found = client.job(job)
        if as_json:
            print_json(found)
            return
        _print_jobs([found], as_json=False)
        say("")
        say(client.why(found.id).detail)
    if found.steps:
        say("")
    for line, *_rest in tree_of(found.steps):
        say(line)
    say("")
    facts = found.model_dump(include={"id", "version", "source"}, exclude_none=True)
    for line in write_yaml(found.to_data() | facts).splitlines():
        say(line)
    for warning in found.warnings:
        warn(warning.detail)


@commands.command(help=_("Give jobs no due times until they are resumed."))
def pause(
    jobs: OptionalJobsArgument = None,
    tags: TagsOption = None,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help=_("Say why, for others to read."))
    ] = None,
    until: UntilOption = None,
    duration: ForOption = None,
    as_json: JsonOption = False,
) -> None:
    end = local_moment(until, "--until")
    with connect() as client:
        chosen = chosen_jobs(client, jobs, tags)
        paused = [
            client.pause(job.id, reason=reason, until=end, duration=duration)
            for job in (leave_out_paused(chosen) if tags else chosen)
        ]
    print_list(
        paused,
        {
            _("Job"): lambda job: job.name,
            _("State"): lambda job: coloured("paused", terms.job_state),
            _("Until"): lambda job: job.pause and job.pause.until,
            _("Reason"): lambda job: job.pause and job.pause.reason and job.pause.reason.detail,
        },
        as_json=as_json,
    )


@commands.command(help=_("Resume paused jobs."))
def resume(
    jobs: OptionalJobsArgument = None, tags: TagsOption = None, as_json: JsonOption = False
) -> None:
    with connect() as client:
        chosen = chosen_jobs(client, jobs, tags)
        resumed = [client.resume(job.id) for job in chosen]
    if tags:
        _name_the_pauses(chosen)
    _print_jobs(resumed, as_json=as_json)


@commands.command(help=_("Remove jobs. Their runs and history stay."))
def remove(jobs: JobsArgument) -> None:
    with connect() as client:
        for job in look_up(client, jobs):
            warnings = client.delete_job(job.id)
            say_removed(job.name)
            for warning in warnings:
                warn(warning.detail)


@commands.command(help=_("Say why a job did, did not or has not yet run."))
def why(
    job: JobArgument,
    at: TimeOption = None,
    call: Annotated[str | None, typer.Option(metavar="KEY", help=_("Ask about this call."))] = None,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        explanation = client.why(job, at=at, call=call)
    if as_json:
        print_json(explanation)
    else:
        say(explanation.detail)


def _name_the_pauses(resumed: list["Job"]) -> None:
    """A tag can include jobs that were paused for another reason, which should not go unnoticed."""
    names = defaultdict(list)
    for job in resumed:
        if pause := job.pause:
            names[pause.by, pause.reason.detail if pause.reason else "-"].append(job.name)
    if len(names) > 1:
        for (by, reason), jobs in names.items():
            line = _("{name} had paused {jobs}. The reason: {reason}")
            warn(line.format(name=by, jobs=", ".join(jobs), reason=reason))


def _print_jobs(jobs: list["Job"], *, as_json: bool) -> None:
    print_list(
        jobs,
        {
            _("Job"): lambda job: job.name,
            **({_("Team"): lambda job: job.team} if any(job.team for job in jobs) else {}),
            _("State"): lambda job: _state(job),
            _("Last result"): _last_result,
            _("Next run"): lambda job: next_start(job),
            _("Schedule"): lambda job: job.schedule_description,
            **({_("Progress"): _progress} if any(job.progress for job in jobs) else {}),
        },
        as_json=as_json,
    )


def _last_result(job: "Job") -> object:
    if job.unexpected:
        return coloured("unexpected", terms.concern)
    return coloured(job.last_status, terms.status)


def _progress(job: "Job") -> str | None:
    return progress_bar(job.progress) if job.progress else None


def _state(job: "Job") -> object:
    if job.unreadable:
        return coloured("unreadable", terms.job_state)
    state = "running" if job.active_runs else "enabled" if job.enabled else "paused"
    return coloured(state, terms.job_state)
