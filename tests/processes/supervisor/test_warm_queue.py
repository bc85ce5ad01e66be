"""Warm calls that are due together take turns only while they are quick."""

import time

from jobs.processes.supervisor.warm_queue import QUICK_CALL_SECONDS, WarmQueue


def queue_of(*calls):
    started = []
    queue = WarmQueue(started.append)
    for call in calls:
        queue.add(call)
    return queue, started


def test_each_call_starts_when_the_one_before_has_ended():
    before = time.monotonic()
    queue, started = queue_of("a", "b", "c")
    queue.start_next()
    queue.start_all_if_slow(before)
    assert started == ["a"]
    queue.start_next()
    assert started == ["a", "b"]


def test_a_slow_call_holds_up_no_other():
    queue, started = queue_of("a", "b", "c")
    queue.start_next()
    queue.start_all_if_slow(time.monotonic() + QUICK_CALL_SECONDS)
    assert started == ["a", "b", "c"]
