"""`jobclock serve`: the service itself."""

import signal
from typing import Annotated

import typer

from jobs.cli.options import (
    DbOption,
    EnvironmentOption,
    FessUrlOption,
    FormatOption,
    RecursiveOption,
    UserOption,
)
from jobs.i18n import _

commands = typer.Typer()


@commands.command(help=_("Run the service, with the jobs of these files."))
def serve(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE]...", help=_("Job files, crontabs, folders, or - for standard input.")
        ),
    ] = None,
    host: Annotated[
        str | None, typer.Option(help=_("The address to listen on."), show_default="127.0.0.1")
    ] = None,
    port: Annotated[
        int | None, typer.Option(help=_("The port to listen on."), show_default="8080")
    ] = None,
    db: DbOption = None,
    node: Annotated[
        str | None, typer.Option(help=_("This node's name. The default is the host's."))
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(help=_("A label that jobs can target. Repeat it for more."))
    ] = None,
    slots: Annotated[
        int | None,
        typer.Option(
            help=_("How many attempts may run here at once; 0 runs none."), show_default="32"
        ),
    ] = None,
    web: Annotated[bool | None, typer.Option(help=_("Serve the API and the console."))] = None,
    log_format: Annotated[
        str | None, typer.Option(metavar="text|json", help=_("The form of the log."))
    ] = None,
    environment: EnvironmentOption = None,
    recursive: RecursiveOption = False,
    file_format: FormatOption = None,
    user: UserOption = None,
    fess_url: FessUrlOption = None,
) -> None:
    # A HUP would end the process during these imports. The files are read after them anyway.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)

    from jobs.app import Application
    from jobs.formats.files import read_job_files
    from jobs.formats.job_file import STDIN, JobFile, ReadOptions
    from jobs.settings import Settings

    settings = Settings.load(
        host=host,
        port=port,
        db=db,
        node=node,
        labels=label or None,
        slots=slots,
        web=web,
        log_format=log_format,
    )
    options = ReadOptions(
        format=file_format,
        user=user,
        timezone=settings.timezone,
        fess_url=fess_url,
        recursive=recursive,
        environment=environment,
    )
    paths = list(files or [])

    def read_files() -> list[JobFile]:
        read = read_job_files(paths, options) if paths else []
        # A pipe can be read only once, so a reload leaves its jobs as they are.
        paths[:] = [path for path, file in zip(paths, read, strict=True) if file.source != STDIN]
        return read

    Application(settings, read_files).run()
