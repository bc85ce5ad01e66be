"""Lists the formats that jobs can be read from.

`jobclock --help` imports this module, so it names each reader without importing it.
"""

from enum import StrEnum
from typing import Self


class Format(StrEnum):
    YAML = "yaml", "jobs.formats.yaml.reader:read_yaml", (".yaml", ".yml", ".json")
    CRONTAB = "crontab", "jobs.formats.crontab.reader:read_user_crontab"
    SYSTEM_CRONTAB = "system-crontab", "jobs.formats.crontab.reader:read_system_crontab"
    FESS = "fess", "jobs.formats.fess.reader:read_fess_backup"
    SYSTEMD = "systemd", "jobs.formats.systemd.reader:read_timer", (".timer",)

    reader: str
    """The function that takes a `Document` and `ReadOptions`, and returns a `ParsedFile`."""
    suffixes: tuple[str, ...]
    """The endings of file names that mean this format, also when a whole folder is read."""

    def __new__(cls, value: str, reader: str, suffixes: tuple[str, ...] = ()) -> Self:
        member = str.__new__(cls, value)
        member._value_, member.reader, member.suffixes = value, reader, suffixes
        return member
