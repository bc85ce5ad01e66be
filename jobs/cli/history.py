"""Commands for a job's versions and for the audit list."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.changes import print_changes, print_saved
from jobs.cli.options import JsonOption, LimitOption, NameOption, TimeOption, local_moment
from jobs.cli.remote import JobArgument, connect
from jobs.cli.tables import print_list
from jobs.cli.terminal import local_time, print_json, say
from jobs.i18n import _, terms

if TYPE_CHECKING:
    from jobs.model.access import AuditEntry
    from jobs.model.history import Difference, Version

commands = typer.Typer()


@commands.command(help=_("Show a job's versions, or the difference between two."))
def history(
    job: JobArgument,
    diff: Annotated[tuple[int, int] | None, typer.Option(metavar="OLD NEW")] = None,
    limit: LimitOption = 20,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        if diff:
            _print_difference(client.diff(job, *diff), as_json=as_json)
        else:
            _print_versions(list(client.versions(job, limit=limit or None)), as_json=as_json)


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
    actor: NameOption = None,
    action: Annotated[str | None, typer.Option(metavar="job.paused|…")] = None,
    search: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    since: TimeOption = None,
    until: TimeOption = None,
    limit: LimitOption = 20,
    as_json: JsonOption = False,
) -> None:
    start, end = local_moment(since, "--since"), local_moment(until, "--until")
    with connect() as client:
        print_list(
            client.audit(
                actor=actor,
                action=action,
                subject=subject,
                search=search,
                since=start,
                until=end,
                limit=limit or None,
            ),
            {
                _("Time"): lambda entry: entry.at,
                _("By"): _actor_in_words,
                _("Action"): lambda entry: entry.action,
                _("Name"): lambda entry: entry.subject,
                _("Details"): lambda entry: " ".join(
                    f"{name}={json.dumps(value, ensure_ascii=False)}"
                    for name, value in entry.details.items()
                ),
            },
            as_json=as_json,
        )


def _actor_in_words(entry: "AuditEntry") -> str:
    kind = entry.actor_kind
    return f"{entry.actor} ({terms.actor_kind(kind)})" if kind else entry.actor


def _print_difference(difference: "Difference", *, as_json: bool) -> None:
    if as_json:
        print_json(difference)
        return
    say(f"{difference.before} → {difference.after}", "bold")
    print_changes(difference.changes)


def _print_versions(versions: list["Version"], *, as_json: bool) -> None:
    if as_json:
        print_json(versions)
        return
    for version in versions:
        say(f"{version.version}  {local_time(version.updated_at)}  {version.updated_by}", "bold")
        if version.unreadable:
            say(f"    {version.unreadable.detail}")
        print_changes(version.changes)
        if version.pause and version.pause.reason and version.pause.at == version.updated_at:
            say(f"    {_('Reason')}: {version.pause.reason.detail}")
