"""The answers that several actions share."""

from collections.abc import Iterable
from urllib.parse import parse_qsl

from fastapi import Response

from jobs.i18n import _
from jobs.model.job import Job
from jobs.web.console.request import ConsoleRequest, with_query


def saved(
    request: ConsoleRequest, name: str, *, to: str = "", warnings: Iterable[str] = ()
) -> Response:
    text = _("Saved “{name}”.").format(name=name)
    return request.done(text, to=to or _list_of(request), warnings=warnings)


def warnings_about_saving(job: Job) -> list[str]:
    """The job's page shows its other warnings by itself."""
    return [each.detail for each in job.warnings if each.code.startswith(("served_", "saved_"))]


def deleted(request: ConsoleRequest, name: str, *, warnings: Iterable[str] = ()) -> Response:
    text = _("Removed “{name}”.").format(name=name)
    return request.done(text, to=_list_of(request), warnings=warnings)


def _list_of(request: ConsoleRequest) -> str:
    """Return the same search and page with no form open, or nothing if none was."""
    path, _mark, query = request.current_url.partition("?")
    asked = dict(parse_qsl(query))
    return with_query(path, asked) if asked.pop("edit", None) else ""
