"""Commands for channels and alerts."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobs.cli.options import (
    ForOption,
    JsonOption,
    LimitOption,
    NameArgument,
    NameOption,
    TeamOption,
    TimeOption,
    UntilOption,
    ZoneOption,
    list_command,
    local_moment,
)
from jobs.cli.remote import JobsArgument, OptionalJobArgument, connect, look_up
from jobs.cli.tables import print_list
from jobs.cli.terminal import read_hidden, say, say_removed
from jobs.errors import ForbiddenError, InvalidInputError, JobclockError
from jobs.i18n import _, terms
from jobs.messages import verbatim
from jobs.model import refusals

if TYPE_CHECKING:
    from jobs.client import Client
    from jobs.model.alerts import Channel

channels = typer.Typer(help=_("List, set, test and remove the channels that alerts go to."))

commands = typer.Typer()
commands.add_typer(channels, name="channels")


@commands.command(help=_("List alerts, newest first."))
def alerts(
    job: OptionalJobArgument = None,
    channel: NameOption = None,
    delivery: Annotated[str | None, typer.Option(metavar="pending|sent|abandoned")] = None,
    search: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    since: TimeOption = None,
    until: TimeOption = None,
    limit: LimitOption = 20,
    as_json: JsonOption = False,
) -> None:
    start, end = local_moment(since, "--since"), local_moment(until, "--until")
    with connect() as client:
        print_list(
            client.alerts(
                job,
                channel=channel,
                delivery=delivery,
                search=search,
                since=start,
                until=end,
                limit=limit or None,
            ),
            {
                _("Created"): lambda alert: alert.created_at,
                _("Channel"): lambda alert: alert.channel,
                _("State"): lambda alert: terms.delivery(alert.delivery),
                _("Alert"): lambda alert: alert.headline.detail,
                _("Error"): lambda alert: alert.error and alert.error.detail,
            },
            as_json=as_json,
        )


@commands.command(help=_("Silence the alerts of jobs for a while."))
def snooze(
    jobs: JobsArgument,
    until: UntilOption = None,
    duration: ForOption = None,
    off: Annotated[bool, typer.Option("--off", help=_("End the snooze."))] = False,
    as_json: JsonOption = False,
) -> None:
    end = local_moment(until, "--until")
    with connect() as client:
        changed = [
            client.unsnooze(job.id) if off else client.snooze(job.id, until=end, duration=duration)
            for job in look_up(client, jobs)
        ]
    print_list(
        changed,
        {_("Job"): lambda job: job.name, _("Snoozed until"): lambda job: job.snoozed_until},
        as_json=as_json,
    )


@list_command(channels)
def list_channels(as_json: JsonOption = False) -> None:
    with connect() as client:
        _print_channels(client.channels(), as_json=as_json)


@channels.command("set", help=_("Set a channel. Its URL comes from a prompt or standard input."))
def set_channel(
    name: NameArgument,
    language: Annotated[str | None, typer.Option(metavar="CODE")] = None,
    timezone: ZoneOption = None,
    default: Annotated[
        bool | None, typer.Option(help=_("Send it the alerts of jobs that name no channel."))
    ] = None,
    keep_url: Annotated[
        bool, typer.Option("--keep-url", help=_("Change only the other settings."))
    ] = False,
    team: TeamOption = None,
    as_json: JsonOption = False,
) -> None:
    from jobs.model.fields import normal_name

    name = normal_name(name.strip())
    given = {"language": language, "timezone": timezone, "default": default}
    with connect() as client:
        old = _stored(client, name, team)
        fields = {key: old[key] for key in given if old}
        fields |= {key: value for key, value in given.items() if value is not None}
        # A node of release 0.1.0 gives no version. The empty one says that the channel is new.
        seen = old["version"] or None if old else ""
        url = None if keep_url else _read_url()
        saved = client.set_channel(name, url, team=team, expected_version=seen, **fields)
    _print_channels([saved], as_json=as_json)


@channels.command("test", help=_("Send a test message."))
def try_channel(name: NameArgument, team: TeamOption = None) -> None:
    with connect() as client:
        error = client.test_channel(name, team=team).error
    if error:
        raise JobclockError(verbatim(error.detail, code=error.code))
    say(_("The test message was sent."))


@channels.command("remove", help=_("Remove one, by its name."))
def remove_channel(name: NameArgument, team: TeamOption = None) -> None:
    with connect() as client:
        client.delete_channel(name, team=team)
    say_removed(name)


def _stored(client: "Client", name: str, team: str | None) -> dict[str, Any]:
    """A bare name means the installation's channel or, with a team's token, that team's."""
    found = [each for each in client.channels(team=team) if name in (each.name, each.full_name)]
    if not team and len(found) == 1 and found[0].full_name != name:
        with suppress(ForbiddenError):  # Only a token of the whole installation may list these.
            next(client.nodes(), None)
            return {}
    wanted = (each for each in found if each.full_name == name or len(found) == 1)
    return next((each.model_dump() for each in wanted), {})


def _read_url() -> str:
    if url := read_hidden("URL").strip():
        return url
    raise InvalidInputError.at("url", refusals.EMPTY)


def _print_channels(found: Iterable["Channel"], *, as_json: bool) -> None:
    print_list(
        found,
        {
            _("Channel"): lambda channel: channel.full_name,
            _("Service"): lambda channel: channel.service,
            _("Default"): lambda channel: "✓" if channel.default else None,
            _("Language"): lambda channel: channel.language,
            _("Time zone"): lambda channel: channel.timezone,
            _("Last sent"): lambda channel: channel.last_sent_at,
            _("Not yet sent"): lambda channel: channel.pending,
            _("Error"): lambda channel: channel.error and channel.error.detail,
        },
        as_json=as_json,
    )
