"""Why a run did not start or did not finish. The codes are public and stored."""

from datetime import datetime

from jobs.messages import Message, message
from jobs.model import limits

SERVICE_DOWN = message(
    "service_down", "The service was down, or could not reach its database, when this was due."
)
QUEUE_FULL = message(
    "queue_full", "{limit} runs of this job were waiting already.", limit=limits.WAITING_RUNS
)
REPLACED = message("replaced", "A newer run of the job replaced this one.")
SHUTDOWN = message("shutdown", "The service shut down before the attempt had finished.")
SUPERVISOR_DIED = message(
    "supervisor_died", "The process that supervises scripts died, so the attempt was ended."
)
OTHER_TASK_FAILED = message(
    "other_task_failed", "Another task of the run failed, and the tasks stop together."
)
STARTING = message("starting", "A node has taken the run and is starting it.")
WAITING_FOR_SLOT = message("waiting_for_slot", "Waiting for a free slot.")

OVERLAP_CODES = frozenset({"still_queued", "still_running", QUEUE_FULL.code})
BROKEN_SCHEDULE_CODE = "broken_schedule"
BLACKOUT_CODE = "blackout"


def still_running(run_id: int | None) -> Message:
    if run_id is None:
        return message("still_queued", "The run for an earlier due time had not finished.")
    return message("still_running", "Run {run} of this job was still running.", run=run_id)


def blackout(calendar: str) -> Message:
    return message("blackout", "The calendar “{name}” blacks out this time.", name=calendar)


def paused(by: str) -> Message:
    return message("paused", "{name} paused the job before this run started.", name=by)


def stopped(by: str) -> Message:
    return message("stopped", "Stopped by {name}.", name=by)


def node_lost(node: str) -> Message:
    return message(
        "node_lost",
        "The service on {node} died or fell silent. The script may or may not have done its work.",
        node=node,
    )


def no_node(target: str) -> Message:
    return message("no_node", "No node matching “{target}” came in time.", target=target)


def broken_schedule(cause: Message) -> Message:
    return message("broken_schedule", "The schedule can no longer be read. {cause}", cause=cause)


def waiting_to_retry(number: int, at: datetime) -> Message:
    return message("waiting_to_retry", "Attempt {number} starts at {time}.", number=number, time=at)


def waiting_for_run(run_id: int) -> Message:
    return message("waiting_for_run", "Waiting for run {run} of this job to finish.", run=run_id)


def waiting_for_pool(pool: str, limit: int) -> Message:
    return message(
        "waiting_for_pool",
        "Waiting for a place in the pool “{pool}”, whose limit is {limit}.",
        pool=pool,
        limit=limit,
    )


def waiting_for_node(target: str) -> Message:
    return message("waiting_for_node", "Waiting for a node that matches “{target}”.", target=target)


def waiting_for_all_tasks(tasks: int) -> Message:
    return message(
        "waiting_for_all_tasks", "Waiting until all {count} tasks can start at once.", count=tasks
    )
