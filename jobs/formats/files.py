"""Reads files, folders and piped or pasted text as jobs, or lists all that is wrong with them."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from jobs.errors import InvalidInputError, Problem
from jobs.formats.detection import format_by_suffix
from jobs.formats.job_file import STDIN, JobFile, ReadOptions
from jobs.formats.loader import JobFileLoader
from jobs.messages import Message, message
from jobs.model import limits

# This is cron's own rule, which keeps out job.bak, job~, job.dpkg-old and the like.
_NAME_THAT_CRON_READS = re.compile(r"[A-Za-z0-9_-]+")


def read_job_files(paths: Sequence[str], options: ReadOptions) -> list[JobFile]:
    """Return a `JobFile` for each path, which is a file, a folder, or "-" for standard input."""
    loader = JobFileLoader()
    files = [_read_path(path, options, loader) for path in paths]
    if loader.errors:
        raise InvalidInputError(loader.errors)
    return [file for file in files if file]


def read_job_text(text: str, *, name: str, options: ReadOptions) -> JobFile:
    """Read a text as the file `name`, which appears in messages and may set the format."""
    loader = JobFileLoader()
    path = None if name == STDIN else PurePath(name)
    if file := loader.add(text, name=name, path=path, options=options):
        return file
    raise InvalidInputError(loader.errors)


def _read_path(name: str, options: ReadOptions, loader: JobFileLoader) -> JobFile | None:
    try:
        if name != "-" and Path(name).is_dir():
            return _read_folder(Path(name), options, loader)
        data, path = _content_of(name)
    except OSError as error:
        loader.errors.append(Problem(_unreadable(error), file=name))
        return None
    file = loader.add(data, name=STDIN if name == "-" else name, path=path, options=options)
    return file and replace(file, source=str(path.resolve()) if path else STDIN)


def _content_of(name: str) -> tuple[bytes, Path | None]:
    """Return a file's bytes and path. A pipe gets no path, since its name differs each time."""
    if name == "-":
        return sys.stdin.buffer.read(limits.FILE_BYTES + 1), None
    path = Path(name).absolute()
    with path.open("rb") as stream:
        return stream.read(limits.FILE_BYTES + 1), path if path.is_file() else None


def _read_folder(folder: Path, options: ReadOptions, loader: JobFileLoader) -> JobFile:
    files, warnings = [], []
    for path in sorted(folder.iterdir()):
        if not _should_read(path):
            warnings.append(Problem(_passed_over(), file=str(path)))
            continue
        # In a folder of several formats, --format is for the files whose names do not tell.
        own_options = replace(options, format=format_by_suffix(path) or options.format)
        if file := _read_path(str(path), own_options, loader):
            files.append(file)
    whole = JobFile.joining(files, source=str(folder.resolve()))
    return replace(whole, warnings=warnings + whole.warnings)


def _should_read(path: Path) -> bool:
    well_named = _NAME_THAT_CRON_READS.fullmatch(path.name) or format_by_suffix(path)
    # A broken link counts, and is an error: passing it over would prune its jobs.
    is_file = path.is_file() or not path.exists()
    return bool(well_named) and not path.name.startswith(".") and is_file


def _passed_over() -> Message:
    return message(
        "file_passed_over",
        "This was passed over. A folder's job files end in .yaml, .yml or .json, and its "
        "crontabs have only letters, digits, - and _ in their names.",
    )


def _unreadable(error: OSError) -> Message:
    match error:
        case FileNotFoundError() | NotADirectoryError():
            return message("file_not_found", "There is no such file or folder.")
        case PermissionError():
            return message("file_forbidden", "You do not have permission to read this.")
        case _:
            return message(
                "file_unreadable", "This cannot be read: {reason}", reason=error.strerror or ""
            )
