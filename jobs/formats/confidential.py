"""Reads the values that `from_env` and `from_file` point to, for whoever applies the files."""

import os
from pathlib import Path
from typing import Any

from jobs.errors import BadValueError, Problem
from jobs.formats.named_files import read_filled_file
from jobs.messages import excerpt, message
from jobs.model import limits


def read_values(request: dict[str, Any]) -> list[Problem]:
    """Put each value into the request. One that cannot be read stays as it is, and is returned."""
    places = {
        **{
            f"channels.{name}.url": each.get("url", {})
            for name, each in request["channels"].items()
        },
        **{f"secrets.{name}": each for name, each in request["secrets"].items()},
    }
    problems = []
    for field, place in places.items():
        for key, read in (("from_env", _variable), ("from_file", _file)):
            try:
                if place.get(key):
                    place["value"] = read(place[key])
                    del place[key]
            except BadValueError as error:
                problems.append(Problem(error.message, f"{field}.{key}"))
    return problems


def _variable(name: str) -> str:
    # A pipeline sets a secret that it does not have to the empty text.
    if value := os.environ.get(name):
        return value
    raise BadValueError(
        message(
            "variable_not_set", "The variable {name} is not set, or is empty.", name=excerpt(name)
        )
    )


def _file(path: str) -> str:
    text = read_filled_file(Path(os.path.expanduser(path)), limits.VALUE_BYTES)  # noqa: PTH111
    return text.removesuffix("\n").removesuffix("\r")
