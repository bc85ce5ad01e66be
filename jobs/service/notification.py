"""Puts alerts into words for a channel, and hands them to Apprise."""

import logging
import re
from collections.abc import Callable, Sequence
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple
from urllib.parse import unquote

from jobs.errors import BadValueError, JobclockError
from jobs.i18n import format_moment, reading_in
from jobs.messages import Message, message, plural
from jobs.model.alerts import AlertKind
from jobs.processes.supervisor.capture import MASK
from jobs.schedule.zones import find_zone
from jobs.store.alerts.channels import StoredChannel
from jobs.store.alerts.outbox import PendingAlert
from jobs.store.catalog.secrets import Vault

MAIL_SERVICE = "E-Mail"

_HEADLINES_IN_A_DIGEST = 50
_CAUSE_LENGTH = 300
# Apprise would wait 4. A message that arrives but is not confirmed in time is sent again.
_ANSWER_SECONDS = 20
_SOCKET_ERROR = "Socket Exception: "
_TONES = {
    AlertKind.SLOW: "warning",
    AlertKind.RECOVERED: "success",
    AlertKind.OUTPUT: "info",
    AlertKind.TEST: "info",
}
# These find mentions even in plain text, so a script that prints @everyone would page everyone.
_READ_MENTIONS = {"Discord", "Guilded", "Matrix", "Mattermost", "Rocket.Chat", "Stoat", "Zulip"}
_MENTION = re.compile(r"(?<!\w)@|@(?=everyone|here|room)")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")


class Notification(NamedTuple):
    """What goes out as one message: an alert, or a digest of many."""

    letters: Sequence[PendingAlert]
    mail_to: Sequence[str] = ()
    output: str = ""
    link: str = ""


def service_of(url: str) -> str:
    """The name of the service that an Apprise URL is for."""
    return str(_open(url).service_name)


def send_notification(
    channel: StoredChannel,
    vault: Vault,
    notification: Notification,
    on_mail_accepted: Callable[[], None] = lambda: None,
) -> Message | None:
    """Returns why it could not be sent, or not to all. Socket timeouts limit the wait."""
    try:
        url = vault.unseal(channel.name, channel.sealed)
        target = _open(url)
    except JobclockError as error:
        return error.message
    is_mail = target.service_name == MAIL_SERVICE
    if is_mail:
        _prepare_mail(target, notification.mail_to, on_mail_accepted)
    with reading_in(channel.language, find_zone(channel.timezone)):
        title, body = _in_words(notification, room=target.body_maxlen)
    if target.service_name in _READ_MENTIONS:
        title, body = (_MENTION.sub("\N{FULLWIDTH COMMERCIAL AT}", text) for text in (title, body))
    tone = _TONES.get(notification.letters[-1].kind, "failure")
    # What a mail server said is only in the debug lines. Those of other services quote too much.
    level = logging.DEBUG if is_mail else logging.WARNING
    sender = _apprise().Apprise(target)
    with sender.notify(body, title, tone, body_format="text", log_level=level) as result:
        if result:
            return None
        cause = " ".join(
            entry.message.removeprefix(_SOCKET_ERROR)
            for entry in result.logs()
            if entry.level in ("WARNING", "ERROR") or entry.message.startswith(_SOCKET_ERROR)
        )
    return message(
        "alert_not_sent",
        "The alert could not be sent. {cause}",
        cause=_without_parts_of(url, cause)[:_CAUSE_LENGTH],
    )


def _prepare_mail(target: Any, addresses: Sequence[str], on_accepted: Callable[[], None]) -> None:
    if addresses:
        target.targets = [(False, address) for address in addresses]
        target.cc, target.bcc = set(), set()
    # Apprise mails each address by itself, and its result does not say whether any was reached.
    mark_delivered = target.mark_delivered

    def note_delivery(*args: Any, **kwargs: Any) -> None:
        on_accepted()
        mark_delivered(*args, **kwargs)

    target.mark_delivered = note_delivery


def _in_words(notification: Notification, *, room: int) -> tuple[str, str]:
    """The title, and a body that fits the channel, if need be with less of the output."""
    first, *others = notification.letters
    if others:
        count = len(notification.letters)
        title = plural(
            "alert_digest",
            "{count} alert has come up.",
            "{count} alerts have come up.",
            count=count,
        )
        lines = [str(letter.headline) for letter in notification.letters[:_HEADLINES_IN_A_DIGEST]]
        lines += ["…"] * (count > len(lines))
        return str(title), "\n".join(lines)[: max(room - len(str(title)) - 2, 1)]
    title_text = str(first.headline)
    room -= len(title_text) + len("\r\n")
    body = "\n".join(filter(None, [format_moment(first.created_at), notification.link]))
    if first.reason:
        # Apprise passes on what is too long, and the service would refuse it at every try.
        reason, most = str(first.reason), max(room - len(body) - 1, 1)
        body = f"{reason if len(reason) <= most else reason[: most - 1] + '…'}\n{body}"
    left = room - len(body) - len("\n\n")
    output = _TERMINAL_CODES.sub("", notification.output).strip()
    return title_text, f"{body}\n\n{output[-left:]}" if output and left > 0 else body


def _open(url: str) -> Any:
    apprise = _apprise()
    asset = apprise.AppriseAsset(
        app_id="jobclock",
        app_desc="jobclock",
        image_url_mask="",
        image_url_logo="",
        # With a limit, sends would share a few threads of Apprise's, which also delay the exit.
        service_timeout=0,
        # Following one turns the POST into a GET, whose success would hide the lost message.
        http_redirects=False,
    )
    target = apprise.Apprise.instantiate(url, asset=asset)
    if target is None:
        raise BadValueError(
            message(
                "bad_channel_url",
                "This is not a URL that Apprise can send to. For a webhook, write "
                "jsons://host/path; for mail, mailtos://user:password@host.",
            )
        )
    if not re.search(r"[?&]rto=", url, re.IGNORECASE):
        target.socket_read_timeout = max(target.socket_read_timeout, _ANSWER_SECONDS)
    return target


def _without_parts_of(url: str, text: str) -> str:
    """Apprise's complaints can quote any part of the URL, and any part can be the secret."""
    parts = re.split(r"[/:@?&=]", url.partition("://")[2])
    secret = {form for part in parts for form in (part, unquote(part)) if len(form) > 3}
    for part in sorted(secret, key=len, reverse=True):
        text = text.replace(part, MASK)
    return text


@cache
def _apprise() -> ModuleType:
    """Imported when first needed, since that takes a second."""
    import apprise

    for name in ("apprise", "urllib3"):  # Their lines can quote the URL.
        logging.getLogger(name).propagate = False
    logging.getLogger("apprise").setLevel(logging.DEBUG)  # For what `send` collects.
    return apprise
