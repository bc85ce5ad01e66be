"""What a job asks to be told about, the channels that tell it, and the record of each alert."""

import re
from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from jobs import i18n
from jobs.errors import BadValueError
from jobs.messages import Message, excerpt, message
from jobs.model import limits
from jobs.model.access import OfTeam
from jobs.model.base import Input, Notice, Output
from jobs.model.fields import (
    WHOLE,
    Instant,
    Key,
    Line,
    Name,
    PositiveDuration,
    SearchText,
    Several,
    Timestamp,
    ZoneName,
    when_new,
)
from jobs.model.queries import PageQuery
from jobs.model.versioning import VersionedRequest

MAIL_CHANNEL = "mail"
"""The channel whose server carries the alerts for a job's `mail_to`."""


def is_mail_address(text: str) -> bool:
    return re.fullmatch(r"[\w.+=%'-]{1,64}@[\w.-]{1,255}", text, re.ASCII) is not None


def _mail_address(text: str) -> str:
    if not is_mail_address(text):
        raise BadValueError(
            message("bad_mail_address", "“{value}” is not a mail address.", value=excerpt(text))
        )
    return text


def _language(tag: str) -> str:
    language = i18n.best_language([tag])
    if language == i18n.ENGLISH and not re.match(r"(?i)en(?![a-z])", tag):
        choices = ", ".join(i18n.languages())
        raise BadValueError(
            message("not_a_choice", "This must be one of: {choices}.", choices=choices)
        )
    return language


class Alerts(Input):
    to: Several[Key] | None = Field(None, examples=[["ops"]])
    """Names of channels. Left out, it means the default channels; empty, it means none."""
    mail_to: Several[Annotated[Line, when_new(_mail_address)]] = Field(default_factory=list)
    """Addresses to write to, through the channel named mail."""
    after_failures: Annotated[int, Field(ge=1, le=limits.ATTEMPTS), WHOLE] = 1
    """How many runs must fail in a row."""
    no_success_for: PositiveDuration | None = None
    """An alert goes out when no run has succeeded for this long."""
    longer_than: PositiveDuration | None = None
    """An alert goes out when a run takes longer than this."""
    on_output: bool = False
    """An alert goes out whenever a run prints something, as under cron."""


class AlertKind(StrEnum):
    FAILING = "failing"
    OVERDUE = "overdue"
    BLOCKED = "blocked"
    MISSED = "missed"
    SLOW = "slow"
    OUTPUT = "output"
    APPROVAL = "approval"
    RECOVERED = "recovered"
    NODE_LOST = "node_lost"
    TEST = "test"


class Delivery(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    ABANDONED = "abandoned"


class Alert(Output):
    """One alert for one channel."""

    id: int
    kind: AlertKind | str = Field(union_mode="left_to_right")
    channel: str
    job: str | None
    run_id: int | None
    headline: Notice
    created_at: Timestamp
    delivery: Delivery
    tries: int
    sent_at: Timestamp | None
    error: Notice | None
    """Why the last try failed."""


class AlertQuery(PageQuery):
    channel: SearchText | None = None
    job: SearchText | None = None
    """The name that the job had when the alert was raised."""
    delivery: Delivery | None = None
    q: SearchText | None = None
    """Part of that name, in any letter case."""
    since: Instant | None = None
    """Only alerts that were raised at or after this time are listed."""
    until: Instant | None = None
    """Only alerts that were raised before this time are listed."""


ChannelUrl = Annotated[Line, StringConstraints(strip_whitespace=True)]


class ChannelSettings(Input):
    language: Annotated[Name, AfterValidator(_language)] = i18n.ENGLISH
    timezone: ZoneName | None = None
    """The default is the service's zone."""
    default: bool = False
    """A default channel gets the alerts of every job that names none, and those about nodes."""


class ChannelRequest(ChannelSettings, VersionedRequest):
    url: ChannelUrl | None = Field(
        None, examples=["mailtos://user:password@example.com?to=ops@example.com"]
    )
    """An Apprise URL. A channel that exists keeps its own if this is left out."""


class Channel(OfTeam):
    """A place where alerts go. Its URL is a secret, and is never given back."""

    name: str = Field(examples=["ops"])
    service: str = Field(examples=["Slack"])
    language: str
    timezone: str
    default: bool
    updated_by: str
    updated_at: Timestamp
    last_sent_at: Timestamp | None = None
    error: Notice | None = None
    """Why the last try to send failed, if it did."""
    pending: int = 0
    """How many alerts wait to be sent."""
    source: str | None = None
    """The job file or folder that it comes from."""
    version: str = ""
    """It changes with the channel's settings. Send it back as `expected_version`."""


class ChannelTest(Output):
    sent: bool
    error: Notice | None


def channel_not_found(name: str) -> Message:
    return message("channel_not_found", "There is no channel “{name}”.", name=excerpt(name))
