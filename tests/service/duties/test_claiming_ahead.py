"""A node claims quick work beyond its free slots, and gives back what it does not get to."""

from datetime import timedelta
from itertools import accumulate

import pytest

from jobs.model.queries import RunQuery
from tests.support.waiting import lines_of, wait_for
from tests.support.world import ADMIN

WORK = """
import os, time

def note(word):
    with open("journal", "a") as journal:
        print(word, os.environ["JOB_NAME"], file=journal)

def until_told():
    note("start")
    while not os.path.exists("go"):
        time.sleep(0.01)
    note("end")
"""


@pytest.fixture
def burst(world, stepped_node, tmp_path):
    """Starts five jobs that are due at once on a node with two slots."""

    def start(**fields):
        (tmp_path / "work.py").write_text(WORK)
        call = {"script_type": "callable", "script": "work:until_told", "reuse_process": True}
        world.admin.cluster.put_pool(ADMIN, "wide", {"limit": 9})
        for order, name in enumerate("abcde"):
            place = {"workdir": str(tmp_path), "sort_order": order}
            world.add(name, cron="* * * * *", **place, **call | fields)
        node = stepped_node("two", slots=2)
        world.now = world.job("a").next_run_at - timedelta(milliseconds=20)
        node.planner.step()
        world.advance(milliseconds=20)
        return node

    return start


def claimed_jobs(world):
    runs = world.admin.runs.page(ADMIN, RunQuery()).items
    return sorted(run.job for run in runs if world.run(run.id).attempts[0].node)


def test_what_finds_no_slot_goes_back_and_later_runs_once(world, burst, tmp_path):
    node = burst()
    assert claimed_jobs(world) == list("abcde")

    wait_for(lambda: node.held.slots_in_use == 2)
    wait_for(lambda: not node.executor.in_a_burst())
    node.dispatcher.step()
    assert claimed_jobs(world) == list("ab")

    wait_for(lambda: len(lines_of(tmp_path / "journal")) == 2)
    (tmp_path / "go").touch()

    def all_have_succeeded():
        node.record()
        node.work_off()
        return all(world.story(name) == ["succeeded"] for name in "abcde")

    wait_for(all_have_succeeded)
    journal = lines_of(tmp_path / "journal")
    assert sorted(journal) == [f"{word} {name}" for word in ("end", "start") for name in "abcde"]
    running = accumulate(1 if line.startswith("start") else -1 for line in journal)
    assert max(running) == 2


@pytest.mark.parametrize(
    "fields",
    [
        {"pool": "wide"},
        {"reuse_process": False},
        {"reuse_process": False, "survive_restart": True},
    ],
)
def test_before_a_burst_only_warm_calls_outside_pools_are_claimed_ahead(
    world, burst, tmp_path, fields
):
    node = burst(**fields)
    assert claimed_jobs(world) == list("ab")
    (tmp_path / "go").touch()
    wait_for(lambda: (node.keepers.step(), not node.held.slots_in_use)[1])


def test_a_stop_or_pause_holds_for_what_comes_back(world, burst):
    node = burst()
    world.admin.runs.stop(ADMIN, world.runs("c")[0].id)
    world.admin.jobs.pause(ADMIN, "d", {})
    wait_for(lambda: node.held.slots_in_use == 2)
    node.dispatcher.step()
    assert [world.runs(name)[0].status for name in "cde"] == ["stopped", "skipped", "queued"]


def test_the_jobs_of_a_burst_are_all_parsed_before_their_due_time(
    world, burst, tmp_path, monkeypatch
):
    monkeypatch.setattr("jobs.service.duties.dispatch.MOST_AHEAD", 1)
    (tmp_path / "go").touch()
    node = burst()
    assert claimed_jobs(world) == list("abc")

    with monkeypatch.context() as patch:
        patch.setattr("jobs.store.catalog.versions.read_definition", pytest.fail)
        node.record()
        node.work_off()
    assert [world.story(name) for name in "abcde"] == [["succeeded"]] * 5
