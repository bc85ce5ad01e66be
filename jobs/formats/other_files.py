"""Says what a file is that could not be read as jobs, in place of an error for each line."""

import re
from itertools import islice

from jobs.formats.crontab.syntax import commands_in, is_job, numbered_lines
from jobs.formats.format import Format
from jobs.messages import Message, message
from jobs.model.pydantic_errors import MOST_PROBLEMS
from jobs.model.resources import SECTIONS

_ANACRON_JOB = re.compile(
    r"^[ \t]*+(?:\d++|@[a-z]++)[ \t]++\d++[ \t]++(?!LW?\s)[A-Za-z_][\w.-]*+[ \t]++[^\s*]", re.M
)
_JOBS_KEY = re.compile(r"""(?:^[ \t]*+|[{,]\s*+)["']?jobs["']?[ \t]*+:""", re.M)
_VARIABLE_OR_COMMENT = re.compile(r"#|[^\s=]++\s*+=|$")

# Each pattern must be found at the start of a line.
_KINDS = [
    (
        [r"BEGIN:VCALENDAR"],
        message(
            "file_is_icalendar",
            "This is an iCalendar file, which has no jobs. Name it as the ics of a calendar.",
        ),
    ),
    (
        [r"\[Timer\]"],
        message("file_is_systemd_timer", "This is a systemd timer. Give --format systemd."),
    ),
    (
        [r"\[(?:Unit|Service)\]"],
        message(
            "file_is_systemd_unit",
            "This systemd unit has no schedule. Give its .timer file, and this one is read too.",
        ),
    ),
    (
        [r'(?:apiVersion|[{ \t]*+"apiVersion"):', r'(?:kind|.*"kind"):'],
        message(
            "file_is_kubernetes",
            "This is a Kubernetes manifest, which jobclock does not read. In a job file, write a "
            "CronJob's schedule as cron, and its command as script.",
        ),
    ),
    (
        [r"""["']?on["']?:""", r" ++(?:runs-on|uses):"],
        message(
            "file_is_workflow", "This is a GitHub Actions workflow, which jobclock does not read."
        ),
    ),
    (
        [r"<(?:\?xml|!DOCTYPE|plist|Task)\b"],
        message(
            "file_is_xml",
            "This is XML or HTML, such as a job of launchd or of Windows' Task Scheduler, "
            "which jobclock does not read.",
        ),
    ),
]


def has_jobs_key(text: str) -> bool:
    return _JOBS_KEY.search(text) is not None


def has_resource_section(text: str) -> bool:
    """A Compose file has `secrets` too, so any section that is not ours rules the text out."""
    keys = set(re.findall(r"^(?!x-)([A-Za-z_]\w*):", text, re.M))
    return bool(keys.intersection(SECTIONS)) and keys <= {
        *SECTIONS,
        "pools",
        "defaults",
        "environments",
    }


def has_crontab_job(text: str) -> bool:
    """Give up where the reader would, since a schedule that never fires is slow to refuse."""
    lines = (line for _, line in numbered_lines(text) if not _VARIABLE_OR_COMMENT.match(line))
    return any(map(is_job, islice(lines, MOST_PROBLEMS)))


def what_it_is(text: str, read_as: Format | None) -> Message | None:
    """Return None if the text is of the format that it was read as, so that its errors stand."""
    for patterns, kind in _KINDS:
        if all(re.search(f"^{pattern}", text, re.M) for pattern in patterns):
            return kind
    if read_as is Format.FESS or (read_as is Format.YAML and has_jobs_key(text)):
        return None
    if has_crontab_job(text):
        return _crontab() if read_as is Format.YAML else None
    if _ANACRON_JOB.search(text):
        return message(
            "file_is_anacrontab",
            "This is an anacrontab, which jobclock does not read. In a job file, give each job "
            "a cron such as @daily. A job makes up for a time that it missed, as under anacron.",
        )
    if read_as is Format.YAML or any(commands_in(text)):
        return None
    if text.startswith("#!"):
        return message(
            "file_is_script", "This is a script, not a list of jobs. Name it in a job's script."
        )
    if has_jobs_key(text):
        return message(
            "text_before_jobs",
            "This looks like a job file, but it begins with something other than YAML or JSON. "
            "Remove that, such as a ``` line or a // comment.",
        )
    # One bad line gets its own error, which says what a line of a crontab looks like.
    if sum(not _VARIABLE_OR_COMMENT.match(line) for _, line in numbered_lines(text)) > 1:
        return message(
            "file_is_unknown",
            "This is neither a job file, which has its jobs under “jobs:”, nor a crontab, "
            "which has five time fields and a command on a line.",
        )
    return None


def _crontab() -> Message:
    return message(
        "file_is_crontab",
        "This is a crontab, not YAML. Rename it, or give --format crontab or "
        "--format system-crontab.",
    )
