"""Decides an attempt's status and its explanation from how its process ended."""

import signal
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from jobs.messages import Message, message
from jobs.model import limits
from jobs.model.definition import JobDefinition
from jobs.model.run import Status
from jobs.processes.protocol import Ended, NotStarted
from jobs.processes.supervisor.capture import Masker
from jobs.rules import reasons


class Verdict(NamedTuple):
    status: Status
    explanation: Message | None
    exit_code: int | None = None
    cpu_seconds: float | None = None
    max_rss_bytes: int | None = None
    called_at: float | None = None
    """When a warm process entered the function."""


class _Note(BaseModel):
    code: str
    params: dict[str, int | str]


class _Details(BaseModel, frozen=True):
    exception: tuple[str, str] | None = None
    note: _Note | None = None


def _or_none(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        return None


_IF_VALID = WrapValidator(_or_none)


class _Reply(BaseModel):
    """What the worker wrote. Its figures may be nonsense, since the job's code can patch them."""

    exit_code: Annotated[int, Field(ge=0, le=255)] | None = None
    started_at: Annotated[float | None, _IF_VALID] = None
    cpu_seconds: Annotated[float | None, Field(ge=0, le=limits.INTEGER), _IF_VALID] = None
    max_rss_bytes: Annotated[int | None, Field(ge=0, lt=2**63), _IF_VALID] = None
    details: _Details = _Details()


_NO_REPLY = _Reply()
_CHILDREN_ENDED = message(
    "children_ended",
    "The script left processes running, and they were ended. Wait for them in the script, or set "
    "keep_children to leave them alone.",
)


def judge(job: JobDefinition, ended: Ended, secrets: Sequence[str]) -> Verdict:
    reply = _NO_REPLY
    if ended.reply:
        with suppress(ValidationError):
            reply = _Reply.model_validate_json(ended.reply)
    exit_code = reply.exit_code if ended.exit_code is None else ended.exit_code
    explanation: Message | None
    if ended.lease_ended:
        status, explanation = Status.LOST, reasons.LEASE_ENDED
    elif ended.timed_out and job.timeout:
        status = Status.TIMED_OUT
        explanation = message(
            "timed_out",
            "The attempt ran longer than its timeout of {timeout}.",
            timeout=job.timeout,
        )
    elif ended.out_of_memory and job.memory_limit:
        status = Status.FAILED
        explanation = message(
            "out_of_memory",
            "The attempt used more memory than its limit of {size}.",
            size=job.memory_limit,
        )
    elif exit_code is None:
        status = Status.FAILED
        explanation = message("unreadable_reply", "The warm process gave no readable result.")
    elif exit_code in job.success_codes:
        status = Status.SUCCEEDED
        explanation = _CHILDREN_ENDED if ended.ended_children else _note(reply)
    else:
        status, explanation = Status.FAILED, _note(reply) or _failure(reply, exit_code)
    # A warm process's totals would include its earlier calls.
    usage = reply if job.reuse_process else ended
    is_plausible = ended.began_at <= (reply.started_at or 0) <= ended.at
    return Verdict(
        status,
        explanation and masked(explanation, secrets),
        exit_code,
        usage.cpu_seconds,
        usage.max_rss_bytes,
        reply.started_at if job.reuse_process and is_plausible else None,
    )


def not_started(job: JobDefinition, report: NotStarted) -> Message:
    return message(
        "not_started",
        "The {script_type} script could not be started: {cause}",
        script_type=job.script_type,
        cause=f"{report.path}: {report.cause}" if report.path else report.cause,
    )


def masked(explanation: Message, secrets: Sequence[str]) -> Message:
    params = {
        name: Masker(secrets).feed(value.encode(), last=True).decode()
        if isinstance(value, str)
        else value
        for name, value in explanation.params.items()
    }
    return Message(explanation.code, params, explanation.english)


def _note(reply: _Reply) -> Message | None:
    note = reply.details.note
    return Message(note.code, note.params) if note else None


def _failure(reply: _Reply, exit_code: int) -> Message:
    if reply.details.exception:
        kind, text = reply.details.exception
        return message(
            "exception", "The function raised {error}", error=f"{kind}: {text}" if text else kind
        )
    if exit_code >= 0:
        return message("exit_code", "The script exited with code {code}.", code=exit_code)
    name = next((known.name for known in signal.Signals if known == -exit_code), str(-exit_code))
    return message("killed", "The script was ended by the signal {signal}.", signal=name)
