"""Writes jobs as a crontab, and names all that cron cannot do for them."""

import getpass
import re
import socket
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta

from jobs.errors import BadValueError, Problem
from jobs.formats.crontab.command import command_of, shared_variables
from jobs.formats.crontab.reader import AS_UNDER_CRON, mail_alerts
from jobs.formats.crontab.syntax import LOGIN
from jobs.messages import Message, message
from jobs.model.definition import JobDefinition
from jobs.model.script_fields import EVERY_NODE
from jobs.schedule.cron import REBOOT, event_of
from jobs.schedule.zones import local_zone_name

# Debian's cron refuses a longer command.
_COMMAND_BYTES = 998
_EXPRESSED = frozenset(
    {"name", "description", "enabled", "cron", "cron_days", "every", "timezone", "script"}
    | {"env", "params", "stdin", "workdir"}
)
# These change nothing that a job does, or only refine a field that is reported itself.
_NOT_REPORTED = frozenset({"sort_order", "stop_grace", "catch_up_window"})


def write_crontab(
    jobs: Sequence[JobDefinition], *, system: bool = False, timezone: str | None = None
) -> tuple[str, list[Problem]]:
    """Return the crontab's text, and warnings whose field is a job's name.

    `timezone` is the zone of the machine on which cron runs.
    """
    cron_zone, zone = timezone or local_zone_name(), None
    shared = shared_variables(jobs)
    blocks = [[f'{name}="{value}"' for name, value in shared.items()]]
    problems = []
    # CRON_TZ cannot be unset, so the jobs that need none come first.
    for job in sorted(jobs, key=lambda job: _other_zone(job, cron_zone) is not None):
        block = [f"# {line}".rstrip() for line in (job.name, *(job.description or "").splitlines())]
        try:
            lines = _lines(job, shared, system=system)
        except BadValueError as error:
            problems.append(Problem(error.message, job.name))
            blocks.append([*block, f"# {error.message}"])
            continue
        losses = _losses(job, shared, cron_zone, system=system)
        problems += [Problem(loss, job.name) for loss in losses]
        if (needed := _other_zone(job, cron_zone)) != zone:
            zone = needed
            blocks.append([f"CRON_TZ={zone}"])
        blocks.append(block + [line if job.enabled else f"#{line}" for line in lines])
    return "\n".join("\n".join(block) + "\n" for block in blocks if block), problems


def _other_zone(job: JobDefinition, cron_zone: str) -> str | None:
    # Most servers call their zone Etc/UTC, and most people write UTC.
    both_utc = {job.timezone, cron_zone} == {"UTC", "Etc/UTC"}
    return None if both_utc or job.timezone == cron_zone else job.timezone


def _lines(job: JobDefinition, shared: Mapping[str, str], *, system: bool) -> list[str]:
    if job.steps:
        raise _left_out("steps")
    if job.script_type != "shell":
        raise _left_out("script_type")
    schedules = list(_schedules(job))
    command = command_of(job, shared)
    if len(command.encode()) > _COMMAND_BYTES:
        raise BadValueError(
            message(
                "crontab_command_too_long",
                "This job is left out: cron takes commands of up to {limit} bytes. "
                "Move the script into a file.",
                limit=_COMMAND_BYTES,
            )
        )
    if system:
        user = job.user or getpass.getuser()
        if not LOGIN.fullmatch(user):
            raise _left_out("user")
        command = f"{user} {command}"
    return [f"{schedule} {command}" for schedule in schedules]


def _schedules(job: JobDefinition) -> Iterator[str]:
    if job.every:
        yield _nearest_cron(job.every)
        return
    if job.at:
        raise _left_out("at")
    if not job.cron:
        raise BadValueError(
            message("crontab_no_schedule", "This job is left out: it has no schedule.")
        )
    schedule = job.schedule(anchor=None)
    if schedule.calendar_events:
        raise _left_out("cron")
    for event in filter(None, map(event_of, schedule.cron)):
        if event != REBOOT:
            raise _left_out("cron")
        yield event
    for cron in schedule.crons:
        second, *fields = cron.plain
        if second != "0" or re.search("[L#]", "".join(fields)):
            raise _left_out("cron")
        if not (cron.either_day or fields[2].startswith("*") or fields[4].startswith("*")):
            raise _left_out("cron_days")
        yield " ".join(fields)


def _nearest_cron(every: timedelta) -> str:
    """Cron can keep only an interval that divides an hour or a day."""
    minutes, seconds = divmod(every, timedelta(minutes=1))
    hours, odd_minutes = divmod(minutes, 60)
    if not seconds and not hours and 60 % minutes == 0:
        return f"*/{minutes} * * * *"
    if not seconds and not odd_minutes and 24 % hours == 0:
        return "0 0 * * *" if hours == 24 else f"0 */{hours} * * *"
    raise _left_out("every")


def _left_out(field: str) -> BadValueError:
    return BadValueError(
        message(
            "crontab_job_left_out",
            "This job is left out: cron cannot express its {field}.",
            field=field,
        )
    )


def _losses(
    job: JobDefinition, shared: Mapping[str, str], cron_zone: str, *, system: bool
) -> Iterator[Message]:
    if fields := _lost_fields(job, shared, system=system):
        yield message(
            "crontab_fields_lost",
            "Cron will not follow these fields: {fields}.",
            fields=", ".join(fields),
        )
    if job.every:
        yield message(
            "crontab_interval_moved",
            "The interval is written as “{cron}”, which counts from midnight.",
            cron=_nearest_cron(job.every),
        )
    if zone := _other_zone(job, cron_zone):
        yield message(
            "crontab_needs_cron_tz",
            "The zone {zone} needs CRON_TZ, which cronie follows and Debian's cron ignores.",
            zone=zone,
        )
    if system and not job.user:
        yield message(
            "crontab_user_assumed",
            "This job names no user, so its line names {user}.",
            user=getpass.getuser(),
        )
    if not job.enabled:
        yield message("crontab_job_paused", "This job is paused, so its line is a comment.")


def _lost_fields(job: JobDefinition, shared: Mapping[str, str], *, system: bool) -> list[str]:
    """List the job's fields that cron will not follow.

    A field counts as lost unless it is known not to be, so that a new one is never dropped
    silently.
    """
    given = job.to_data()
    lost = given.keys() - _EXPRESSED - _NOT_REPORTED - AS_UNDER_CRON.keys()
    lost |= {
        field for field in ("overlap", "catch_up") if getattr(job, field) != AS_UNDER_CRON[field]
    }
    if system:
        lost.discard("user")
    if given.get("alerts") == mail_alerts(shared):
        lost.discard("alerts")
    if job.target in (EVERY_NODE, socket.gethostname()):
        lost.discard("target")
    return [field for field in JobDefinition.model_fields if field in lost]
