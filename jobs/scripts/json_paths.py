"""Reads the JSONPath queries (RFC 9535) with which an `http` job names values of a response."""

import json
from typing import Any

from jobs.errors import BadValueError
from jobs.messages import excerpt, message


def check_json_path(path: str) -> str:
    _compiled(path)
    return path


def values_at(path: str, document: Any) -> list[Any]:
    # The library would read a bare string as JSON once more.
    given = json.dumps(document) if isinstance(document, str) else document
    return list(_compiled(path).findall(given))


def _compiled(path: str) -> Any:
    import jsonpath  # The import is slow, and most commands and jobs never need it.

    root = "" if path.startswith("$") else "$" if path.startswith("[") else "$."
    try:
        return jsonpath.compile(root + path, strict=True)
    except (jsonpath.JSONPathError, RecursionError, ValueError, OverflowError):
        raise BadValueError(
            message(
                "bad_json_path",
                "“{path}” is not a JSON path. Write it like response.status, items[0].id or "
                "checks['disk-space'].",
                path=excerpt(path),
            )
        ) from None
