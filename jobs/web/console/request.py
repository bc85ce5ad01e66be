"""One request to the console: who asks, what they sent, and the ways to answer."""

import hmac
import re
from datetime import datetime, timedelta
from functools import cached_property
from http import HTTPStatus
from typing import Any, Self
from urllib.parse import quote, urlencode, urlsplit

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import FormData

from jobs.admin.admin import Admin
from jobs.errors import ConflictError, InvalidInputError, JobclockError, Problem
from jobs.home import new_key
from jobs.model.access import Actor
from jobs.model.user import SIGN_IN_LIFETIME
from jobs.model.validation import Model, validated
from jobs.web.console.middleware import zone_of
from jobs.web.console.templating import templates
from jobs.web.paths import public_prefix

FORM_ERRORS = (InvalidInputError, ConflictError)
"""The errors that a person can correct in the form that they sent."""
PAGE_SIZE = 50

_COOKIE = "jobclock_session"
_LOCAL_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f]*")


class SignInNeededError(Exception):
    pass


class ConsoleConfig:
    def __init__(self, admin: Admin) -> None:
        self.admin: Admin = admin
        self.prefix = public_prefix(admin.settings)
        self.on_https = urlsplit(admin.settings.public_url or "").scheme == "https"


class ConsoleRequest:
    def __init__(self, http: Request) -> None:
        self.http = http
        self.config: ConsoleConfig = http.app.state.console
        self.admin: Admin = self.config.admin
        self.zone = zone_of(http)
        self.session_key = http.cookies.get(_COOKIE) or new_key()
        """The cookie's value. Before sign-in it is random, and only protects the sign-in form."""
        self.user: Actor | None = None
        self.form = FormData()
        self.error: JobclockError | None = None

    @property
    def actor(self) -> Actor:
        if self.user is None:
            raise SignInNeededError
        return self.user

    @cached_property
    def now(self) -> datetime:
        return self.admin.overview.now()

    @property
    def form_token(self) -> str:
        return hmac.new(self.session_key.encode(), b"form", "sha256").hexdigest()

    @property
    def path(self) -> str:
        """Return the path as it stands in a link, since a job's name may hold `?` or `#`."""
        return quote(self.http.scope["path"], safe="/%")

    @property
    def current_url(self) -> str:
        """Return the address of the page that the person is looking at, to come back to."""
        if self.http.method == "POST":
            return local_path(self.form_text("back"))
        query = self.http.scope["query_string"].decode(errors="replace")
        return self.path + (f"?{query}" if query else "")

    def url(self, path: str, /, **query: object) -> str:
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return self.config.prefix + path + (f"?{urlencode(given)}" if given else "")

    def url_with(self, **changes: object) -> str:
        return self.url(self.path, **{**self.http.query_params, **changes})

    def query(self, model: type[Model], **fixed: object) -> Model:
        """Read a list's filters from the query string, ignoring the inputs that were left empty."""
        sent = self.http.query_params
        given = {name: text for name in model.model_fields if (text := sent.get(name, "").strip())}
        return validated(model, {"limit": PAGE_SIZE, **given, **fixed})

    def form_text(self, name: str) -> str:
        """Return the text of a form's input, with the browser's CRLF turned into plain newlines."""
        value = self.form.get(name)
        return value.replace("\r\n", "\n") if isinstance(value, str) else ""

    def form_values(self, *names: str) -> dict[str, str]:
        return {name: text for name in names if (text := self.form_text(name))}

    def with_error(self, error: JobclockError) -> Self:
        """Make the page that is rendered next show the error and what was typed."""
        self.error = error
        return self

    @property
    def problems(self) -> list[Problem]:
        if isinstance(self.error, InvalidInputError):
            return self.error.problems
        if self.error and self.error.code == "name_taken":
            return [Problem(self.error.message, "name")]
        return []

    def problems_at(self, field: str) -> list[Problem]:
        return [each for each in self.problems if f"{each.field}.".startswith(f"{field}.")]

    def render(self, template: str, /, **context: Any) -> Response:
        html = templates.get_template(f"{template}.html").render(request=self, **context)
        status = self.error.status if self.error else HTTPStatus.OK
        response = HTMLResponse(html, status, {"Cache-Control": "no-store"})
        if _COOKIE not in self.http.cookies and self.http.method == "GET":
            self.set_session_cookie(response, self.session_key)
        return response

    def redirect(self, path: str, /, **query: object) -> Response:
        return RedirectResponse(self.url(path, **query), HTTPStatus.SEE_OTHER)

    def redirect_back(self) -> Response:
        return self.redirect(self.current_url)

    def set_session_cookie(self, response: Response, key: str) -> Response:
        return self.set_cookie(response, _COOKIE, key, SIGN_IN_LIFETIME)

    def set_cookie(self, response: Response, name: str, value: str, life: timedelta) -> Response:
        response.set_cookie(
            name,
            value,
            max_age=int(life.total_seconds()),
            path=self.config.prefix or "/",
            secure=self.config.on_https or self.http.url.scheme == "https",
            httponly=True,
            samesite="lax",  # With "strict", the link in an alert would open signed out.
        )
        return response


def local_path(path: str) -> str:
    """Return the path if it is one of this site, or else "/", so that no redirect leaves it."""
    return path if _LOCAL_PATH.fullmatch(path) else "/"
