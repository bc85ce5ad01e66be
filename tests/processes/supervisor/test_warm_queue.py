"""Warm calls that are due together take turns only while they are quick."""

import time

from jobs.processes.supervisor.warm_queue import PATIENCE_SECONDS, Relay


def relay_of(*calls):
    started = []
    relay = Relay(started.append)
    for call in calls:
        relay.add(call)
    return relay, started


def test_each_call_starts_when_the_one_before_has_ended():
    before = time.monotonic()
    relay, started = relay_of("a", "b", "c")
    relay.pass_on()
    relay.give_up_if_slow(before)
    assert started == ["a"]
    relay.pass_on()
    assert started == ["a", "b"]


def test_a_slow_call_holds_up_no_other():
    relay, started = relay_of("a", "b", "c")
    relay.pass_on()
    relay.give_up_if_slow(time.monotonic() + PATIENCE_SECONDS)
    assert started == ["a", "b", "c"]
