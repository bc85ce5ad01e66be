"""`jobclock check`: all that an apply would find, with no service and no secret."""

import sys
from dataclasses import replace
from typing import Annotated

import typer

from jobs.cli.options import (
    FessUrlOption,
    FilesArgument,
    FormatOption,
    JsonOption,
    LocalZoneOption,
    RecursiveOption,
    TeamOption,
    UserOption,
)
from jobs.cli.terminal import print_error, print_json, say, warn
from jobs.errors import InvalidInputError, Problem
from jobs.i18n import _, format_number
from jobs.messages import verbatim
from jobs.model import limits

commands = typer.Typer()


@commands.command(help=_("Find the mistakes in job files. Needs no service and no secrets."))
def check(
    paths: FilesArgument,
    strict: Annotated[bool, typer.Option("--strict", help=_("Fail on warnings too."))] = False,
    environment: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=_("Check only this environment. Repeat it for more.")),
    ] = None,
    team: TeamOption = None,
    recursive: RecursiveOption = False,
    file_format: FormatOption = None,
    user: UserOption = None,
    fess_url: FessUrlOption = None,
    timezone: LocalZoneOption = None,
    as_json: JsonOption = False,
) -> None:
    from jobs.admin.checking import checker
    from jobs.formats.files import read_job_files
    from jobs.formats.job_file import ReadOptions
    from jobs.model.timing import Timing
    from jobs.model.validation import validated

    zone = validated(Timing, {"timezone": timezone}).timezone
    options = ReadOptions(
        format=file_format, user=user, timezone=zone, fess_url=fess_url, recursive=recursive
    )
    if "-" in paths:  # Each environment reads the files again.
        options = replace(options, piped=sys.stdin.buffer.read(limits.FILE_BYTES + 1))
    errors, warnings = _Findings(), _Findings()
    names: list[str | None] = [*environment] if environment else [None]
    with checker(options.zone_name()) as trial:
        for name in names:
            try:
                files = read_job_files(paths, replace(options, environment=name))
                if name is None:
                    names += sorted({each for file in files for each in file.environments})
                warnings.add(trial.warnings_of(files, team), name)
            except InvalidInputError as error:
                errors.add(error.problems, name)
    if as_json:
        print_json({"errors": errors.to_data(), "warnings": warnings.to_data()})
    else:
        for warning in warnings.problems():
            warn(warning)
        if errors:
            print_error(InvalidInputError(errors.problems()))
        counts = {"errors": len(errors), "warnings": len(warnings)}
        summary = _("Errors: {errors}. Warnings: {warnings}.")
        say(summary.format_map({name: format_number(count) for name, count in counts.items()}))
    if errors or (strict and warnings):
        raise typer.Exit(2)


class _Findings(dict[str, tuple[Problem, str | None]]):
    """Each problem once, with the first environment that has it."""

    def add(self, problems: list[Problem], environment: str | None) -> None:
        for problem in problems:
            self.setdefault(str(problem), (problem, environment))

    def problems(self) -> list[Problem]:
        return [
            replace(each, message=verbatim(f"{each.message} (--environment {name})"))
            if name
            else each
            for each, name in self.values()
        ]

    def to_data(self) -> list[dict[str, object]]:
        return [
            {
                "file": each.file,
                "line": each.line,
                "field": each.field,
                "environment": name,
                "code": each.message.code,
                "detail": str(each.message),
            }
            for each, name in self.values()
        ]
