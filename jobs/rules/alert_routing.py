"""Decides which channels an alert goes to."""

from collections.abc import Mapping
from typing import NamedTuple

from jobs.model.alerts import MAIL_CHANNEL, AlertKind, Alerts

Channels = Mapping[str, bool]
"""For each channel's name, whether it is one of the default channels."""


class Recipients(NamedTuple):
    channel: str
    mail_to: str = ""
    """Mail addresses with spaces between them, which replace the channel's own."""


def recipients_for_job(wanted: Alerts, kind: AlertKind, channels: Channels) -> list[Recipients]:
    if wanted.to is not None:
        # A channel that does not exist is kept, so that the failure to reach it shows.
        names = list(dict.fromkeys(wanted.to))
    elif kind is AlertKind.OUTPUT and wanted.mail_to:
        names = []  # Like cron, a job with its own addresses mails its output to those alone.
    else:
        names = _defaults(channels)
    recipients = [Recipients(name) for name in names]
    if wanted.mail_to and MAIL_CHANNEL in channels:
        recipients.append(Recipients(MAIL_CHANNEL, " ".join(wanted.mail_to)))
    return recipients


def recipients_for_cluster(channels: Channels) -> list[Recipients]:
    """Trouble with a node or the database concerns everyone, so with no default all are told."""
    return [Recipients(name) for name in _defaults(channels) or channels]


def _defaults(channels: Channels) -> list[str]:
    return [name for name, is_default in channels.items() if is_default]
