"""Reads a file that a job file or a command names, such as an .ics file or a secret's."""

from pathlib import Path

from jobs.errors import BadValueError
from jobs.messages import Message, message
from jobs.model import refusals

NOT_UTF8 = message("file_not_utf8", "This is not UTF-8 text. Save the file as UTF-8.")


def read_named_file(path: Path, limit: int) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(limit + 1)
        if len(data) <= limit:
            return data.decode("utf-8-sig")
        cause = refusals.too_many_bytes(limit)
    except OSError as error:
        cause = why_unreadable(error)
    except UnicodeDecodeError:
        cause = NOT_UTF8
    raise BadValueError(
        message("named_file", "{file}: {cause}", file=str(path)[-200:], cause=cause)
    )


def why_unreadable(error: OSError) -> Message:
    match error:
        case FileNotFoundError() | NotADirectoryError():
            return message("file_not_found", "There is no such file or folder.")
        case PermissionError():
            return message("file_forbidden", "You do not have permission to read this.")
        case _:
            return message(
                "file_unreadable", "This cannot be read: {reason}", reason=error.strerror or ""
            )


def read_filled_file(path: Path, limit: int) -> str:
    """A failed download or export leaves an empty file, which must not count as no entries."""
    if (text := read_named_file(path, limit)).strip("\r\n"):
        return text
    raise BadValueError(message("empty_file", "The file {file} is empty.", file=str(path)))
