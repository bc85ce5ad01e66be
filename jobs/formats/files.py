"""Reads files, folders and piped or pasted text as jobs, or lists all that is wrong with them."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from jobs.errors import InvalidInputError, Problem
from jobs.formats.detection import format_by_suffix
from jobs.formats.folders import job_files_below, should_read
from jobs.formats.job_file import STDIN, JobFile, ReadOptions
from jobs.formats.loader import JobFileLoader
from jobs.formats.named_files import why_unreadable
from jobs.formats.python_app import names_an_app, read_app
from jobs.messages import Message, excerpt, message
from jobs.model import limits

_NAMED_BY_OTHERS = (".ics", ".service")


def read_job_files(paths: Sequence[str], options: ReadOptions) -> list[JobFile]:
    """Return a `JobFile` for each path, which is a file, a folder, `module:app` or "-"."""
    loader, options = JobFileLoader(), replace(options, reads_named_files=True)
    files = [
        (read_app if names_an_app(path) else _read_path)(path, options, loader) for path in paths
    ]
    if options.for_pruning and not options.recursive:
        loader.errors += _unread_job_files(paths)
    if loader.errors:
        raise InvalidInputError(loader.errors)
    return _with_the_environment([file for file in files if file], options)


def read_job_text(text: str, *, name: str, options: ReadOptions) -> JobFile:
    """Read a text as the file `name`, which appears in messages and may set the format."""
    loader = JobFileLoader()
    path = None if name == STDIN else PurePath(name)
    if file := loader.add(text, name=name, path=path, options=options):
        return _with_the_environment([file], options)[0]
    raise InvalidInputError(loader.errors)


def _with_the_environment(files: list[JobFile], options: ReadOptions) -> list[JobFile]:
    """A misspelt name would otherwise give staging the jobs of production."""
    known = sorted({name for file in files for name in file.environments})
    if options.environment is not None and options.environment not in known:
        refusal = message(
            "unknown_environment",
            "No file has the environment “{name}”. They have: {known}",
            name=excerpt(options.environment),
            known=", ".join(known) or "-",
        )
        whole = JobFile.joining(files, source=files[0].source)
        raise InvalidInputError([whole.locate(Problem(refusal, "environments"))])
    return files


def _read_path(name: str, options: ReadOptions, loader: JobFileLoader) -> JobFile | None:
    try:
        if name != "-" and Path(name).is_dir():
            return _read_folder(Path(name), options, loader)
        is_read = name == "-" and options.piped is not None
        data, path = (options.piped or b"", None) if is_read else _content_of(name)
    except OSError as error:
        loader.errors.append(Problem(why_unreadable(error), file=name))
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
    files, warnings, paths, visited = [], [], [], {folder.resolve()}
    for path in sorted(folder.iterdir()):
        if should_read(path):
            paths.append(path)
        elif options.recursive and (below := list(job_files_below(path, visited))):
            paths += below
        elif path.suffix.lower() not in _NAMED_BY_OTHERS:
            warnings.append(Problem(_passed_over(path, options), file=str(path)))
    for path in paths:
        # In a folder of several formats, --format is for the files whose names do not tell.
        own_options = replace(options, format=format_by_suffix(path) or options.format)
        if file := _read_path(str(path), own_options, loader):
            files.append(file)
    whole = JobFile.joining(files, source=str(folder.resolve()))
    return replace(whole, warnings=warnings + whole.warnings)


def _unread_job_files(names: Sequence[str]) -> Iterator[Problem]:
    """Yield an error for each subfolder with a job file that none of the paths leads to."""
    folders = [Path(name) for name in names if name != "-" and os.path.isdir(name)]  # noqa: PTH112
    entries = [path for folder in folders for path in sorted(folder.glob("*"))]
    read = {path.resolve() for path in (*map(Path, names), *filter(should_read, entries))}
    for entry in entries:
        below = job_files_below(entry, {entry.parent.resolve()})
        if unread := next((path for path in below if path.resolve() not in read), None):
            refusal = message(
                "prune_would_miss_subfolder",
                "This subfolder holds job files, such as {file}, whose jobs pruning would remove. "
                "Give --recursive to read them, or move them out of the folder.",
                file=str(unread.relative_to(entry)),
            )
            yield Problem(refusal, file=str(entry))


def _passed_over(path: Path, options: ReadOptions) -> Message:
    if path.is_dir() and not (options.recursive or path.name.startswith(".")):
        return message(
            "subfolder_passed_over", "This subfolder was passed over. --recursive reads it too."
        )
    return message(
        "file_passed_over",
        "This was passed over. A folder's job files end in .yaml, .yml or .json, and its "
        "crontabs have only letters, digits, - and _ in their names.",
    )
