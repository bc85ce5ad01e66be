"""The kinds of file that we read. `--help` imports this, so it imports nothing of ours."""

from enum import StrEnum


class Format(StrEnum):
    YAML = "yaml"
    CRONTAB = "crontab"
    SYSTEM_CRONTAB = "system-crontab"
    FESS = "fess"
