"""`jobclock apply`: make the service's jobs match files."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobs.cli.changes import print_changes
from jobs.cli.options import (
    EnvironmentOption,
    FessUrlOption,
    FilesArgument,
    FormatOption,
    JsonOption,
    RecursiveOption,
    UserOption,
    refuse_empty,
)
from jobs.cli.remote import connect
from jobs.cli.terminal import note, print_json, progress, say, warn
from jobs.errors import InvalidInputError
from jobs.i18n import _, format_number

if TYPE_CHECKING:
    from jobs.model.job_set import ApplyResult, JobChange, ResourceChange

DRIFT = 3
"""The exit code of --check, which differs from those of errors."""

_NAMES_IN_A_WARNING = 3
_MARKS = {"create": ("+", "green"), "update": ("~", "yellow"), "remove": ("-", "red")}

commands = typer.Typer()


@commands.command(help=_("Create and change jobs to match these files."))
def apply(
    paths: FilesArgument,
    dry_run: Annotated[bool, typer.Option("--dry-run", help=_("Change nothing."))] = False,
    check: Annotated[
        bool, typer.Option("--check", help=_("Change nothing, and exit with 3 if the jobs differ."))
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help=_("Remove the other jobs of the same source."))
    ] = False,
    environment: EnvironmentOption = None,
    team: Annotated[
        str | None,
        typer.Option(
            metavar="TEAM",
            callback=refuse_empty,
            help=_("All of it belongs to this team, and nothing else is touched."),
        ),
    ] = None,
    recursive: RecursiveOption = False,
    source: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=_("The jobs' source, in place of their file's path.")),
    ] = None,
    not_before: Annotated[
        str | None, typer.Option(metavar="TIME", help=_("Take over from cron at this time."))
    ] = None,
    file_format: FormatOption = None,
    user: UserOption = None,
    fess_url: FessUrlOption = None,
    as_json: JsonOption = False,
) -> None:
    from jobs.formats.confidential import read_values
    from jobs.formats.files import read_job_files
    from jobs.formats.job_file import JobFile, ReadOptions, apply_request
    from jobs.model.resources import SECTIONS

    options = ReadOptions(
        format=file_format,
        user=user,
        fess_url=fess_url,
        recursive=recursive,
        environment=environment,
        for_pruning=prune,
    )
    with progress(_("Reading the files")):
        files = read_job_files(paths, options)
        request = apply_request(files)
    whole = JobFile.joining(files, source="")
    for warning in whole.warnings:
        warn(warning)
    own_source = {"source": source} if source else {}
    try:
        if (unread := read_values(request)) and not (dry_run or check):
            raise InvalidInputError(unread)
        if unread:
            fields = ", ".join(each.field.rpartition(".")[0] for each in unread)
            note(
                _("These values could not be read, and are not compared: {names}").format(
                    names=fields
                )
            )
        resources: dict[str, Any] = {
            section: {name: each | own_source for name, each in request[section].items()}
            for section in SECTIONS
        }
        with connect() as client, progress(_("Waiting for the service")):
            result = client.apply(
                [job | own_source for job in request["jobs"]],
                pools=request["pools"],
                **resources,
                team=team,
                prune=prune,
                dry_run=dry_run or check,
                not_before=not_before,
            )
    except InvalidInputError as error:
        raise InvalidInputError(map(whole.locate, error.problems)) from None
    if as_json:
        print_json(result)
    else:
        _print_result(result, given_resources=sum(map(len, resources.values())))
    _print_warnings(result, given={warning.message.code for warning in whole.warnings})
    for each in result.warnings:
        warn(f"{each.section}.{each.name}: {each.detail}")
    is_same = all(map(_only_moved, result.changes)) and all(map(_only_moved, result.resources))
    if check and (result.pools or not is_same):
        raise typer.Exit(DRIFT)


def _only_moved(change: "JobChange | ResourceChange") -> bool:
    """Say whether only the job's source changed, as when a repository is checked out elsewhere."""
    return [each.field for each in change.fields] == ["source"]


def _print_result(result: "ApplyResult", *, given_resources: int) -> None:
    changed = [change for change in result.changes if not _only_moved(change)]
    if result.pools:
        say("~ pools", "yellow")
        print_changes(result.pools)
    resources = [each for each in result.resources if not _only_moved(each)]
    for resource in resources:
        mark, style = _MARKS[resource.action]
        say(f"{mark} {resource.section}.{resource.name}", style)
        print_changes(resource.fields)
    for change in changed:
        _print_change(change)
    moved = Counter(each.fields[0].after for each in result.changes if _only_moved(each))
    for source, count in moved.items():
        line = _("Unchanged jobs whose source becomes {source}: {count}")
        say(line.format(source=source, count=format_number(count)))
    counts = Counter(each.action.value for each in changed) + Counter(
        each.action.value for each in resources
    )
    counts["same"] = result.unchanged + moved.total()
    counts["same"] += given_resources - sum(each.action != "remove" for each in resources)
    summary = _("Created: {create}. Changed: {update}. Removed: {remove}. Unchanged: {same}.")
    say(summary.format_map({key: format_number(counts[key]) for key in (*_MARKS, "same")}))
    if result.dry_run:
        note(_("This was a dry run: nothing was saved."), "yellow")


def _print_warnings(result: "ApplyResult", *, given: set[str]) -> None:
    """Print each of the service's warnings once, unless reading the files gave it with its line."""
    jobs_by_warning = defaultdict(list)
    for change in result.changes:
        for notice in change.warnings:
            if notice.code not in given:
                jobs_by_warning[notice.detail].append(change.name)
    for warning, names in jobs_by_warning.items():
        more = len(names) - _NAMES_IN_A_WARNING
        rest = f" (+{format_number(more)})" if more > 0 else ""
        warn(f"{', '.join(names[:_NAMES_IN_A_WARNING])}{rest}: {warning}")


def _print_change(change: "JobChange") -> None:
    mark, style = _MARKS[change.action]
    say(f"{mark} {change.name}" + (f" ({change.team})" if change.team else ""), style)
    print_changes(change.fields)
    if change.next_before is not None and change.next_after is not None:
        before = _("Next times, before the change: {times}")
        after = _("Next times, after the change: {times}")
        for line, times in ((before, change.next_before), (after, change.next_after)):
            say(f"    {line.format(times=_times(times))}")


def _times(times: list[datetime]) -> str:
    return ", ".join(time.isoformat(" ") for time in times) or "-"
