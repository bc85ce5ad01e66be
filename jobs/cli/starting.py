"""Commands that start runs, and can wait for their end."""

import shlex
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.options import JsonOption, split_assignment
from jobs.cli.remote import OptionalJobArgument, TagsOption, chosen_jobs, connect, leave_out_paused
from jobs.cli.runs import print_runs
from jobs.cli.step_tree import print_steps
from jobs.cli.terminal import note, print_error, print_json, print_output, progress, say, warn
from jobs.errors import ConflictError, InvalidInputError, JobclockError
from jobs.i18n import _, terms
from jobs.messages import message

if TYPE_CHECKING:
    from jobs.client import Client
    from jobs.model.job import Job
    from jobs.model.run import Run

commands = typer.Typer()

WaitOption = Annotated[
    bool, typer.Option("--wait", "-w", help=_("Show the output, and exit with the run's result."))
]


@commands.command(help=_("Start a job now."))
def run(
    job: OptionalJobArgument = None,
    tags: TagsOption = None,
    params: Annotated[
        list[str] | None,
        typer.Option(
            "--param",
            "-p",
            metavar="NAME=VALUE",
            help=_("Give one of the job's parameters another value."),
        ),
    ] = None,
    idempotency_key: Annotated[
        str | None,
        typer.Option(metavar="KEY", help=_("A second start with the same key starts nothing.")),
    ] = None,
    wait: WaitOption = False,
    as_json: JsonOption = False,
) -> None:
    values = dict(split_assignment(param, "--param") for param in params or [])
    with connect() as client:
        if job is not None and not tags:
            started = client.start(job, values, idempotency_key=idempotency_key)
            _report(client, started, wait=wait, as_json=as_json)
            return
        jobs = leave_out_paused(chosen_jobs(client, [job] if job else None, tags))
        runs = _start_each(client, jobs, values, idempotency_key)
        if wait:
            with progress(_("Waiting for the service")):
                runs = [client.wait(each.id) for each in runs]
    print_runs(runs, as_json=as_json)
    if not runs or len(runs) < len(jobs) or (wait and any(map(_exit_code, runs))):
        raise typer.Exit(1)


@commands.command(help=_("Repeat a run, with its due time and parameters."))
def rerun(
    run_id: Annotated[int, typer.Argument(metavar="RUN")],
    from_failure: Annotated[
        bool, typer.Option("--from-failure", help=_("Keep the steps that succeeded."))
    ] = False,
    wait: WaitOption = False,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        _report(client, client.rerun(run_id, from_failure=from_failure), wait=wait, as_json=as_json)


def _start_each(
    client: "Client", jobs: list["Job"], params: dict[str, str], idempotency_key: str | None
) -> list["Run"]:
    """Start those that are free to start. A wrong parameter starts none."""
    for job in jobs:
        if unknown := sorted(params.keys() - job.params.keys()):
            refusal = message(
                "param_of_no_job",
                "The job “{job}” declares no parameter “{name}”.",
                job=job.name,
                name=unknown[0],
            )
            raise InvalidInputError.at("--param", refusal)
    started = []
    for job in jobs:
        try:
            started.append(client.start(job.id, params, idempotency_key=idempotency_key))
        except ConflictError as error:
            print_error(error)
    return started


def _report(client: "Client", started: "Run", *, wait: bool, as_json: bool) -> None:
    if wait:
        _wait_for(client, started, as_json=as_json)
    elif as_json:
        print_json(started)
    else:
        print_runs([started], as_json=False)


def _wait_for(client: "Client", run: "Run", *, as_json: bool) -> None:
    note(_("Waiting for run {run}. Ctrl-C leaves it running.").format(run=run.id), "dim")
    if run.steps:
        threading.Thread(target=_tell_of_approvals, args=[run.id], daemon=True).start()
    if not as_json:
        print_output(client.stream_output(run.id))
    ended = client.wait(run.id)
    if as_json:
        print_json(ended)
    elif ended.steps:
        say("")
        print_steps(ended)
    if code := _exit_code(ended):
        status = terms.status(ended.status)
        note(f"{status}: {ended.reason.detail}" if ended.reason else status, "red")
        raise typer.Exit(code)
    if ended.reason:  # It succeeded, but its values were not as expected, for example.
        warn(ended.reason.detail)


def _tell_of_approvals(run_id: int) -> None:
    """The output says nothing while a step waits, and the wait would look like a hang."""
    told = set()
    with suppress(JobclockError), connect() as client:
        while (run := client.run(run_id)).active:
            for step in run.steps:
                if step.status == "awaiting_approval" and step.name not in told:
                    told.add(step.name)
                    command = shlex.join(["jobclock", "approve", str(run_id), step.name])
                    note(f"{terms.step_status(step.status)}: {command}", "yellow")
            time.sleep(1)


def _exit_code(run: "Run") -> int:
    """Return 0 for success, the script's exit code if that failed the run, and otherwise 1."""
    if run.status == "succeeded":
        return 0
    last_of_tasks = {attempt.task: attempt for attempt in run.attempts}.values()
    codes = (attempt.exit_code or 0 for attempt in last_of_tasks if attempt.status == "failed")
    return next((code for code in codes if code > 0), 1)
