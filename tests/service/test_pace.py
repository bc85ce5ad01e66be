"""How much a node claims beyond its free slots, and how early it prepares a due time."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from jobs.service import pace as pace_module
from jobs.service.head_start import HeadStart
from jobs.service.pace import MOST_AHEAD, Pace


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(pace_module, "time", clock)
    return clock


def after_ends(clock, count, *, apart, each_took=0.001):
    pace = Pace()
    for _ in range(count):
        clock.now += apart
        pace.note_end(each_took)
    return pace


def test_about_fifty_milliseconds_of_quick_work_are_claimed_ahead(clock):
    assert 20 <= after_ends(clock, 200, apart=0.002).ahead() <= 25


def test_nothing_is_claimed_ahead_of_slow_scripts_or_after_a_rest(clock):
    assert after_ends(clock, 200, apart=0.002, each_took=1).ahead() == 0
    pace = after_ends(clock, 200, apart=0.002)
    clock.now += 0.1
    assert pace.ahead() == 0


def test_the_wait_for_a_slow_claim_does_not_count_against_the_scripts(clock):
    pace = after_ends(clock, 32, apart=0.002)
    clock.now += 0.1
    pace.note_claim(0.1)
    assert 120 <= pace.ahead() <= 150


def test_there_is_a_limit_however_slow_claims_are(clock):
    pace = after_ends(clock, 1000, apart=0.0001)
    pace.note_claim(5)
    assert pace.ahead() == MOST_AHEAD


def test_a_distant_database_gets_a_longer_head_start_unless_attempts_are_running():
    head_start = HeadStart(timedelta(seconds=30))
    assert head_start.seconds(1, is_idle=True, read_seconds=0) < 0.1
    assert 0.4 < head_start.seconds(1, is_idle=True, read_seconds=0.08) < 1
    assert head_start.seconds(1, is_idle=False, read_seconds=0.08) == 0.04
