"""Loads time zones from the system's files or the tzdata package, whichever is newer."""

import re
import zoneinfo
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path
from zoneinfo import ZoneInfo

import tzdata  # type: ignore[import-untyped]

# Linux states the version in the first line of tzdata.zi, and macOS in +VERSION.
_VERSION_FILES = ("tzdata.zi", "+VERSION")
_VERSION = re.compile(rb"(?:# version )?([0-9]{4}[a-z]+)")


class _PackagedZone(ZoneInfo):
    def __reduce__(self) -> tuple[Callable[[str], ZoneInfo], tuple[str]]:
        # A zone that was read from a file cannot otherwise be copied or pickled.
        return load_zone, (self.key,)


def zone_data_version() -> str:
    """Return the release of the IANA data that this process uses, such as "2026c"."""
    return max(_system_version(), str(tzdata.IANA_VERSION))


@cache
def load_zone(key: str) -> ZoneInfo:
    """Load a zone from the newer data. ZoneInfo alone would take the system's, however old."""
    packaged = files("tzdata.zoneinfo").joinpath(key)
    if zone_data_version() != tzdata.IANA_VERSION or not packaged.is_file():
        return ZoneInfo(key)
    with packaged.open("rb") as file:
        return _PackagedZone.from_file(file, key=key)


@cache
def _system_version() -> str:
    """Return the version of the system's data, or "" if it states none, which counts as older."""
    folder = next((Path(path) for path in zoneinfo.TZPATH if Path(path).is_dir()), None)
    if folder is None:
        return ""
    for name in _VERSION_FILES:
        try:
            with (folder / name).open("rb") as file:
                stated = _VERSION.match(file.readline())
        except OSError:
            continue
        if stated:
            return stated[1].decode()
    return ""
