"""Applies the files that `jobclock serve` was given, at the start and again after a HUP."""

from collections import Counter
from collections.abc import Callable, Sequence

from jobs.admin.admin import Admin
from jobs.admin.tokens import MACHINE_ADMIN
from jobs.errors import InvalidInputError, JobclockError, UnavailableError
from jobs.formats.confidential import read_values
from jobs.formats.job_file import JobFile, apply_request
from jobs.log import log
from jobs.memory import releasing_memory
from jobs.messages import verbatim

ReadFiles = Callable[[], Sequence[JobFile]]


def apply_served_files(admin: Admin, files: Sequence[JobFile]) -> None:
    """Apply the files, and remove the jobs that they no longer have."""
    for file in files:
        for warning in file.warnings:
            log.warning(
                "file.warning", file=warning.file, line=warning.line, detail=warning.message
            )
    if not files:
        return
    together = JobFile.joining(files, source="")
    request = apply_request(files)
    # An export names the sources that its jobs had. Pruning must not reach into those.
    sources = (file.source for file in files for _ in file.job_set.jobs)
    for job, source in zip(request["jobs"], sources, strict=True):
        job["source"] = source
    for file in files:
        for section, name, _ in file.job_set.resources():
            request[section][name]["source"] = file.source
    try:
        if unread := read_values(request):
            raise InvalidInputError(unread)
        served = [file.source for file in files]
        pool_sources = {pool: file.source for file in files for pool in file.job_set.pools}
        result = admin.apply(MACHINE_ADMIN, request, served=served, pool_sources=pool_sources)
    except InvalidInputError as error:
        raise InvalidInputError(map(together.locate, error.problems)) from None
    counts = Counter(f"{change.action}d" for change in result.changes)
    counts += Counter(f"{each.section}_{each.action}d" for each in result.resources)
    log.info("jobs.applied", **counts, unchanged=result.unchanged)


class Reloader:
    """The duty that applies the files again. If the database is away, its loop tries again."""

    def __init__(
        self,
        admin: Admin,
        read_files: ReadFiles,
        on_applied: Callable[[Sequence[JobFile]], None] = lambda files: None,
    ) -> None:
        self._admin, self._read_files, self._on_applied = admin, read_files, on_applied
        self._is_requested = False

    def request(self) -> None:
        self._is_requested = True

    def step(self) -> None:
        if not self._is_requested:
            return
        self._is_requested = False
        try:
            with releasing_memory():
                self._reload()
        except UnavailableError:
            self._is_requested = True
            raise
        except JobclockError as error:
            for line in str(error).splitlines():
                log.error("file.refused", detail=verbatim(line, code=error.code))
        except Exception as error:  # Trying again would fail in the same way.
            log.error("reload.failed", error=error)

    def _reload(self) -> None:
        files = self._read_files()
        apply_served_files(self._admin, files)
        self._on_applied(files)
