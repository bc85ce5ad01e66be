"""The data folder, in which an application finds its service."""

import os
from pathlib import Path

from jobclock.errors import JobclockError, message


def data_folder() -> Path:
    if home := os.environ.get("JOBCLOCK_HOME"):
        return Path(home).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("jobclock")


def read_from_folder(name: str) -> str | None:
    try:
        return (data_folder() / name).read_text(encoding="utf-8").strip()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise unusable_folder(error) from error


def unusable_folder(error: OSError) -> JobclockError:
    return JobclockError(
        message(
            "unusable_home",
            "The data folder {path} cannot be used: {cause}. Set JOBCLOCK_HOME to a "
            "folder that this user owns.",
            path=data_folder(),
            cause=error.strerror or error,
        )
    )
