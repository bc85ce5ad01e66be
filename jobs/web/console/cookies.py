"""The console's cookies, and the tokens against forgery that are made from them."""

import base64
import hmac
import json
from datetime import timedelta
from typing import NamedTuple

SESSION = "jobclock_session"
BROWSER = "jobclock_browser"
"""It outlasts a sign-in, and so shows that a form of an ended one did come from this browser."""
OUTCOME = "jobclock_outcome"
SIGN_ON = "jobclock_sign_on"
JOB_LIST = "jobclock_list"

LONG_LIFETIME = timedelta(days=365)
SIGN_ON_LIFETIME = timedelta(minutes=15)
LIST_LIFETIME = timedelta(hours=1)
OUTCOME_LIFETIME = timedelta(minutes=1)

_MOST_OUTCOME_BYTES = 2800  # A browser drops a cookie of more than 4,096 bytes.


class Outcome(NamedTuple):
    """What an action did. A cookie takes it to the page that is shown next."""

    text: str
    warnings: list[str]

    def to_cookie(self, session_key: str) -> str:
        data = json.dumps(self, ensure_ascii=False).encode(errors="replace")
        if len(data) > _MOST_OUTCOME_BYTES and self.warnings:
            return self._replace(warnings=self.warnings[:-1]).to_cookie(session_key)
        payload = base64.urlsafe_b64encode(data).decode().rstrip("=")
        return f"{payload}.{signature(session_key, payload)}"

    @classmethod
    def from_cookie(cls, cookie: str, session_key: str) -> "Outcome | None":
        """A neighbouring host can plant a cookie, so only one that we signed is believed."""
        payload, _, signed = cookie.partition(".")
        if not is_signature(signed, session_key, payload):
            return None
        return cls(*json.loads(base64.urlsafe_b64decode(f"{payload}==")))


def signature(key: str, text: str = "form") -> str:
    return hmac.new(
        key.encode(errors="replace"), text.encode(errors="replace"), "sha256"
    ).hexdigest()


def is_signature(sent: str, key: str, text: str = "form") -> bool:
    return hmac.compare_digest(sent.encode(errors="replace"), signature(key, text).encode())
