"""Follows the paths in a job file's resources, which count from that file's folder."""

import os
from pathlib import Path
from typing import Any

from jobs.errors import BadValueError, Problem
from jobs.formats.job_file import ReadOptions
from jobs.formats.named_files import read_filled_file
from jobs.formats.parsed_file import Document
from jobs.messages import message
from jobs.model import limits

_NO_PATH = message(
    "ics_path_in_text", "No file can be read from here. Put the iCalendar text in its place."
)
_NO_ADDRESS = message("ics_address", "Nothing is fetched. Download the file, and give its path.")
_NO_VALUE = message(
    "secret_in_file", "A secret's value does not belong in a file. Give from_env or from_file."
)


def follow_paths(data: dict[str, Any], document: Document, options: ReadOptions) -> list[Problem]:
    """Put each .ics file's text in its path's place. A secret's file is only located, not read."""
    folder = Path(document.path).parent if document.path else Path.cwd()
    problems = []
    for name, calendar in _entries(data, "calendars"):
        ics = calendar.get("ics") if isinstance(calendar, dict) else None
        if isinstance(ics, str) and ics and "\n" not in ics.strip():
            try:
                if "://" in ics:
                    raise BadValueError(_NO_ADDRESS)
                if not options.reads_named_files:
                    raise BadValueError(_NO_PATH)
                path = folder / os.path.expanduser(ics)  # noqa: PTH111
                calendar["ics"] = read_filled_file(path, limits.ICS_BYTES)
            except BadValueError as error:
                problems.append(Problem(error.message, f"calendars.{name}.ics"))
                del calendar["ics"]
    for name, secret in _entries(data, "secrets"):
        if not isinstance(secret, dict) or "value" in secret:
            problems.append(Problem(_NO_VALUE, f"secrets.{name}"))
            data["secrets"][name] = {}
    channels = (each for _, each in _entries(data, "channels") if isinstance(each, dict))
    for place in (
        *(each.get("url") for each in channels),
        *dict(_entries(data, "secrets")).values(),
    ):
        if isinstance(place, dict) and isinstance(file := place.get("from_file"), str) and file:
            place["from_file"] = file if file.startswith("~") else str(folder / file)
    return problems


def _entries(data: dict[str, Any], section: str) -> list[tuple[str, Any]]:
    entries = data.get(section)
    return list(entries.items()) if isinstance(entries, dict) else []
