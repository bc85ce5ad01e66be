"""Hands alerts to Apprise for `duties/send_alerts.py`."""

import logging
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from jobs.errors import BadValueError, JobclockError
from jobs.i18n import reading_in
from jobs.messages import Message, excerpt, joined, message
from jobs.model.alerts import AlertKind
from jobs.schedule.zones import find_zone
from jobs.service.alert_text import in_words
from jobs.service.delivery_errors import explain
from jobs.service.incidents import tie_to_incident
from jobs.store.alerts.channels import StoredChannel
from jobs.store.alerts.outbox import PendingAlert
from jobs.store.catalog.secrets import Vault

MAIL_SERVICE = "E-Mail"

_MOST_CAUSES = 3
# Apprise would wait only 4 seconds, and a message that is confirmed too late is sent again.
_PLAIN_PARAMETERS = frozenset(
    [
        "to",
        "from",
        "cc",
        "bcc",
        "reply",
        "name",
        "user",
        "pass",
        "smtp",
        "mode",
        "format",
        "verify",
        "method",
        "rto",
        "cto",
        "overflow",
        "emojis",
        "token",
        "apikey",
        "channel",
        "channels",
        "topic",
        "thread",
        "priority",
        "severity",
        "tags",
        "region",
        "image",
        "footer",
    ]
)
_ANSWER_SECONDS = 20
_WEBHOOK_SCHEMES = {"http": "json", "https": "jsons"}
_TONES = {
    AlertKind.SLOW: "warning",
    AlertKind.RECOVERED: "success",
    AlertKind.OUTPUT: "info",
    AlertKind.APPROVAL: "info",
    AlertKind.TEST: "info",
}
# These services find mentions even in plain text, so output with @everyone would page everyone.
_READ_MENTIONS = {"Discord", "Guilded", "Matrix", "Mattermost", "Rocket.Chat", "Stoat", "Zulip"}
_MENTION = re.compile(r"(?<!\w)@|@(?=everyone|here|room)")


class Notification(NamedTuple):
    """What goes out as one message: an alert, or a digest of many."""

    alerts: Sequence[PendingAlert]
    mail_to: Sequence[str] = ()
    output: str = ""
    link: str = ""


def service_of(url: str) -> str:
    """Return the name of the service that an Apprise URL is for."""
    return str(_open(url).service_name)


def refuse_unless_plain(url: str) -> None:
    """Some parameters make Apprise read a file as the service's user, so only known ones pass."""
    from apprise.utils.parse import parse_qsd

    for name in parse_qsd(url.partition("?")[2])["qsd"]:  # type: ignore[no-untyped-call]
        # The three signs begin a header, a parameter and a field of a webhook.
        if name and name not in _PLAIN_PARAMETERS and not name.startswith(("+", "-", ":", " ")):
            raise BadValueError(
                message(
                    "parameter_needs_trust",
                    "Only a trusted team's channel can have the parameter “{name}”.",
                    name=excerpt(name),
                )
            )


def send_notification(
    channel: StoredChannel,
    vault: Vault,
    notification: Notification,
    on_mail_accepted: Callable[[], None] = lambda: None,
) -> Message | None:
    """Send it, and return None, or the reason why it did not reach every recipient.

    `on_mail_accepted` is called for each address that the mail server accepts. Only the timeouts
    of Apprise's sockets limit the wait.
    """
    try:
        url = vault.unseal(channel.name, channel.sealed)
        target = _open(url)
    except JobclockError as error:
        return error.message
    with reading_in(channel.language, find_zone(channel.timezone)):
        title, body = in_words(
            notification.alerts, target, link=notification.link, output=notification.output
        )
    if target.service_name in _READ_MENTIONS:
        title, body = (_MENTION.sub("\N{FULLWIDTH COMMERCIAL AT}", text) for text in (title, body))
    tone = _TONES.get(notification.alerts[-1].kind, "failure")
    tie_to_incident(target, _apprise().plugins.url_to_dict(url), channel.name, notification.alerts)
    is_mail = target.service_name == MAIL_SERVICE
    causes: list[Message] = []
    for each in _one_per_address(url, target, notification.mail_to) if is_mail else [target]:
        if (cause := _send(url, each, title, body, tone)) is None:
            if is_mail:
                on_mail_accepted()
        elif cause not in causes:
            causes.append(cause)
    if not causes:
        return None
    return message(
        "alert_not_sent",
        "The alert could not be sent. {cause}",
        cause=reduce(joined, causes[:_MOST_CAUSES]),
    )


