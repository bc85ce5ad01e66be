"""Memory is given back after work that took much of it, and only then."""

import mmap
import threading
from contextlib import suppress

import pytest

from jobs import memory


@pytest.fixture
def released(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(memory, "_RELEASE_AFTER_SECONDS", 0)
    monkeypatch.setattr(memory, "_release", released.set)
    return released


def touch_new_pages(count):
    for _ in range(count):
        with mmap.mmap(-1, mmap.PAGESIZE) as page:
            page[0] = 1


@pytest.mark.parametrize("fails", [False, True])
def test_memory_is_released_after_large_work(released, fails):
    with suppress(ValueError), memory.releasing_memory():
        touch_new_pages(10_000)
        assert not released.is_set()
        if fails:
            raise ValueError
    assert released.wait(40)


def test_small_work_causes_no_collection(released):
    before = set(threading.enumerate())
    with memory.releasing_memory():
        touch_new_pages(10)
    for thread in set(threading.enumerate()) - before:
        thread.join(40)
    assert not released.is_set()
