"""`jobclock backfill`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.options import FromOption, JsonOption, ToOption
from jobs.cli.remote import JobArgument, connect
from jobs.cli.terminal import local_time, note, print_json, say
from jobs.errors import InvalidInputError
from jobs.i18n import _, format_number
from jobs.messages import message
from jobs.model import refusals

if TYPE_CHECKING:
    from jobs.model.backfill import Backfill

commands = typer.Typer()


@commands.command(help=_("Run a job for past due times, in order."))
def backfill(
    job: JobArgument,
    since: FromOption = None,
    until: ToOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help=_("Only count them."))] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help=_("Start without asking."))] = False,
    stop: Annotated[bool, typer.Option("--stop", help=_("Stop the job's backfill."))] = False,
    as_json: JsonOption = False,
) -> None:
    if stop:
        _stop(job, as_json=as_json)
        return
    if since is None:
        raise InvalidInputError.at("--from", refusals.REQUIRED)
    with connect() as client:
        plan = client.backfill(job, since, until, dry_run=True)
        (note if as_json else say)(_in_words(plan))
        for step in plan.approvals:
            note(_("Each run will wait until someone approves “{step}”.").format(step=step))
        if plan.first and plan.last and not dry_run:
            if not yes:
                _confirm()
            # This runs exactly the times that were shown, however long the answer took.
            plan = client.backfill(job, plan.first, plan.last)
            note(_("The backfill has started. To end it, repeat this command with --stop."), "dim")
    if as_json:
        print_json(plan)


def _stop(job: str, *, as_json: bool) -> None:
    with connect() as client:
        stopped = client.stop_backfill(job)
    if as_json:
        print_json(stopped)
    else:
        say(_("No more of the backfill will run."))


def _in_words(plan: "Backfill") -> str:
    if not (plan.first and plan.last):
        return _("The job has no due time in this span.")
    return _("Due times from {first} to {last}: {count}.").format(
        first=local_time(plan.first), last=local_time(plan.last), count=format_number(plan.count)
    )


def _confirm() -> None:
    if not sys.stdin.isatty():
        refusal = message("needs_yes", "There is no terminal to ask at. Add --yes to start.")
        raise InvalidInputError.at("", refusal)
    typer.confirm(_("Run them?"), abort=True, err=True)