def _one_per_address(url: str, from_url: Any, mail_to: Sequence[str]) -> Iterator[Any]:
    """Yield an Apprise service for each address, since a result covers a whole service.

    The address is assigned to `targets`, because Apprise's parser would misread some valid ones:
    it takes o'neil@example.com for neil@example.com, and drops root@10.0.0.1.
    """
    recipients = [(False, address) for address in mail_to] or from_url.targets
    if not recipients:
        yield from_url  # Its result will say that it has no valid address.
    for recipient in recipients:
        target = _open(url)
        target.targets = [recipient]
        if mail_to:
            target.cc, target.bcc = set(), set()
        yield target


def _send(url: str, target: Any, title: str, body: str, tone: str) -> Message | None:
    """Send to one Apprise service, and return None, or the cause of the failure."""
    caught: list[BaseException] = []
    warnings: list[str] = []

    def note(entry: Any, service: object) -> None:
        # A result has no field for the cause, but Apprise logs while it handles the exception.
        if error := sys.exception():
            caught.append(error)
        if entry.level in ("WARNING", "ERROR"):
            warnings.append(entry.message)

    sender = _apprise().Apprise(target, log_callback=note, log_level=logging.DEBUG)
    with sender.notify(body, title, tone, body_format="text") as result:
        return None if result else explain(url, caught, warnings)


def _open(url: str) -> Any:
    apprise = _apprise()
    asset = apprise.AppriseAsset(
        app_id="jobclock",
        app_desc="jobclock",
        image_url_mask="",
        image_url_logo="",
        # With a limit, sends would share a few threads of Apprise's, which also delay the exit.
        service_timeout=0,
        # A redirect turns the POST into a GET, whose success would hide the lost message.
        http_redirects=False,
    )
    target = apprise.Apprise.instantiate(url, asset=asset)
    if target is None:
        raise BadValueError(_bad_url(url))
    if not re.search(r"[?&]rto=", url, re.IGNORECASE):
        target.socket_read_timeout = max(target.socket_read_timeout, _ANSWER_SECONDS)
    return target


def _bad_url(url: str) -> Message:
    scheme = url.partition("://")[0].lower()
    if scheme in _WEBHOOK_SCHEMES:
        return message(
            "webhook_scheme",
            "For a webhook, write {right}:// in place of {wrong}://.",
            right=_WEBHOOK_SCHEMES[scheme],
            wrong=scheme,
        )
    return message(
        "bad_channel_url",
        "This is not a URL that Apprise can send to. For a webhook, write "
        "jsons://host/path; for mail, mailtos://user:password@host.",
    )


@cache
def _apprise() -> ModuleType:
    """Import Apprise when it is first needed, since the import takes a second."""
    import apprise

    # On Python 3.13, webhooks and mail would refuse the authorities that `tls_context` accepts.
    # Apprise takes no context of ours, so the flag is cleared where its libraries read it.
    for name in ("_ssl", "urllib3.util.ssl_"):
        vars(import_module(name))["VERIFY_X509_STRICT"] = 0
    for name in ("apprise", "urllib3"):  # Their lines can quote the URL.
        logging.getLogger(name).propagate = False
    logging.getLogger("apprise").setLevel(logging.DEBUG)  # `_send` reads debug entries.
    return apprise
