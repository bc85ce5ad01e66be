"""Shows a job that was saved, and how its fields have changed."""

import json
from collections.abc import Iterable
from datetime import datetime
from difflib import unified_diff
from typing import TYPE_CHECKING

from jobs.cli.terminal import PLAIN, local_time, print_json, say, warn
from jobs.i18n import _

if TYPE_CHECKING:
    from jobs.model.job import Job
    from jobs.model.job_set import FieldChange

_STYLES = {"+": "green", "-": "red", "@": "dim"}


def next_start(job: "Job") -> datetime | None:
    """A service of release 0.1.0 gives only the next due time."""
    return job.next_start_at if "next_start_at" in job.model_fields_set else job.next_run_at


def print_saved(job: "Job", *, as_json: bool) -> None:
    if as_json:
        print_json(job)
    else:
        say(_("“{name}” is at version {version}.").format(name=job.name, version=job.version))
        if job.next_run_at:
            say(f"{_('Schedule')}: {job.schedule_description} ({job.timezone})")
        if start := next_start(job):
            say(f"{_('Next run')}: {local_time(start)}")
    for warning in job.warnings:
        warn(warning.detail)


def print_changes(changes: Iterable["FieldChange"]) -> None:
    for change in changes:
        sides = change.before, change.after
        if change.field == "steps":
            from jobs.formats.yaml.writer import write_yaml

            sides = (
                write_yaml(change.before or []).rstrip(),
                write_yaml(change.after or []).rstrip(),
            )
        if sides == (None, None):
            say(f"    {change.field}: {_('changed, and not shown')}")
        elif any(isinstance(side, str) and "\n" in side for side in sides):
            say(f"    {change.field}:")
            before, after = (str(side or "").split("\n") for side in sides)
            for line in list(unified_diff(before, after, lineterm=""))[2:]:
                say(f"      {line}", _STYLES.get(line[0], PLAIN))
        else:
            old, new = (json.dumps(side, ensure_ascii=False) for side in sides)
            say(f"    {change.field}: {old} → {new}")
