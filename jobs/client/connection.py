"""Sends requests, and turns every way in which one can fail into an error of ours."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from jobclock.tls import tls_context
from jobs import errors
from jobs.client.address import Address
from jobs.i18n import current_language
from jobs.messages import excerpt, message, verbatim
from jobs.model import limits
from jobs.model.base import Notice, Page
from jobs.model.problem import ProblemDetails
from jobs.schedule.durations import write_duration

Model = TypeVar("Model", bound=BaseModel)

_ERRORS: dict[int, type[errors.JobclockError]] = {
    kind.status: kind
    for kind in (
        errors.UnauthorizedError,
        errors.ForbiddenError,
        errors.NotFoundError,
        errors.ConflictError,
        errors.TooLargeError,
        errors.UnavailableError,
    )
}


def path(*parts: str | int) -> str:
    """Join the parts into a URL's path, escaped so that even `a/b` or `..` stays one segment."""
    return "".join("/" + quote(str(part), safe="").replace(".", "%2E") for part in parts)


class ApiConnection:
    def __init__(self, address: Address, *, timeout: float) -> None:
        self.url = address.url
        self.has_answered = False
        self._timeout = timeout
        if not (address.token.isascii() and address.token.isprintable()):
            raise errors.UnauthorizedError(
                message("token_invalid", "This token is unknown or has been revoked.")
            )
        with self._failures_explained():
            self._http = httpx.Client(
                base_url=f"{address.url}/api/v1",
                headers={"Authorization": f"Bearer {address.token}"},
                # A local service is reached directly, so that HTTP_PROXY never sees the admin
                # token.
                trust_env=not address.local,
                verify=tls_context(with_certifi=True),
            )

    def close(self) -> None:
        self._http.close()

    def ask(self, model: type[Model], method: str, path: str, **options: Any) -> Model:
        with self.open(method, path, **options) as response:
            try:
                return model.model_validate_json(response.read())
            except ValidationError as error:
                raise self._not_our_answer(response) from error

    def delete(self, path: str, *, query: Mapping[str, object] | None = None) -> list[Notice]:
        """Return the answer's warnings, which come in a header since it has no body."""
        with self.open("DELETE", path, query=query) as response:
            if response.status_code != httpx.codes.NO_CONTENT:
                raise self._not_our_answer(response)
            warnings = response.headers.get("Jobclock-Warnings", "[]")
            return TypeAdapter(list[Notice]).validate_json(warnings)

    def items(
        self, page: type[Page[Model]], path: str, *, limit: int | None = None, **filters: object
    ) -> Iterator[Model]:
        """Yield up to `limit` items of a list, fetching each page when it is needed."""
        cursor = None
        while limit != 0:
            size = min(limit or limits.PAGE_ITEMS, limits.PAGE_ITEMS)
            answer = self.ask(page, "GET", path, query={**filters, "limit": size, "cursor": cursor})
            yield from answer.items
            if not (cursor := answer.next_cursor):
                return
            limit = limit and limit - len(answer.items)

    @contextmanager
    def open(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, object] | None = None,
        body: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        no_timeout: bool = False,
    ) -> Iterator[httpx.Response]:
        """Yield a successful response, unread. With `no_timeout`, wait as long as it takes."""
        given = {name: value for name, value in (query or {}).items() if value is not None}
        language = current_language().replace("_", "-")
        sent = {"Accept-Language": language, "Content-Type": "application/json", **(headers or {})}
        if "%2F" in path:  # A proxy may decode this, and the name would then look like a route.
            sent["Jobclock-Path"] = path
        with (
            self._failures_explained(),
            self._http.stream(
                method,
                path,
                params=to_jsonable_python(given),
                content=None if body is None else json.dumps(body, default=_plain),
                headers=httpx.Headers(sent, encoding="utf-8"),
                timeout=httpx.Timeout(self._timeout, read=None if no_timeout else self._timeout),
            ) as response,
        ):
            if not response.is_success:
                raise self._refusal(response)
            self.has_answered = True
            yield response

    def _refusal(self, response: httpx.Response) -> errors.JobclockError:
        try:
            problem = ProblemDetails.model_validate_json(response.read())
        except ValidationError:
            return self._not_our_answer(response)
        if problem.errors:
            return errors.InvalidInputError(
                errors.Problem(verbatim(each.detail, code=each.code), each.field)
                for each in problem.errors
            )
        kind = _ERRORS.get(response.status_code, errors.JobclockError)
        return kind(verbatim(problem.detail, code=problem.code))

    def _not_our_answer(self, response: httpx.Response) -> errors.JobclockError:
        kind = errors.UnavailableError if response.is_server_error else errors.JobclockError
        return kind(
            message(
                "not_our_answer",
                "The answer from {url} (HTTP {status}) is not one of jobclock's.",
                url=self.url,
                status=response.status_code,
            )
        )

    @contextmanager
    def _failures_explained(self) -> Iterator[None]:
        try:
            yield
        except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
            raise errors.SetupError(
                message(
                    "bad_service_url",
                    "“{url}” is not the URL of a service. Write it like https://jobs.example.com.",
                    url=excerpt(self.url),
                )
            ) from error
        except httpx.HTTPError as error:
            raise errors.UnavailableError(
                message(
                    "service_unreachable",
                    "The service at {url} does not answer: {cause}",
                    url=self.url,
                    cause=str(error) or type(error).__name__,
                )
            ) from error


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_unset=True)
    return write_duration(value) if isinstance(value, timedelta) else to_jsonable_python(value)
