"""Says which files of a folder are read, and finds the job files in its subfolders."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from jobs.formats.detection import format_by_suffix
from jobs.formats.fess.backup import is_backup
from jobs.formats.format import Format
from jobs.formats.other_files import has_crontab_job, has_jobs_key, has_resource_section
from jobs.formats.parsed_file import Document
from jobs.model import limits

# This is cron's own rule, which keeps out job.bak, job~, job.dpkg-old and the like.
_NAME_THAT_CRON_READS = re.compile(r"[A-Za-z0-9_-]+")


def should_read(path: Path) -> bool:
    well_named = _NAME_THAT_CRON_READS.fullmatch(path.name) or format_by_suffix(path)
    # A broken link counts, and is an error: passing it over would prune its jobs.
    is_file = path.is_file() or not path.exists()
    return bool(well_named) and not path.name.startswith(".") and is_file


def job_files_below(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Yield the files that hold jobs, at any depth. `visited` keeps links from making a loop."""
    if folder.name.startswith(".") or not folder.is_dir() or folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    # A folder such as lost+found is closed to us, and was never a source of jobs.
    with suppress(PermissionError):
        for path in sorted(folder.iterdir()):
            if should_read(path) and _holds_jobs(path):
                yield path
            yield from job_files_below(path, visited)


def _holds_jobs(path: Path) -> bool:
    """Tell job files, even those with errors, from the scripts and data that lie beside them."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(limits.FILE_BYTES)
    except OSError:
        return True  # Reading it as jobs then says what is wrong.
    if format_by_suffix(path):
        is_a_timer = format_by_suffix(path) is Format.SYSTEMD
        return (
            is_a_timer
            or has_jobs_key(text)
            or has_resource_section(text)
            or is_backup(Document(text, path))
        )
    return not text.startswith("#!") and (has_jobs_key(text) or has_crontab_job(text))
