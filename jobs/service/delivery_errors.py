"""Says why an alert was not delivered, from what Apprise caught and logged."""

import re
import smtplib
import socket
import ssl
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from jobs.messages import Message, message, verbatim
from jobs.processes.supervisor.capture import MASK

_QUOTE_LENGTH = 300
_HTTP_STATUS = re.compile(r"\berror=([1-5]\d\d)\b")

_CONNECTION_LOST = message(
    "delivery_connection_lost", "The server could not be reached, or it closed the connection."
)
# The first kind that fits is taken, so a subclass stands before its base.
_BY_KIND: dict[type[BaseException], Message] = {
    ssl.SSLCertVerificationError: message(
        "delivery_bad_certificate",
        "The server's TLS certificate is not trusted, has expired, or is for another host.",
    ),
    ssl.SSLError: message(
        "delivery_tls_failed", "The TLS handshake failed. The server may not use TLS on this port."
    ),
    socket.gaierror: message("delivery_unknown_host", "The server's name could not be found."),
    ConnectionRefusedError: message(
        "delivery_refused", "The server refused the connection. Check the host and the port."
    ),
    TimeoutError: message("delivery_timed_out", "The server did not answer in time."),
    smtplib.SMTPNotSupportedError: message(
        "delivery_not_supported",
        "The mail server does not support TLS, signing in, or this kind of address.",
    ),
    ConnectionError: _CONNECTION_LOST,
    smtplib.SMTPServerDisconnected: _CONNECTION_LOST,
}


def explain(url: str, caught: Sequence[BaseException], warnings: Sequence[str]) -> Message:
    errors = [each for error in caught for each in _with_causes(error)]
    if answer := next(filter(None, map(_mail_servers_answer, errors)), None):
        return message(
            "delivery_mail_refused",
            "The mail server answered: {answer}",
            answer=_quoted(answer, url),
        )
    for kind, cause in _BY_KIND.items():
        if any(isinstance(error, kind) for error in errors):
            return cause
    logged = " ".join(dict.fromkeys(warnings))
    if status := _HTTP_STATUS.search(logged):
        return message(
            "delivery_http_status",
            "The server answered with the HTTP status {status}.",
            status=int(status[1]),
        )
    if any(isinstance(error, OSError) for error in errors):
        return _CONNECTION_LOST
    # Each service has faults of its own, for which there are only Apprise's words.
    return verbatim(_quoted(logged, url))


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _mail_servers_answer(error: BaseException) -> str | None:
    answer: bytes | str
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code, answer = next(iter(error.recipients.values()))
    elif isinstance(error, smtplib.SMTPResponseException):
        code, answer = error.smtp_code, error.smtp_error
    else:
        return None
    return f"{code} {answer.decode(errors='replace') if isinstance(answer, bytes) else answer}"


def _quoted(text: str, url: str) -> str:
    """Mask each part of the URL in `text`, since any may be quoted, and any may be secret."""
    parts = re.split(r"[/:@?&=]", url.partition("://")[2])
    secret = {form for part in parts for form in (part, unquote(part)) if len(form) > 3}
    for part in sorted(secret, key=len, reverse=True):
        text = text.replace(part, MASK)
    return " ".join(text.split())[:_QUOTE_LENGTH]
