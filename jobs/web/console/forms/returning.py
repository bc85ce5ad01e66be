"""Shows a form's page again, with what was typed. Every refusal takes this one way."""

from dataclasses import dataclass, replace

from fastapi import Response
from starlette.types import Receive, Scope, Send

from jobs.errors import JobclockError
from jobs.web.console.forms.form import Texts
from jobs.web.paths import with_path

SCOPE_KEY = "jobclock.sent_form"
UNSENT = "unsent."
"""The sign-in form carries the inputs of another form under this prefix."""


@dataclass(frozen=True)
class SentForm:
    session_key: str
    texts: Texts
    error: JobclockError | None = None
    result: object = None
    """What the page shows this one time, such as a preview or a new token."""


class PageAgain(Response):
    """Answers a POST as the console would answer a GET of `url`."""

    def __init__(self, url: str, sent: SentForm) -> None:
        super().__init__()
        self._url = url
        self._sent = replace(sent, texts=sent.texts.without_secrets())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, _, query = self._url.partition("?")
        as_get = {
            "method": "GET",
            "query_string": query.encode(errors="replace"),
            "path_params": {},
            "state": {},
            SCOPE_KEY: self._sent,
        }
        await scope["app"](with_path(scope, path.encode(errors="replace")) | as_get, receive, send)
