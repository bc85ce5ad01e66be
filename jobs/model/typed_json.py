"""Reads the JSON that a person types into an option or an input."""

import json
from typing import Any

from jobs.errors import InvalidInputError
from jobs.model import refusals


def parse_json(text: str, field: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InvalidInputError.at(field, refusals.NOT_JSON) from None
