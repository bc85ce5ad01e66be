"""Decides what becomes of a job's new due times while it still has active runs."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from jobs.messages import Message
from jobs.model import limits
from jobs.model.policies import Overlap
from jobs.model.run import Status, Trigger
from jobs.rules import reasons

TaskNodes = Sequence[str | None]
"""For each task of a new run, the one node that may run it, or None if any node may."""


class ActiveTask(NamedTuple):
    run_id: int
    status: Status | None
    """It is None for a run that has no active attempt."""
    node: str | None
    """The node that has it, or that it is tied to."""
    is_call: bool = False


class Activity(NamedTuple):
    """What a job has under way: the runs that are queued, running or waiting to retry."""

    runs: int = 0
    waiting: int = 0
    """The queued runs, without those of calls, which have a limit of their own."""
    oldest_run: int | None = None
    oldest_running: int | None = None
    tasks: Sequence[ActiveTask] = ()
    """They are read only when `depends_on_tasks` says so."""


class Decision(NamedTuple):
    to_run: Sequence[datetime]
    to_skip: Sequence[datetime] = ()
    skip_reason: Message | None = None
    waits_for_earlier_runs: bool = False
    runs_to_stop: Sequence[int] = ()
    skipped_nodes: Mapping[str, Message] = {}
    """The nodes on which the new run's task is skipped, although the run itself starts."""


def rule_in_force(own: Overlap, trigger: Trigger, *, catching_up_all: bool) -> Overlap:
    """Some runs wait their turn, whatever the job's own rule says."""
    if catching_up_all or trigger is Trigger.BACKFILL:
        return Overlap.QUEUE
    if trigger is Trigger.CALL and own is not Overlap.ALLOW:
        return Overlap.QUEUE
    # After a crash, the run from the node's last start looks active until it is rescued.
    # The sender of a hook does not try again, so its last change would be lost.
    if trigger in (Trigger.START, Trigger.REBOOT, Trigger.HOOK) and own is Overlap.SKIP:
        return Overlap.QUEUE
    return own


def depends_on_tasks(rule: Overlap, nodes: TaskNodes) -> bool:
    return rule is Overlap.REPLACE or (rule is Overlap.SKIP and _is_tied(nodes))


def decide(
    rule: Overlap, times: Sequence[datetime], nodes: TaskNodes, activity: Activity
) -> Decision:
    """`times` are oldest first."""
    # Tasks that are tied to nodes overlap only with what is active on those nodes.
    in_the_way = [task for task in activity.tasks if task.node in nodes or not _is_tied(nodes)]
    match rule:
        case Overlap.SKIP:
            return _skip_if_busy(times, nodes, activity, in_the_way)
        case Overlap.REPLACE:
            return Decision(
                times[-1:],
                times[:-1],
                reasons.REPLACED,
                waits_for_earlier_runs=True,
                runs_to_stop=[task.run_id for task in in_the_way if not task.is_call],
            )
        case Overlap.QUEUE | Overlap.ALLOW:
            room = max(limits.WAITING_RUNS - activity.waiting, 0)
            waits = rule is Overlap.QUEUE
            return Decision(times[:room], times[room:], reasons.QUEUE_FULL, waits)


def _skip_if_busy(
    times: Sequence[datetime], nodes: TaskNodes, activity: Activity, in_the_way: list[ActiveTask]
) -> Decision:
    busy_nodes = {
        task.node: _still_active(task.run_id, task.status is Status.RUNNING)
        for task in in_the_way
        if task.node
    }
    has_a_free_node = _is_tied(nodes) and busy_nodes.keys() != set(nodes)
    if activity.oldest_run and not has_a_free_node:
        running = activity.oldest_running
        return Decision((), times, _still_active(running or activity.oldest_run, bool(running)))
    # Several times are planned at once only if the planner was away when they were due.
    return Decision(times[:1], times[1:], reasons.SERVICE_DOWN, skipped_nodes=busy_nodes)


def _still_active(run_id: int, is_running: bool) -> Message:
    return reasons.still_running(run_id) if is_running else reasons.still_waiting(run_id)


def _is_tied(nodes: TaskNodes) -> bool:
    return nodes[0] is not None
