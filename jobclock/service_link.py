"""Finds the service and sends it the few requests that an application needs."""

import logging
import os
import time
from datetime import datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from jobclock.calls import Call, NewCall
from jobclock.errors import (
    InvalidCallError,
    InvalidJobError,
    JobclockError,
    Text,
    UnavailableError,
    locale_setting,
    message,
)
from jobclock.home import data_folder, read_from_folder

if TYPE_CHECKING:
    import httpx

log = logging.getLogger("jobclock")

_SECONDS = 30
_CONNECT_SECONDS = 5
_RESTART_SECONDS = 15
_RETRY_SECONDS = 0.1
# A request that meets the service closing an idle connection could not safely be sent again.
_IDLE_SECONDS = 2


class _NotSentError(UnavailableError):
    """The service has seen nothing of the request."""


class ServiceLink:
    def __init__(self, url: str | None, token: str | None) -> None:
        self._url, self._token = url, token
        self.open_blocks: set[object] = set()
        """Within `running`, a service that is not there is expected back, so requests wait."""
        self._clients: dict[tuple[int, bool], httpx.Client] = {}

    @property
    def given_url(self) -> str | None:
        return self._url or os.environ.get("JOBCLOCK_URL") or None

    def answers(self) -> bool:
        """The port in a dead service's folder may be another program's now, so this needs a 200."""
        try:
            return self._send("GET", "/pools", None).status_code == 200
        except UnavailableError:
            return False

    def apply(self, jobs: list[dict[str, Any]], *, source: str, prune: bool) -> dict[str, str]:
        response = self._ask("POST", "/apply", {"jobs": jobs, "source": source, "sync": prune})
        places = {f"jobs.{index}.": f"{job['name']}: " for index, job in enumerate(jobs)}
        changes = _answer(response, InvalidJobError, places)["changes"]
        for change in changes:
            for warning in change["warnings"]:
                log.warning("%s: %s", change["name"], warning["detail"])
        return {change["name"]: change["action"] for change in changes}

    def schedule(self, job: str, call: NewCall) -> Call:
        when = {"at": call.at.isoformat()} if call.at else {"delay": call.delay.total_seconds()}
        body = {"key": call.key, "replace": call.replace, **when, **call.inputs}
        found = _answer(self._ask("POST", _path("jobs", job, "calls"), body), job=job)
        due_at = datetime.fromisoformat(found["due_at"])
        return Call(job, found["key"], due_at, found["created"], found["replaced"])

    def cancel(self, job: str, key: str) -> bool:
        response = self._ask("DELETE", _path("jobs", job, "calls", key), None)
        if response.status_code == 204:
            return True
        try:
            _answer(response, job=job)
        except JobclockError as error:
            if error.code == "call_not_found":
                return False
            raise
        raise JobclockError(_not_our_answer(response))

    def _ask(self, method: str, path: str, body: object) -> "httpx.Response":
        deadline = time.monotonic() + (_RESTART_SECONDS if self.open_blocks else 0)
        while True:
            try:
                return self._send(method, path, body)
            except _NotSentError as error:
                if time.monotonic() >= deadline:
                    raise UnavailableError(error.args[0]) from error.__cause__
                time.sleep(_RETRY_SECONDS)

    def _send(self, method: str, path: str, body: object) -> "httpx.Response":
        import httpx

        url, token, is_local = self._address()
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept-Language": locale_setting().partition(".")[0].replace(":", ","),
            "Jobclock-Path": path,  # A proxy may decode a slash in a name or a key.
        }
        try:
            client = self._client(is_local)
            return client.request(method, f"{url}/api/v1{path}", json=body, headers=headers)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            unreachable = message(
                "service_unreachable",
                "The service at {url} does not answer: {cause}",
                url=url,
                cause=str(error) or type(error).__name__,
            )
            not_sent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            raise (_NotSentError if not_sent else UnavailableError)(unreachable) from error

    def _address(self) -> tuple[str, str, bool]:
        """It is looked up each time, since a service that starts again may have another port."""
        url, token = self.given_url, self._token or os.environ.get("JOBCLOCK_TOKEN")
        local_url = None if url and token else read_from_folder("url")
        if not (url := (url or local_url or "").strip().rstrip("/")):
            raise _NotSentError(
                message(
                    "no_service",
                    "No service is running with the data folder {path}. Start one with "
                    "“jobclock serve”, or set JOBCLOCK_URL and JOBCLOCK_TOKEN.",
                    path=data_folder(),
                )
            )
        if not token and url == local_url:  # This machine's admin token goes to no other address.
            token = os.environ.get("JOBCLOCK_ADMIN_TOKEN") or read_from_folder("admin-token")
        if not token:
            raise JobclockError(
                message(
                    "no_token", "Set JOBCLOCK_TOKEN to a token of the service at {url}.", url=url
                )
            )
        return url, token.strip(), url == local_url

    def _client(self, is_local: bool) -> "httpx.Client":
        import httpx

        from jobclock.tls import tls_context

        key = os.getpid(), is_local  # A forked worker must not share its parent's connections.
        if key not in self._clients:
            self._clients[key] = httpx.Client(
                timeout=httpx.Timeout(_SECONDS, connect=_CONNECT_SECONDS),
                limits=httpx.Limits(keepalive_expiry=_IDLE_SECONDS),
                trust_env=not is_local,  # HTTP_PROXY must never see the admin token.
                verify=tls_context(with_certifi=True),
            )
        return self._clients[key]


def not_synced(job: str) -> JobclockError:
    return JobclockError(
        message(
            "job_not_synced",
            "The service has no job “{name}”. Call app.sync() first, or use app.running().",
            name=job,
        )
    )


def _answer(
    response: "httpx.Response",
    invalid: type[JobclockError] = InvalidCallError,
    places: dict[str, str] | None = None,
    *,
    job: str = "",
) -> dict[str, Any]:
    try:
        content: dict[str, Any] = response.json()
        if response.is_success and content.keys() & {"changes", "due_at"}:
            return content
        text = Text(content["code"], content["detail"])
    except (ValueError, LookupError, TypeError, AttributeError):
        kind = UnavailableError if response.is_server_error else JobclockError
        raise kind(_not_our_answer(response)) from None
    if problems := content.get("errors"):
        lines = (f"{_place(each['field'], places or {})}: {each['detail']}" for each in problems)
        raise invalid(Text(problems[0]["code"], "\n".join(lines)))
    if text.code == "job_not_found":
        raise not_synced(job)
    raise {413: invalid, 503: UnavailableError}.get(response.status_code, JobclockError)(text)


def _place(field: str, places: dict[str, str]) -> str:
    prefix = next((each for each in places if field.startswith(each)), None)
    return places[prefix] + field.removeprefix(prefix) if prefix else field


def _not_our_answer(response: "httpx.Response") -> Text:
    return message(
        "not_our_answer",
        "The answer from {url} (HTTP {status}) is not one of jobclock's.",
        url=response.url,
        status=response.status_code,
    )


def _path(*parts: str) -> str:
    return "".join("/" + quote(part, safe="").replace(".", "%2E") for part in parts)
