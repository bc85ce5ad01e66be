"""What release 0.2.0 writes and sends. Later ones must understand it, so never edit the data."""

import json
import os
import subprocess

from jobs.processes.keeper_process import Identity, KeeperProcess
from jobs.processes.keeper_reports import KeeperReports
from jobs.processes.protocol import Ended, Printed, Progress, Reported, Started
from jobs.processes.small_python import start_small_python

FOLDER = {
    "attempt.json": '{"format": 1, "attempt_id": 5, "claim": "0a1b", "node": "one", "later": 1}',
    "output.0": "one\n",
    "output.600": "two\n",
    "result.json": """
        {"progress": {"done": 1, "total": 2, "message": "m", "ends_at": null}, "state": {"A": "b"},
        "group": 99, "started_at": 10.0, "ended": {"order_id": 1, "began_at": 10.0, "at": 12.0,
        "timed_out": false, "reply": null, "exit_code": 3, "cpu_seconds": 0.5, "max_rss_bytes": 9,
        "ended_children": false, "out_of_memory": false, "lease_ended": false},
        "values": {"n": 1}, "lease_ended": false, "output_size": 604, "later": 1}
    """,
}
ASSIGNMENT = b"""
    {"order": {"order_id": 1, "launch": {"argv": ["/bin/sh"], "env": [["KEY", "hidden"]],
    "workdir": null, "account": null, "source": ["script", "echo $KEY; exit 3"], "stdin": null,
    "nice": 0, "later": 1}, "call": null, "warm": false, "timeout": null, "grace": 10.0,
    "keep_children": false, "keep_output": true, "secrets": ["hidden"], "memory_limit": null,
    "state": {}, "notes": {}, "later": 1}, "output_cap": 1024, "lease_end": 1e18, "lease_grace": 1}
"""


def test_a_folder_is_read(tmp_path):
    (folder := tmp_path / "5-x").mkdir()
    for name, text in FOLDER.items():
        (folder / name).write_text(text)
    [(keeper, identity)] = KeeperProcess.unattended(tmp_path)
    assert list(KeeperProcess.unattended(tmp_path)) == []
    assert (identity, keeper.tell_lease(0)) == (Identity(5, "0a1b", "one"), False)
    keeper.close()
    last = Reported(7, Progress(1, 2, "m", None), {"n": 1}, {"A": "b"})
    assert list(KeeperReports(folder, 7, output_size=1).new(keeper_is_gone=True)) == [
        Started(7, 99, 10.0),
        Printed(7, 4, b"ne\n"),
        Printed(7, 604, b"two\n"),
        Ended(7, 10.0, 12.0, False, b"null", 3, 0.5, 9, last_report=last),
    ]


def test_a_keeper_obeys_a_service_that_was_started_before_the_upgrade(tmp_path):
    (tmp_path / "result.json").touch()
    orders, sending = os.pipe()
    os.write(sending, b"lease 1e18\nlater 1\n")
    module = "jobs.processes.keeper.loop"
    keeper = start_small_python(module, tmp_path, orders, descriptor=orders, stdin=subprocess.PIPE)
    keeper.communicate(ASSIGNMENT)
    for descriptor in (orders, sending):
        os.close(descriptor)
    result, known = (
        json.loads(each) for each in ((tmp_path / "result.json").read_text(), FOLDER["result.json"])
    )
    assert result.keys() >= known.keys() - {"later"}
    assert result["ended"].keys() >= known["ended"].keys()
    assert (result["ended"]["exit_code"], (tmp_path / "output.0").read_text()) == (3, "***\n")


def test_an_unreadable_folder_is_removed_once_nobody_can_still_be_making_it(tmp_path):
    for name in ("new", "old"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "attempt.json").write_text('{"format": 1, "attem')
    os.utime(tmp_path / "old", (0, 0))
    assert list(KeeperProcess.unattended(tmp_path)) == []
    assert [path.name for path in tmp_path.iterdir()] == ["new"]
