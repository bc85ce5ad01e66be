"""Why a step did not run or did not succeed. The codes are public and stored."""

import json

from jobs.messages import Message, message, verbatim
from jobs.model import limits

NOTHING_FAILED = message("nothing_failed", "No step before it failed.")
EMPTY_LIST = message("empty_list", "Its list was empty, so there was nothing to do.")
VALUES_TOO_LARGE = message(
    "step_values_too_large",
    "The step's tasks reported more than {limit} bytes of values together.",
    limit=limits.STEP_VALUES_BYTES,
)

STEP_FAILED_CODE = "step_failed"
AWAITING_APPROVAL_CODE = "awaiting_approval"
REJECTED_CODES = frozenset({"rejected", "rejected_because"})


def step_failed(step: str, cause: Message | None) -> Message:
    return message(
        "step_failed", "The step “{step}” failed. {cause}", step=step, cause=cause or verbatim("")
    )


def item_failed(item: str, cause: Message) -> Message:
    return message("item_failed", "The item “{item}” failed. {cause}", item=item, cause=cause)


def earlier_failed(step: str) -> Message:
    return message("earlier_step_failed", "The earlier step “{step}” failed.", step=step)


def awaiting_approval(step: str) -> Message:
    return message("awaiting_approval", "The step “{step}” waits for approval.", step=step)


def rejected(by: str, reason: str | None) -> Message:
    if reason:
        return message(
            "rejected_because", "{name} rejected it. The reason: {reason}", name=by, reason=reason
        )
    return message("rejected", "{name} rejected it.", name=by)


def list_missing(step: str, name: str) -> Message:
    return message(
        "list_missing", "The step “{step}” reported no value “{name}”.", step=step, name=name
    )


def not_a_list(step: str, name: str) -> Message:
    return message(
        "value_is_no_list",
        "The value “{name}” of the step “{step}” is not a list. Report a line like {example}.",
        step=step,
        name=name,
        example=json.dumps({name: ["a", "b"]}, ensure_ascii=False),
    )


def list_too_long(step: str, name: str, count: int) -> Message:
    return message(
        "list_too_long",
        "The list “{name}” of the step “{step}” is too long: {count} items, of {limit} at most.",
        step=step,
        name=name,
        count=count,
        limit=limits.TASKS,
    )
