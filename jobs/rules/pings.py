"""What the pings of an external job mean, and what it means if none comes."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from jobs.messages import Message, message
from jobs.model.definition import JobDefinition
from jobs.model.run import Status
from jobs.rules.stretch import NotRun

EARLY = timedelta(seconds=30)
"""A ping this long before a due time counts for it, since the other clock may be ahead."""

NO_PING = message("no_ping", "No ping came in time.")
NO_LAST_PING = message("no_last_ping", "The job said that it had started, and then no more.")
MAY_BE_LOST = message(
    "ping_may_be_lost", "No ping was recorded, but the service was away for a part of that time."
)
_FAILED = message("failure_pinged", "The job reported a failure.")


class Ping(NamedTuple):
    status: Status
    """It is RUNNING for a start."""
    exit_code: int | None = None
    error: Message | None = None


def read_ping(ending: str, job: JobDefinition) -> Ping | None:
    """`ending` is what follows the key in the address. The words are those of Healthchecks."""
    if re.fullmatch("[0-9]{1,3}", ending) and (code := int(ending)) <= 255:
        if code in job.success_codes:
            return Ping(Status.SUCCEEDED, code)
        error = message("exit_code", "The script exited with code {code}.", code=code)
        return Ping(Status.FAILED, code, error)
    return {
        "": Ping(Status.SUCCEEDED),
        "start": Ping(Status.RUNNING),
        "fail": Ping(Status.FAILED, error=_FAILED),
    }.get(ending)


def without_ping(*, has_started: bool, was_listening: bool) -> Ping:
    if not was_listening:
        return Ping(Status.LOST if has_started else Status.MISSED, error=MAY_BE_LOST)
    return Ping(Status.FAILED, error=NO_LAST_PING if has_started else NO_PING)


def as_unheard(records: Sequence[NotRun]) -> list[NotRun]:
    """An external job may well have run at the times that the planner missed."""
    return [
        NotRun(each.times, each.status, MAY_BE_LOST) if each.status is Status.MISSED else each
        for each in records
    ]


def waiting_for_ping(until: datetime) -> Message:
    return message("waiting_for_ping", "It waits for a ping until {time}.", time=until)
