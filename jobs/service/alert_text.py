"""Puts alerts into words that fit into one message of a channel.

Apprise passes on what is too long, and the service would refuse it at every try.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Any

from jobs.i18n import format_moment
from jobs.messages import plural
from jobs.store.alerts.outbox import PendingAlert

_HEADLINES_IN_A_DIGEST = 50
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
# Apprise gives limits in characters, but these services count bytes of UTF-8.
_MOST_BYTES = {
    "Instagram": 1000,
    "ntfy": 4095,
    "WeChat (WeCom)": 2048,
    "WeCom Bot": 2048,
}
# These count the request, in whose JSON a letter can take 12 bytes. Some room is left for the rest.
_MOST_JSON_BYTES = {"DingTalk": 19_000, "ntfy": 7800, "Pinglet": 3800, "Squadcast": 29_000}


def in_words(
    alerts: Sequence[PendingAlert], target: Any, *, link: str, output: str
) -> tuple[str, str]:
    """Return the title and the body for an Apprise service, with as much output as fits."""
    first, is_digest = alerts[0], len(alerts) > 1
    title = _digest_title(len(alerts)) if is_digest else str(first.headline)
    # A service without titles gets the title as the body's first line.
    most = target.title_maxlen or target.body_maxlen - len("\r\n…")
    title = _start_of(title, lambda part: len(part) <= most)

    def fits(body: str) -> bool:
        return _fits(f"{title}\r\n{body}", target)

    if is_digest:
        lines = [str(alert.headline) for alert in alerts[:_HEADLINES_IN_A_DIGEST]]
        return title, _start_of("\n".join(lines + ["…"] * (len(alerts) > len(lines))), fits)
    body = "\n".join(filter(None, [format_moment(first.created_at), link]))
    if first.reason:
        reason = _start_of(str(first.reason), lambda part: fits(f"{part}\n{body}"))
        body = f"{reason}\n{body}"
    output = _TERMINAL_CODES.sub("", output).strip()
    start = bisect_left(range(len(output)), True, key=lambda at: fits(f"{body}\n\n{output[at:]}"))
    return title, f"{body}\n\n{output[start:]}" if output[start:] else _start_of(body, fits)


def _digest_title(count: int) -> str:
    return str(
        plural(
            "alert_digest",
            "{count} alert has come up.",
            "{count} alerts have come up.",
            count=count,
        )
    )


def _fits(text: str, target: Any) -> bool:
    service = str(target.service_name)
    return (
        len(text) <= target.body_maxlen
        and (service not in _MOST_BYTES or len(text.encode()) <= _MOST_BYTES[service])
        and (service not in _MOST_JSON_BYTES or len(json.dumps(text)) <= _MOST_JSON_BYTES[service])
    )


def _start_of(text: str, fits: Callable[[str], bool]) -> str:
    """Return the text if it fits, or else as much of its start as fits with an ellipsis."""
    if fits(text):
        return text
    too_long = bisect_left(range(len(text)), True, key=lambda end: not fits(f"{text[:end]}…"))
    return f"{text[: max(too_long - 1, 0)]}…"
