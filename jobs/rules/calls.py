"""How many of a job's due calls may join the queue, and what each gives its script."""

from typing import NamedTuple

from jobs.messages import Message
from jobs.model.calls import TAKES_NO_ARGUMENTS
from jobs.model.definition import JobDefinition
from jobs.model.policies import Overlap
from jobs.rules import reasons
from jobs.rules.run_inputs import OfCall

# The queue stays short, since each claim may have to pass over the runs that cannot start.
_AHEAD_SIDE_BY_SIDE = 200
_AHEAD_IN_TURN = 2
_MOST_ACTIVE = 10_000


class CallRuns(NamedTuple):
    """Counts the active runs that came from a job's calls."""

    active: int = 0
    unstarted: int = 0


class Room(NamedTuple):
    calls: int
    ends_until_more: int
    """Once those have joined, it is worth looking again when this many runs have ended."""


def room_for_calls(overlap: Overlap, runs: CallRuns) -> Room:
    """It waits until half of the room is free, so that many calls share a commit."""
    ahead = _AHEAD_SIDE_BY_SIDE if overlap is Overlap.ALLOW else _AHEAD_IN_TURN
    free = max(min(ahead - runs.unstarted, _MOST_ACTIVE - runs.active), 0)
    enough = ahead // 2
    return Room(free, enough) if free >= enough else Room(0, enough - free)


def as_called(job: JobDefinition, call: OfCall) -> JobDefinition | Message:
    """Return the job with the call's arguments, or say why it cannot have them."""
    if call.get("unreadable"):
        return reasons.unreadable_run("job_calls")
    args, kwargs = call.get("args"), call.get("kwargs", {})
    if not (args or kwargs):
        return job
    if not job.takes_arguments:
        return TAKES_NO_ARGUMENTS
    return job.model_copy(update={"args": args or job.args, "kwargs": job.kwargs | kwargs})
