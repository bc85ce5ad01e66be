"""`jobclock next`: when a cron expression fires."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from jobs.cli.options import DurationOption, JsonOption, LocalZoneOption
from jobs.cli.terminal import print_json, say, warn
from jobs.i18n import _, current_language

commands = typer.Typer()


@commands.command(
    "next",
    help=_("Show what a cron expression means and when it fires. Needs no service."),
    # Unknown options pass as arguments, so that "-5 * * * *" gets our message about its minute
    # field.
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},
)
def next_times(
    cron: Annotated[str, typer.Argument(help=_("A cron expression, in quotes."))],
    timezone: LocalZoneOption = None,
    after: Annotated[
        str | None, typer.Option(help=_("Start from this time (ISO 8601) instead of now."))
    ] = None,
    count: Annotated[int, typer.Option(help=_("How many times to show."))] = 5,
    name: Annotated[
        str | None, typer.Option(help=_("The job's name, for an expression with H."))
    ] = None,
    jitter: DurationOption = None,
    as_json: JsonOption = False,
) -> None:
    from babel.dates import format_date

    from jobs.model.preview import PreviewRequest
    from jobs.model.validation import validated
    from jobs.rules.preview import preview
    from jobs.schedule.zones import local_zone_name

    request = validated(
        PreviewRequest,
        {
            "cron": cron,
            "timezone": timezone,
            "after": after,
            "count": count,
            "name": name,
            "jitter": jitter,
        },
    )
    result = preview(request, now=datetime.now(UTC), default_zone=timezone or local_zone_name())
    if as_json:
        print_json(result)
        return
    say(f"{result.description} ({result.timezone})", "bold")
    for time in result.times:
        say(f"  {time.isoformat(' ')}  {format_date(time, 'EEEE', current_language())}")
    for warning in result.warnings:
        warn(warning.detail)
