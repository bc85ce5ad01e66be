"""Sends the task of a `celery` job, waits for its result, and revokes it if told to stop."""

import os
import signal
import sys
import time
from typing import Any
from uuid import uuid4

from celery import Celery
from celery.backends.base import DisabledBackend
from celery.canvas import Signature
from celery.exceptions import OperationalError
from celery.result import AsyncResult

from jobs.errors import JobclockError
from jobs.messages import Message, message

_LONGEST_ERROR = 1000
_SHORTEST_PAUSE = 0.02
_LONGEST_PAUSE = 1.0


def run(
    name: str, args: list[Any], kwargs: dict[str, Any], queue: str | None, timeout: float | None
) -> Message | None:
    # Without a broker's URL, Celery would try a RabbitMQ on this machine.
    if not os.environ.get("CELERY_BROKER_URL"):
        raise JobclockError(
            message(
                "no_celery_broker",
                "A celery job needs CELERY_BROKER_URL in its env or its secrets.",
            )
        )
    app = Celery()
    # The task's id is chosen here, so that a stop during the sending can revoke it too.
    task = app.signature(name, args, kwargs, queue=queue, task_id=str(uuid4()))
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        result = _send(task, timeout)
        print(f"{name}[{result.id}]")
        if not _has_backend(app):
            return message(
                "celery_sent",
                "The task was sent. Without a result backend, its outcome is unknown.",
            )
        _wait(result)
    except SystemExit:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _revoke(task)
        raise
    _report(result)
    return None


def _has_backend(app: Celery) -> bool:
    return not isinstance(app.backend, DisabledBackend)


def _send(task: Signature, timeout: float | None) -> AsyncResult:
    try:
        # A revoke reaches only the workers that are there. Later ones must drop the task too.
        return task.apply_async(expires=timeout if _has_backend(task.app) else None)
    except Exception as error:  # Each broker and backend has errors of its own.
        raise JobclockError(
            message("celery_not_sent", "The task could not be sent: {cause}", cause=_cause(error))
        ) from None


def _wait(result: AsyncResult) -> None:
    """Wait for the result, even through an outage of the backend.

    The task goes on meanwhile, so failing the attempt would make a retry run it twice.
    """
    outages = (OSError, OperationalError, *getattr(result.backend, "connection_errors", ()))
    pause, reported = _SHORTEST_PAUSE, False
    while True:
        try:
            if result.ready():
                return
            reported = False
        except Exception as error:
            unread = message(
                "celery_no_result",
                "The task was sent, but its result could not be read: {cause}",
                cause=_cause(error),
            )
            if not isinstance(error, outages) and not isinstance(error.__cause__, outages):
                raise JobclockError(unread) from None
            if not reported:
                print(unread, file=sys.stderr)
            reported = True
        time.sleep(pause := min(pause * 1.2, _LONGEST_PAUSE))


def _revoke(task: Signature) -> None:
    try:
        task.app.control.revoke(task.id, terminate=True)
    except Exception as error:
        unheard = message(
            "celery_not_revoked",
            "The task could not be revoked, and may still run: {cause}",
            cause=_cause(error),
        )
        print(unheard, file=sys.stderr)


def _cause(error: Exception) -> str:
    """Return the real cause, which Celery wraps in advice to restart the application."""
    return str(error.__cause__ or error)


def _report(result: AsyncResult) -> None:
    if result.successful():
        if result.result is not None:
            print(result.result)
        return
    print(result.traceback or "", end="", file=sys.stderr)
    # A long text is left out rather than cut, since half of a secret would not be masked.
    text = str(result.result) if len(str(result.result)) <= _LONGEST_ERROR else "…"
    error = ": ".join(filter(None, [type(result.result).__name__, text]))
    raise JobclockError(message("celery_failed", "The Celery task raised {error}", error=error))
