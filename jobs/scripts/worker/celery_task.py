"""Sends the task of a `celery` job, waits for its result, and revokes it if told to stop."""

import json
import os
import signal
import sys
import time
from typing import Any
from uuid import uuid4

from amqp.exceptions import NotFound  # type: ignore[import-untyped]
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
    app.conf.update(
        # Without a confirmation, a task that RabbitMQ refuses would count as sent.
        broker_transport_options={
            "confirm_publish": True,
            **_options_in("CELERY_BROKER_TRANSPORT_OPTIONS"),
        },
        result_backend_transport_options=_options_in("CELERY_RESULT_BACKEND_TRANSPORT_OPTIONS"),
    )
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


def _options_in(variable: str) -> dict[str, Any]:
    """Read options from a variable, which can be a secret, since they may hold passwords."""
    try:
        options = json.loads(os.environ.get(variable, "").strip() or "{}")
    except ValueError:
        options = None
    if not isinstance(options, dict):
        raise JobclockError(
            message(
                "bad_celery_options",
                "{name} must be a JSON object, like {example}.",
                name=variable,
                example='{"master_name": "main"}',
            )
        )
    return options


def _has_backend(app: Celery) -> bool:
    return not isinstance(app.backend, DisabledBackend)


def _send(task: Signature, timeout: float | None) -> AsyncResult:
    try:
        # A revoke reaches only the workers that are there. Later ones must drop the task too.
        expires = timeout if _has_backend(task.app) else None
        return task.apply_async(expires=expires, declare=[] if _has_amqp_queue(task) else None)
    except Exception as error:  # Each broker and backend has errors of its own.
        raise JobclockError(
            message("celery_not_sent", "The task could not be sent: {cause}", cause=_cause(error))
        ) from None


def _has_amqp_queue(task: Signature) -> bool:
    """Return whether the task's queue is in RabbitMQ already.

    It must then not be declared again. RabbitMQ would refuse that unless every argument were the
    same, and we do not know the queue's type, priorities or dead-letter exchange.
    """
    queue = task.options["queue"] or task.app.conf.task_default_queue
    with task.app.connection_for_write() as connection:
        if connection.transport.driver_type != "amqp":
            return False
        connection.ensure_connection(**task.app.conf.task_publish_retry_policy)
        try:
            connection.channel().queue_declare(queue, passive=True)
        except NotFound:
            return False
    return True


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
    cause = error.__cause__ or error
    return str(cause) or type(cause).__name__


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
