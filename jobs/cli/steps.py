"""Commands for the steps of a workflow's run."""

from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.options import JsonOption
from jobs.cli.remote import connect
from jobs.cli.runs import IsJobOption, RunOrJob, chosen_run, print_runs
from jobs.cli.step_tree import print_steps
from jobs.cli.terminal import note, print_json, say
from jobs.errors import ConflictError
from jobs.i18n import _
from jobs.messages import excerpt, message

if TYPE_CHECKING:
    from jobs.client import Client
    from jobs.model.run import Run

commands = typer.Typer()

StepArgument = Annotated[str, typer.Argument(metavar="STEP")]


@commands.command(help=_("Show the steps of a run, or of a job's latest run, as a tree."))
def steps(target: RunOrJob, is_job: IsJobOption = False, as_json: JsonOption = False) -> None:
    with connect() as client:
        _print_run(chosen_run(client, target, is_job=is_job), as_json=as_json)


@commands.command(help=_("Let a step that waits for approval start."))
def approve(
    target: RunOrJob, step: StepArgument, is_job: IsJobOption = False, as_json: JsonOption = False
) -> None:
    with connect() as client:
        run_id = _waiting_run(client, target, step, is_job=is_job)
        _print_run(client.approve(run_id, step), as_json=as_json)


@commands.command(help=_("Fail a step that waits for approval."))
def reject(
    target: RunOrJob,
    step: StepArgument,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help=_("Say why, for others to read."))
    ] = None,
    is_job: IsJobOption = False,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        run_id = _waiting_run(client, target, step, is_job=is_job)
        _print_run(client.reject(run_id, step, reason=reason), as_json=as_json)


def _waiting_run(client: "Client", target: str, step: str, *, is_job: bool) -> int:
    if target.isdecimal() and not is_job:
        return int(target)
    waiting = [
        run.id
        for run in client.runs(target, status=["queued", "running"])
        if any((each.name, each.status) == (step, "awaiting_approval") for each in run.steps)
    ]
    if len(waiting) > 1:
        raise ConflictError(
            message(
                "several_runs_wait",
                "Several runs wait at this step. Name one of them: {runs}",
                runs=excerpt(", ".join(map(str, sorted(waiting)))),
            )
        )
    # With none, the service says what is amiss in the latest run.
    return waiting[0] if waiting else chosen_run(client, target, is_job=True).id


def _print_run(run: "Run", *, as_json: bool) -> None:
    if as_json:
        print_json(run)
        return
    # The tree has the values, step by step.
    print_runs([run.model_copy(update={"values": {}}) if run.steps else run], as_json=False)
    if run.steps:
        say("")
        print_steps(run)
    else:
        note(_("This run has no steps."))
