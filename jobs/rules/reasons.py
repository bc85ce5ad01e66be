"""Why a run did not start or did not finish. The codes are public and stored."""

from datetime import datetime, timedelta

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
KEEPER_DIED = message(
    "keeper_died",
    "The process that watched over the script died, as when the machine restarts. "
    "The script may or may not have done its work.",
)
LEASE_ENDED = message(
    "lease_ended",
    "The service stayed away for longer than the setting SURVIVAL allows, so the script was ended.",
)
OTHER_TASK_FAILED = message(
    "other_task_failed", "Another task of the run failed, and the tasks stop together."
)
STARTING = message("starting", "A node has taken the run and is starting it.")
COMMITS_LOST = message(
    "commits_lost",
    "The database lost its latest changes, as in a failover to a replica that was behind. "
    "The script may or may not have done its work.",
)
JOB_REMOVED = message("job_removed", "The job was removed while this run was waiting.")
# Only release 0.1.0 stores this one, and its records need the text.
STILL_QUEUED = message("still_queued", "The run for an earlier due time had not finished.")
ABOUT_TO_START = message("about_to_start", "A node has a free slot, and is about to take the run.")
WAITING_FOR_SLOT = message("waiting_for_slot", "Waiting for a free slot.")
MOVED_INTO_THE_PAST = message(
    "moved_into_the_past", "A change to a calendar moved this due time to one that had passed."
)
RAN_BEFORE_THE_MOVE = message(
    "ran_before_the_move",
    "This due time already had its run, before a change to a calendar moved it here.",
)
WAITING_FOR_RESUME = message("waiting_for_resume", "Waiting until the job is resumed.")
KEPT_FOR_CALLS = message(
    "kept_for_calls",
    "Its source no longer has this job, but calls still wait for it, so it is paused and not "
    "removed. If it has a new name, give that job renamed_from. Otherwise bring it back, or "
    "cancel its calls.",
)

OVERLAP_CODES = frozenset({"still_waiting", "still_running", QUEUE_FULL.code})
BROKEN_SCHEDULE_CODE = "broken_schedule"
RUN_TIMED_OUT_CODE = "run_timed_out"
SERVICE_AWAY_CODE = "service_away"
BLACKOUT_CODE = "blackout"
UNREADABLE_CALENDAR_CODE = "unreadable_calendar"


def still_waiting(run_id: int) -> Message:
    return message(
        "still_waiting", "Run {run} of this job was still waiting to start or to retry.", run=run_id
    )


def still_running(run_id: int) -> Message:
    return message("still_running", "Run {run} of this job was still running.", run=run_id)


def blackout(calendar: str) -> Message:
    return message("blackout", "The calendar “{name}” blacks out this time.", name=calendar)


def paused(by: str) -> Message:
    return message("paused", "{name} paused the job before this run started.", name=by)


def stopped(by: str) -> Message:
    return message("stopped", "Stopped by {name}.", name=by)


def run_timed_out(timeout: timedelta) -> Message:
    return message(
        "run_timed_out", "The run took longer than its run_timeout of {timeout}.", timeout=timeout
    )


def node_lost(node: str) -> Message:
    return message(
        "node_lost",
        "The service on {node} died or fell silent. The script may or may not have done its work.",
        node=node,
    )


def service_away(node: str, until: datetime) -> Message:
    return message(
        "service_away",
        "The service on {node} is away. The script can go on without it until {time}.",
        node=node,
        time=until,
    )


def span_may_repeat(since: datetime, until: datetime) -> Message:
    """The span is widened to whole seconds, since no more than those are shown."""
    return message(
        "span_may_repeat",
        "What was written from {since} to {until} may be gone: changes to jobs, and the records "
        "of runs. Runs that started in that span may start again.",
        since=since.replace(microsecond=0),
        until=until.replace(microsecond=0) + timedelta(seconds=1),
    )


def no_node(target: str) -> Message:
    return message("no_node", "No node matching “{target}” came in time.", target=target)


def broken_schedule(cause: Message) -> Message:
    return message("broken_schedule", "The schedule can no longer be read. {cause}", cause=cause)


def unreadable_job(place: str, problem: Message) -> Message:
    return message(
        "unreadable_job",
        "The stored job cannot be read at “{place}”. {problem} "
        "Apply its file again, roll it back, edit it or delete it.",
        place=place,
        problem=problem,
    )


def unreadable_version(number: int) -> Message:
    return message(
        "unreadable_version", "Version {version} cannot be read. Choose another.", version=number
    )


def unreadable_run(place: str) -> Message:
    return message(
        "unreadable_run",
        "The stored run cannot be read at “{place}”, so its script was not started.",
        place=place,
    )


def unreadable_calendar(name: str, place: str, problem: Message) -> Message:
    return message(
        "unreadable_calendar",
        "The calendar “{name}” cannot be read at “{place}”. {problem} "
        "Its jobs are skipped until you save it again.",
        name=name,
        place=place,
        problem=problem,
    )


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


def waiting_for_drained_node(node: str) -> Message:
    return message(
        "waiting_for_drained_node",
        "The node “{node}” could take this run, but it is drained. Waiting until it is resumed.",
        node=node,
    )


def stopping_at_timeout(timeout: timedelta) -> Message:
    return message(
        "stopping_at_timeout",
        "An attempt has passed its timeout of {timeout}, and is being stopped.",
        timeout=timeout,
    )
