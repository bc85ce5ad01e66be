"""Decides which channels an alert goes to."""

from collections.abc import Mapping
from typing import NamedTuple

from jobs.model.access import full_name, split_name
from jobs.model.alerts import MAIL_CHANNEL, AlertKind, Alerts

Channels = Mapping[str, bool]
"""For each channel's name, whether it is one of the default channels."""


class Recipients(NamedTuple):
    channel: str
    mail_to: str = ""
    """Mail addresses with spaces between them, which replace the channel's own."""


def recipients_for_job(
    wanted: Alerts, kind: AlertKind, channels: Channels, team: str | None = None
) -> list[Recipients]:
    if wanted.to is not None:
        # A channel that does not exist is kept, so that the failure to reach it shows.
        names = [full_name(team, name) for name in dict.fromkeys(wanted.to)]
    elif kind is AlertKind.OUTPUT and wanted.mail_to:
        names = []  # Like cron, a job with its own addresses mails its output to those alone.
    else:
        # A job that joins a team with no channel yet must not fail unnoticed.
        names = _defaults(channels, team) or _defaults(channels, None)
    recipients = [Recipients(name) for name in names]
    if wanted.mail_to and (mail := full_name(team, MAIL_CHANNEL)) in channels:
        recipients.append(Recipients(mail, " ".join(wanted.mail_to)))
    return recipients


def recipients_for_cluster(channels: Channels) -> list[Recipients]:
    """With no default, all the channels are told that belong to no team."""
    return [Recipients(name) for name in _defaults(channels, None) or _of_team(channels, None)]


def _defaults(channels: Channels, team: str | None) -> list[str]:
    return [name for name in _of_team(channels, team) if channels[name]]


def _of_team(channels: Channels, team: str | None) -> list[str]:
    return [name for name in channels if split_name(name)[0] == team]
