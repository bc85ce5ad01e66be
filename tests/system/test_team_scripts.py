"""A team's script looks for what belongs to another team and to the service."""

import shutil
import tempfile
from pathlib import Path

import httpx
import pytest

from tests.support.marks import as_root
from tests.support.served import Served
from tests.support.waiting import wait_for

pytestmark = as_root

# Each thing to be found begins with "zebra-", which no script has in its own text.
RED = """
z=zebra; echo "$z-output"; echo "found=$z-report" >> "$JOB_REPORT"
echo "$z-file" > "$FOLDER/red/inside/file"; touch "$FOLDER/red/ready"
until [ -e "$FOLDER/done" ]; do sleep 0.1; done
"""
SEARCH = """
{
  env
  find "$FOLDER/home" "$FOLDER/tmp" "$FOLDER/red" -type f -exec cat {} +
  for id in $SERVICE $(pgrep -P "$SERVICE") $(pgrep -u daemon); do
    process=/proc/$id
    cat "$process/environ" "$process/cmdline" "$process/cwd/file"
    find -L "$process/fd" -maxdepth 1 -type f -exec cat {} +
  done
} 2>/dev/null | grep -ao 'zebra-[a-z]*' | sort -u
"""
ALL = {"file", "key", "output", "payload", "report", "secret", "token"}


@pytest.fixture
def folder():
    """Anyone may enter it, so that only the service's own precautions protect what is inside."""
    path = Path(tempfile.mkdtemp(dir="/tmp"))
    (path / "red/inside").mkdir(parents=True)
    (path / "tmp").mkdir()
    for each in ("red", "red/inside"):
        shutil.chown(path / each, "daemon")
    for each, mode in ((".", 0o755), ("tmp", 0o1777), ("red", 0o700)):
        (path / each).chmod(mode)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def served(folder):
    keys = {"secret_key": "zebra-key", "SOME_TOKEN": "zebra-token", "TMPDIR": folder / "tmp"}
    service = Served(folder, "", **keys)
    try:
        yield service.wait_until_ready()
    finally:
        (folder / "done").touch()
        service.terminate()


@pytest.mark.parametrize("survives", [False, True])
def test_a_script_finds_nothing_of_another_team_or_of_the_service(served, folder, survives):
    for team, settings in {
        "red": {"user": "daemon"},
        "blue": {"user": "nobody"},
        "ops": {"trusted": True},
    }.items():
        served.call("PUT", f"/teams/{team}", settings)
    served.call("PUT", "/secrets/KEY", {"value": "zebra-secret"}, team="red")
    served.call("PUT", "/secrets/KEY", {"value": "blue's own"}, team="blue")
    shared = {
        "env": {"FOLDER": str(folder), "SERVICE": str(served.process.pid)},
        "survive_restart": survives,
    }
    served.add(
        RED, "red", team="red", secrets=["KEY"], workdir=str(folder / "red/inside"), **shared
    )
    hook = served.call("POST", "/jobs/red/hook", {})["url"]
    run_id = httpx.post(hook, content="zebra-payload").json()["run_id"]
    wait_for(lambda: "zebra-output" in served.output(run_id) and (folder / "red/ready").exists())

    def found(script, **fields):
        run = served.execute(script, **shared, **fields)
        return run, served.output(run["id"]).split()

    assert found(f"{SEARCH}\nid -un; echo ${{#KEY}}", team="blue", secrets=["KEY"])[1] == [
        "nobody",
        "10",
    ]
    run, printed = found("cat file", team="blue", workdir=str(folder / "red/inside"))
    assert (run["status"], printed) == ("failed", [])
    assert "Permission denied" in run["reason"]["detail"]
    # The same search does find them with the service's own rights.
    assert set(found(SEARCH, team="ops")[1]) >= {f"zebra-{each}" for each in ALL}


def test_teams_share_no_warm_process(served):
    for team in ("red", "blue"):
        served.call("PUT", f"/teams/{team}", {"trusted": True})
    warm = {"script_type": "callable", "reuse_process": True}
    runs = [served.execute("os:getpid", team=team, **warm) for team in ("red", "red", "blue")]
    first, second, third = (served.output(run["id"]) for run in runs)
    assert first == second != third
