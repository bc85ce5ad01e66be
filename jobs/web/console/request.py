"""One request to the console: who asks, what they sent, and the ways to answer."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote, urlencode, urlsplit

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import UploadFile

from jobs.admin.admin import Admin
from jobs.errors import JobclockError
from jobs.home import new_key
from jobs.model.access import Actor
from jobs.model.user import SIGN_IN_LIFETIME
from jobs.web.console import cookies
from jobs.web.console.cookies import Outcome
from jobs.web.console.forms.form import Form, Texts
from jobs.web.console.forms.once import RecentAnswers
from jobs.web.console.forms.returning import SCOPE_KEY, PageAgain, SentForm
from jobs.web.console.middleware import zone_of
from jobs.web.console.templating import templates
from jobs.web.paths import public_prefix

_LOCAL_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f]*")


class SignInNeededError(Exception):
    pass


class ConsoleConfig:
    def __init__(self, admin: Admin) -> None:
        self.admin: Admin = admin
        self.prefix = public_prefix(admin.settings)
        self.on_https = urlsplit(admin.settings.public_url or "").scheme == "https"
        self.answers = RecentAnswers()
        self.provider = None
        if admin.settings.oidc_issuer:  # Only then is its library loaded.
            from jobs.web.console.provider import Provider

            self.provider = Provider(admin.settings)


class ConsoleRequest:
    def __init__(self, http: Request) -> None:
        self.http = http
        self.config: ConsoleConfig = http.app.state.console
        self.admin: Admin = self.config.admin
        self.zone = zone_of(http)
        self.user: Actor | None = None
        self.typed = Texts()
        """The form that was posted. It stays empty unless the form is one of ours."""
        self.upload: UploadFile | None = None
        self.sent: SentForm | None = http.scope.get(SCOPE_KEY)
        """The form that this page is showing again."""
        self.error: JobclockError | None = self.sent.error if self.sent else None
        self.error_is_shown = False
        known_key = self.sent.session_key if self.sent else http.cookies.get(cookies.SESSION)
        self.session_key = known_key or new_key()
        """Before sign-in it is random, and only protects the sign-in form."""
        self.browser_key = http.cookies.get(cookies.BROWSER) or new_key()

    @property
    def actor(self) -> Actor:
        if self.user is None:
            raise SignInNeededError
        return self.user

    @cached_property
    def now(self) -> datetime:
        return self.admin.overview.now()

    @cached_property
    def teams(self) -> list[str]:
        """The names of the teams that the person can see."""
        return [team.name for team in self.admin.teams.listed(self.actor)]

    @property
    def stays_on_page(self) -> bool:
        """htmx sent the request, so the page that it came from is still in the browser."""
        return "hx-request" in self.http.headers

    @property
    def is_background(self) -> bool:
        """A page is refreshing a part of itself, with nobody waiting for the answer."""
        return self.stays_on_page and "hx-boosted" not in self.http.headers

    # Addresses

    @property
    def path(self) -> str:
        """Return the path as it stands in a link, since a job's name may hold `?` or `#`."""
        return quote(self.http.scope["path"], safe="/%")

    @property
    def current_url(self) -> str:
        """Return the address of the page that the person is looking at, to come back to."""
        if self.http.method == "POST":
            return local_path(self.typed.text("back"))
        query = self.http.scope["query_string"].decode(errors="replace")
        return self.path + (f"?{query}" if query else "")

    @property
    def job_list(self) -> str:
        """Return the address of the list of jobs, with the search and page that were last used."""
        return local_path(unquote(self.http.cookies.get(cookies.JOB_LIST, "/jobs")))

    def url(self, path: str, /, **query: object) -> str:
        return self.config.prefix + with_query(path, query)

    def url_with(self, **changes: object) -> str:
        return self.config.prefix + self.address_with(**changes)

    def address_with(self, **changes: object) -> str:
        return with_query(self.path, {**self.http.query_params, **changes})

    def asked(self, name: str) -> str:
        return self.http.query_params.get(name, "").strip()

    # Forms

    @cached_property
    def form_token(self) -> str:
        return ".".join(map(cookies.signature, (self.session_key, self.browser_key)))

    def form(self, form_id: str, texts: Texts | Mapping[str, str] | None = None) -> Form:
        """Return a form that holds `texts`, or what was typed if it is the one that came back."""
        if self.sent and self.sent.texts.text("form_id") == form_id:
            self.error_is_shown = True
            return Form(form_id, self.sent.texts, self.sent.error, came_back=True)
        return Form(form_id, Texts(texts or {}))

    # Answers

    @cached_property
    def outcome(self) -> Outcome | None:
        cookie = self.http.cookies.get(cookies.OUTCOME, "")
        is_news = not (self.is_background or self.error)
        return Outcome.from_cookie(cookie, self.session_key) if is_news else None

    def render(self, template: str, /, **context: Any) -> Response:
        html = templates.get_template(f"{template}.html").render(request=self, **context)
        status = self.error.status if self.error else HTTPStatus.OK
        # live.js tells our errors from a proxy's by the second header.
        headers = {"Cache-Control": "no-store", "Jobclock-Page": template}
        response = HTMLResponse(html, status, headers)
        if self.http.method == "GET":
            if self.http.cookies.get(cookies.SESSION) != self.session_key:
                self.set_session_cookie(response, self.session_key)
            if cookies.BROWSER not in self.http.cookies:
                self.set_cookie(response, cookies.BROWSER, self.browser_key, cookies.LONG_LIFETIME)
        if self.outcome:
            self.set_cookie(response, cookies.OUTCOME, "", timedelta())
        return response

    def done(self, text: str, *, to: str = "", warnings: Iterable[str] = ()) -> Response:
        """Say what an action did: on the page that it came from, or on the page `to`."""
        response = self.redirect(to) if to else RedirectResponse(self.url(self.current_url), 303)
        cookie = Outcome(text, list(warnings)).to_cookie(self.session_key)
        return self.set_cookie(response, cookies.OUTCOME, cookie, cookies.OUTCOME_LIFETIME)

    def again(
        self, texts: Texts, error: JobclockError | None = None, *, result: object = None
    ) -> Response:
        """Show the page that the form came from, with these texts in the form."""
        return PageAgain(self.current_url, SentForm(self.session_key, texts, error, result))

    def redirect(self, path: str, /, **query: object) -> Response:
        url = self.url(path, **query)
        if self.stays_on_page:
            return Response(headers={"HX-Redirect": quote(url, safe="%/:?=&#+")})
        return RedirectResponse(url, HTTPStatus.SEE_OTHER)

    def set_session_cookie(self, response: Response, key: str) -> Response:
        return self.set_cookie(response, cookies.SESSION, key, SIGN_IN_LIFETIME)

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


def with_query(path: str, query: Mapping[str, object]) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return path + (f"?{urlencode(given)}" if given else "")


def local_path(path: str) -> str:
    """Return the path if it is one of this site, or else "/", so that no redirect leaves it."""
    return path if _LOCAL_PATH.fullmatch(path) else "/"
