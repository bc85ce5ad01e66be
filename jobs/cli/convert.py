"""`jobclock convert` and `jobclock schema`: job files, without a service."""

import typer

from jobs.cli.options import (
    EnvironmentOption,
    FessUrlOption,
    FilesArgument,
    FormatOption,
    JsonOption,
    LocalZoneOption,
    RecursiveOption,
    UserOption,
)
from jobs.cli.terminal import print_json, print_output, warn
from jobs.i18n import _

commands = typer.Typer()


@commands.command(help=_("Check crontabs or job files, and write them as one job file."))
def convert(
    paths: FilesArgument,
    environment: EnvironmentOption = None,
    recursive: RecursiveOption = False,
    file_format: FormatOption = None,
    user: UserOption = None,
    fess_url: FessUrlOption = None,
    timezone: LocalZoneOption = None,
    as_json: JsonOption = False,
) -> None:
    from jobs.formats.files import read_job_files
    from jobs.formats.job_file import JobFile, ReadOptions
    from jobs.formats.yaml.writer import write_yaml
    from jobs.model.timing import Timing
    from jobs.model.validation import validated

    zone = validated(Timing, {"timezone": timezone}).timezone
    options = ReadOptions(
        format=file_format,
        user=user,
        timezone=zone,
        fess_url=fess_url,
        recursive=recursive,
        environment=environment,
    )
    files = read_job_files(paths, options)
    whole = JobFile.joining(files, source=files[0].source)
    if as_json:
        print_json(whole.to_data())
    else:
        print_output([write_yaml(whole.to_data()).encode()])
    for warning in whole.warnings:
        warn(warning)


@commands.command(help=_("Write the JSON Schema of job files, for editors."))
def schema() -> None:
    from jobs.formats.schema import job_file_schema

    print_json(job_file_schema())
