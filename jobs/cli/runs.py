"""Commands that stop and read runs."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobs.cli.options import JsonOption, LimitOption, TimeOption, local_moment
from jobs.cli.progress_bar import progress_bar
from jobs.cli.remote import OptionalJobArgument, connect, job_names
from jobs.cli.step_tree import values_in_brief
from jobs.cli.tables import coloured, print_list
from jobs.cli.terminal import local_time, note, print_output
from jobs.errors import NotFoundError
from jobs.i18n import _, terms
from jobs.messages import excerpt, message

if TYPE_CHECKING:
    from jobs.client import Client
    from jobs.model.run import Run

commands = typer.Typer()

RunOrJob = Annotated[str, typer.Argument(metavar="RUN|JOB", autocompletion=job_names)]
IsJobOption = Annotated[bool, typer.Option("--job", help=_("Read a number as a job's name."))]


@commands.command(help=_("Stop a run, or every active run of a job."))
def stop(target: RunOrJob, is_job: IsJobOption = False, as_json: JsonOption = False) -> None:
    with connect() as client:
        is_run = target.isdecimal() and not is_job
        stopped = [client.stop(int(target))] if is_run else client.stop_job(target)
    if stopped or as_json:
        print_runs(stopped, as_json=as_json)
    else:
        note(_("Nothing is running."))


@commands.command(help=_("List runs, newest first."))
def runs(
    job: OptionalJobArgument = None,
    status: Annotated[list[str] | None, typer.Option("--status", metavar="STATUS")] = None,
    since: TimeOption = None,
    until: TimeOption = None,
    search: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    node: Annotated[str | None, typer.Option(metavar="ID")] = None,
    limit: LimitOption = 20,
    as_json: JsonOption = False,
) -> None:
    start, end = local_moment(since, "--since"), local_moment(until, "--until")
    with connect() as client:
        found = client.runs(
            job,
            status=status,
            since=start,
            until=end,
            search=search,
            node=node,
            limit=limit or None,
        )
        print_runs(list(found), as_json=as_json)


@commands.command(help=_("Show the output of a run, or of a job's latest run."))
def logs(
    target: RunOrJob,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help=_("Go on until the run has ended."))
    ] = False,
    tail: Annotated[
        int | None,
        typer.Option("--tail", "-n", min=0, metavar="N", help=_("Begin with the last N lines.")),
    ] = None,
    step: Annotated[str | None, typer.Option(metavar="NAME", help=_("Only this step."))] = None,
    task: Annotated[
        int | None, typer.Option(metavar="N", help=_("Only this task, counted from 0."))
    ] = None,
    attempt: Annotated[
        int | None, typer.Option(metavar="N", help=_("Only this attempt, counted from 1."))
    ] = None,
    is_job: IsJobOption = False,
) -> None:
    with connect() as client:
        run_id = chosen_run(client, target, is_job=is_job).id
        which: dict[str, Any] = {"step": step, "task": task, "attempt": attempt}
        print_output(client.stream_output(run_id, follow=follow, tail=tail, **which))


def chosen_run(client: "Client", target: str, *, is_job: bool) -> "Run":
    return client.run(int(target)) if target.isdecimal() and not is_job else _latest(client, target)


def _latest(client: "Client", job: str) -> "Run":
    from jobs.model.run import NOT_RUN, Status

    # A running run comes first, since newer runs may have been queued or skipped because of it.
    for statuses in ([Status.RUNNING], [status for status in Status if status not in NOT_RUN]):
        for found in client.runs(job, status=statuses, limit=1):
            return found
    raise NotFoundError(message("never_ran", "“{name}” has not run yet.", name=excerpt(job)))


def print_runs(runs: list["Run"], *, as_json: bool) -> None:
    print_list(
        runs,
        {
            _("Run"): lambda run: run.id,
            _("Job"): lambda run: run.job,
            _("Status"): lambda run: _status(run),
            _("Due"): lambda run: run.due_at,
            _("Duration"): _duration,
            _("Reason"): _reason,
            **({_("Report"): _report} if any(run.progress or run.values for run in runs) else {}),
        },
        as_json=as_json,
    )


def _reason(run: "Run") -> str | None:
    if run.moved_from and not run.reason:
        return _("Moved from {times}").format(times=", ".join(map(local_time, run.moved_from)))
    return run.reason.detail if run.reason else None


def _report(run: "Run") -> str:
    if run.progress:
        return progress_bar(run.progress)
    return values_in_brief(run.values)


def _status(run: "Run") -> object:
    if run.status == "running" and run.reason:
        return coloured("stopped", lambda status: _("Stopping"))
    if run.reason and run.reason.code == "awaiting_approval":
        return coloured(run.reason.code, terms.step_status)
    return coloured(run.status, terms.status)


def _duration(run: "Run") -> timedelta | None:
    return (run.finished_at or datetime.now(UTC)) - run.started_at if run.started_at else None
