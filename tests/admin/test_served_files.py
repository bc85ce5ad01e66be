import json
import signal
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import text

from jobs.admin.served_files import Reloader, apply_served_files
from jobs.errors import UnavailableError
from jobs.formats.files import read_job_files
from jobs.formats.job_file import ReadOptions
from jobs.model.queries import AuditQuery
from jobs.store.catalog import nodes
from tests.support.marks import on_sqlite
from tests.support.waiting import wait_for
from tests.support.world import ADMIN


@on_sqlite
def test_a_reload_that_found_the_database_locked_is_done_later(world, tmp_path):
    file = tmp_path / "jobs.yaml"
    file.write_text("jobs: [{name: job, script: reloaded}]")
    reloader = Reloader(world.admin, lambda: read_job_files([str(file)], ReadOptions()))
    with world.store.write() as tx:  # Every writer shares this connection.
        tx.execute(text("PRAGMA busy_timeout = 0"))
    reloader.request()
    with closing(sqlite3.connect(tmp_path / "test.db")) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        with pytest.raises(UnavailableError):
            reloader.step()
    reloader.step()
    assert world.job().script == "reloaded"


def serve_files(world, *files):
    apply_served_files(world.admin, read_job_files(list(map(str, files)), ReadOptions()))


def test_each_served_file_is_the_author_of_its_changes(world, tmp_path):
    one, two = tmp_path / "one.yaml", tmp_path / "two.yaml"
    one.write_text("jobs: [{name: a, script: x}]")
    two.write_text("{jobs: [{name: b, script: x}], pools: {few: 1}}")
    serve_files(world, one, two)
    entries = world.admin.history.audit(ADMIN, AuditQuery()).items
    assert {each.subject: each.actor for each in entries} == {
        "a": str(one),
        "b": str(two),
        "few": str(two),
    }
    assert {each.actor_kind for each in entries} == {"file"}
    assert (world.job("a").created_by, world.job("b").updated_by) == (str(one), str(two))


def test_a_reload_records_whose_change_it_undoes(world, tmp_path):
    file, jobs = tmp_path / "jobs.yaml", world.admin.jobs

    def undone_by_serving(script, *names):
        file.write_text(json.dumps({"jobs": [{"name": each, "script": script} for each in names]}))
        world.advance(seconds=1)
        serve_files(world, file)
        entries = world.admin.history.audit(ADMIN, AuditQuery(since=world.now)).items
        return {(each.action, each.subject) for each in entries if "undoes" in each.details}

    kept = ("edited", "deleted", "paused", "untouched")
    assert undone_by_serving("one", *kept, "dropped", "edited and dropped") == set()
    for name in ("edited", "edited and dropped"):
        jobs.update(ADMIN, name, {"script": "mine"})
    jobs.delete(ADMIN, "deleted")
    for name in ("paused", "dropped"):
        jobs.pause(ADMIN, name, {})
    assert undone_by_serving("two", *kept) == {
        ("job.updated", "edited"),
        ("job.created", "deleted"),
        ("job.deleted", "edited and dropped"),
    }
    assert undone_by_serving("three", *kept, "edited and dropped") == set()


def test_a_job_is_served_only_while_its_node_is_present(world):
    admin = world.admin
    world.add("leader")
    job = {"name": "job", "script": "x", "after": "leader"}
    admin.apply(ADMIN, {"jobs": [job], "source": "file"})
    assert not world.job().served
    with world.store.write() as tx:
        nodes.set_served_sources(tx, world.heartbeat.node.id, ["file"])
    renamed = admin.jobs.update(ADMIN, "leader", {"name": "first"})
    rename = {"name": "second", "script": "true", "renamed_from": "first"}
    follower = admin.apply(ADMIN, {"jobs": [rename]}).changes[-1]
    assert [each.code for each in renamed.warnings + follower.warnings] == ["served_follower"] * 2
    assert admin.jobs.pause(ADMIN, "job", {}).warnings == []
    world.sql("UPDATE nodes SET state = 'lost'")
    assert not world.job().served
    world.heartbeat.step()
    assert world.job().served


@on_sqlite
def test_a_person_is_warned_before_a_reload_and_the_log_tells_of_it(serve, tmp_path):
    file = tmp_path / "jobs.yaml"
    file.write_text("jobs: [{name: a, script: x}, {name: b, script: x}]")
    service = serve(str(file))
    assert "undoes this change" in service.cli("edit", "a", "--script", "y").stderr
    assert "brings it back" in service.cli("remove", "b").stderr
    service.process.send_signal(signal.SIGHUP)
    wait_for(lambda: len(service.events("job.change_undone")) == 2)
    listed = service.cli("audit", "--search", "JOBS.YAML", "--since", "2020-01-01").stdout
    assert "(Served file)" in listed
    assert listed.count('undoes=["admin"]') == 2
