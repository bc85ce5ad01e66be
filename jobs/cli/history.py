"""Commands for a job's versions and for the audit list."""

import json
from typing import Annotated

import typer

from jobs.cli.changes import print_changes
from jobs.cli.jobs import print_saved
from jobs.cli.remote import JobArgument, LimitOption, connect
from jobs.cli.terminal import JsonOption, local_time, print_json, print_list, say
from jobs.i18n import _

commands = typer.Typer()


@commands.command(help=_("Show a job's versions, or the difference between two."))
def history(
    job: JobArgument,
    diff: Annotated[tuple[int, int] | None, typer.Option(metavar="OLD NEW")] = None,
    limit: LimitOption = 20,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        found = client.diff(job, *diff) if diff else list(client.versions(job, limit=limit or None))
    if as_json:
        print_json(found)
    elif isinstance(found, list):
        for version in found:
            time = local_time(version.updated_at)
            say(f"{version.version}  {time}  {version.updated_by}", "bold")
            print_changes(version.changes)
            if version.pause and version.pause.reason and version.pause.at == version.updated_at:
                say(f"    {_('Reason')}: {version.pause.reason.detail}")
    else:
        say(f"{found.before} → {found.after}", "bold")
        print_changes(found.changes)


@commands.command(help=_("Give a job the definition of an earlier version."))
def rollback(
    job: JobArgument,
    version: Annotated[int, typer.Argument(metavar="VERSION")],
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        print_saved(client.roll_back(job, version), as_json=as_json)


@commands.command(help=_("List who did what, newest first."))
def audit(
    subject: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    actor: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    action: Annotated[str | None, typer.Option(metavar="job.paused|…")] = None,
    limit: LimitOption = 20,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        print_list(
            client.audit(actor=actor, action=action, subject=subject, limit=limit or None),
            {
                _("Time"): lambda entry: entry.at,
                _("By"): lambda entry: entry.actor,
                _("Action"): lambda entry: entry.action,
                _("Name"): lambda entry: entry.subject,
                _("Details"): lambda entry: " ".join(
                    f"{name}={json.dumps(value, ensure_ascii=False)}"
                    for name, value in entry.details.items()
                ),
            },
            as_json=as_json,
        )
