"""Commands that start, stop and read runs."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.options import JsonOption, LimitOption, TimeOption, local_moment, split_assignment
from jobs.cli.remote import JobArgument, OptionalJobArgument, connect, job_names
from jobs.cli.tables import coloured, print_list
from jobs.cli.terminal import note, print_json, print_output
from jobs.errors import NotFoundError
from jobs.i18n import _, terms
from jobs.messages import excerpt, message

if TYPE_CHECKING:
    from jobs.client import Client
    from jobs.model.run import Run

commands = typer.Typer()

WaitOption = Annotated[
    bool, typer.Option("--wait", "-w", help=_("Show the output, and exit with the run's result."))
]
RunOrJob = Annotated[str, typer.Argument(metavar="RUN|JOB", autocompletion=job_names)]
IsJobOption = Annotated[bool, typer.Option("--job", help=_("Read a number as a job's name."))]


@commands.command(help=_("Start a job now."))
def run(
    job: JobArgument,
    params: Annotated[list[str] | None, typer.Option("--param", "-p", metavar="NAME=VALUE")] = None,
    idempotency_key: Annotated[str | None, typer.Option(metavar="KEY")] = None,
    wait: WaitOption = False,
    as_json: JsonOption = False,
) -> None:
    values = dict(split_assignment(param, "--param") for param in params or [])
    with connect() as client:
        started = client.start(job, values, idempotency_key=idempotency_key)
        _report(client, started, wait=wait, as_json=as_json)


@commands.command(help=_("Repeat a run, with its due time and parameters."))
def rerun(
    run_id: Annotated[int, typer.Argument(metavar="RUN")],
    wait: WaitOption = False,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        _report(client, client.rerun(run_id), wait=wait, as_json=as_json)


@commands.command(help=_("Stop a run, or every active run of a job."))
def stop(target: RunOrJob, is_job: IsJobOption = False, as_json: JsonOption = False) -> None:
    with connect() as client:
        is_run = target.isdecimal() and not is_job
        stopped = [client.stop(int(target))] if is_run else client.stop_job(target)
    _print_runs(stopped, as_json=as_json)


@commands.command(help=_("List runs, newest first."))
def runs(
    job: OptionalJobArgument = None,
    status: Annotated[list[str] | None, typer.Option("--status", metavar="STATUS")] = None,
    since: TimeOption = None,
    until: TimeOption = None,
    limit: LimitOption = 20,
    as_json: JsonOption = False,
) -> None:
    start, end = local_moment(since, "--since"), local_moment(until, "--until")
    with connect() as client:
        found = client.runs(job, status=status, since=start, until=end, limit=limit or None)
        _print_runs(list(found), as_json=as_json)


@commands.command(help=_("Show the output of a run, or of a job's latest run."))
def logs(
    target: RunOrJob,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help=_("Go on until the run has ended."))
    ] = False,
    task: Annotated[int | None, typer.Option(metavar="N")] = None,
    attempt: Annotated[int | None, typer.Option(metavar="N")] = None,
    is_job: IsJobOption = False,
) -> None:
    with connect() as client:
        run_id = int(target) if target.isdecimal() and not is_job else _latest(client, target).id
        print_output(client.stream_output(run_id, follow=follow, task=task, attempt=attempt))


def _latest(client: "Client", job: str) -> "Run":
    from jobs.model.run import NOT_RUN, Status

    # A running run comes first, since newer runs may have been queued or skipped because of it.
    for statuses in ([Status.RUNNING], [status for status in Status if status not in NOT_RUN]):
        for found in client.runs(job, status=statuses, limit=1):
            return found
    raise NotFoundError(message("never_ran", "“{name}” has not run yet.", name=excerpt(job)))


def _report(client: "Client", started: "Run", *, wait: bool, as_json: bool) -> None:
    if wait:
        _wait_for(client, started.id, as_json=as_json)
    elif as_json:
        print_json(started)
    else:
        _print_runs([started], as_json=False)


def _wait_for(client: "Client", run_id: int, *, as_json: bool) -> None:
    note(_("Waiting for run {run}. Ctrl-C leaves it running.").format(run=run_id), "dim")
    if not as_json:
        print_output(client.stream_output(run_id))
    ended = client.wait(run_id)
    if as_json:
        print_json(ended)
    if code := _exit_code(ended):
        status = terms.status(ended.status)
        note(f"{status}: {ended.reason.detail}" if ended.reason else status, "red")
        raise typer.Exit(code)


def _exit_code(run: "Run") -> int:
    """Return 0 for success, the script's exit code if that failed the run, and otherwise 1."""
    if run.status == "succeeded":
        return 0
    last_of_tasks = {attempt.task: attempt for attempt in run.attempts}.values()
    codes = (attempt.exit_code or 0 for attempt in last_of_tasks if attempt.status == "failed")
    return next((code for code in codes if code > 0), 1)


def _print_runs(runs: list["Run"], *, as_json: bool) -> None:
    print_list(
        runs,
        {
            _("Run"): lambda run: run.id,
            _("Job"): lambda run: run.job,
            _("Status"): lambda run: coloured(run.status, terms.status),
            _("Due"): lambda run: run.due_at,
            _("Duration"): _duration,
            _("Reason"): lambda run: run.reason and run.reason.detail,
        },
        as_json=as_json,
    )


def _duration(run: "Run") -> timedelta | None:
    return (run.finished_at or datetime.now(UTC)) - run.started_at if run.started_at else None
