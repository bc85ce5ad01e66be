"""The limits on files, which each reader checks as it goes, so that a refusal is quick."""

from jobs.errors import BadValueError
from jobs.messages import message
from jobs.model import limits, refusals


def check_file_size(size: int) -> None:
    if size > limits.FILE_BYTES:
        raise BadValueError(refusals.too_many_bytes(limits.FILE_BYTES))


def check_expanded_size(size: int) -> None:
    """A small file can stand for a huge one, since many jobs may share one long value."""
    if size > limits.FILE_BYTES:
        raise BadValueError(
            message(
                "file_expands_too_far",
                "With shared values written out for each job, this would exceed {limit} bytes.",
                limit=limits.FILE_BYTES,
            )
        )


def check_job_count(count: int) -> None:
    if count > limits.JOBS_PER_APPLY:
        raise BadValueError(
            message("too_many", "This can have {limit} items at most.", limit=limits.JOBS_PER_APPLY)
        )
