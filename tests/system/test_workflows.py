"""Workflows on a real service."""

import json

import pytest

from jobs import Client
from tests.support.marks import as_root
from tests.support.served import TOKEN
from tests.support.waiting import wait_for
from tests.support.workflows import step


def reporting(**values):
    return f"cat >> \"$JOB_REPORT\" <<'END'\n{json.dumps(values)}\nEND"


def test_values_arrive_as_data(service, tmp_path):
    hostile = f"$(touch {tmp_path}/run) '\n日本"
    steps = [
        step("get-files", script=reporting(file=hostile, items=["a b", {"n": 1}], nul="\0")),
        step("beside", script=reporting(unseen=1)),
        step(
            "each",
            "get-files",
            for_each="get-files.items",
            script='echo "said=$JOB_STEP $JOB_TASK_INDEX/$JOB_TASK_COUNT $JOB_ITEM" >> $JOB_REPORT',
        ),
        step("variable", "each", script='printf %s "$GET_FILES_FILE|$BESIDE_UNSEEN|$DAY"'),
        step("file", "each", script='cat "$JOB_INPUTS"', survive_restart=True),
    ]
    run = service.execute("", steps=steps, params={"DAY": "today"})
    assert run["status"] == "succeeded"
    note, printed = service.output(run["id"], step="variable").split("\n", 1)
    assert note.endswith("too large or ambiguous: GET_FILES_NUL")
    assert printed == f"{hostile}||today"
    inputs = json.loads(service.output(run["id"], step="file").split("\n", 1)[1])
    assert list(inputs) == ["get-files", "each"]
    assert inputs["each"] == {"said": ["each 0/2 a b", 'each 1/2 {"n": 1}']}
    assert '--- each ({"n": 1}): task 1, attempt 1 ---' in run["output"]
    assert not (tmp_path / "run").exists()


def test_each_call_in_a_warm_process_finds_its_own_inputs(service, tmp_path):
    (tmp_path / "warm.py").write_text(
        "import json, os\n"
        "def add():\n"
        "    before = json.load(open(os.environ['JOB_INPUTS']))\n"
        "    return {'sum': 1 + sum(each['sum'] for each in before.values()), 'pid': os.getpid()}"
    )
    steps = [{"name": "a"}, {"name": "b", "needs": "a"}, {"name": "c", "needs": "b"}]
    warm = {"script_type": "callable", "reuse_process": True, "workdir": str(tmp_path)}
    run = service.execute("warm:add", steps=steps, **warm)
    assert [each["values"]["sum"] for each in run["steps"]] == [1, 2, 4]
    assert len({each["values"]["pid"] for each in run["steps"]}) == 1


@as_root
@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_another_user_can_read_the_inputs_but_not_replace_them(service):
    script = 'cat "$JOB_INPUTS"; ! rm -f "$JOB_INPUTS" 2> /dev/null'
    run = service.execute("", steps=[step("a"), step("b", "a", script=script, user="nobody")])
    assert (run["status"], service.output(run["id"], step="b")) == ("succeeded", '{"a": {}}')


def test_run_timeout_ends_a_script_and_starts_no_further_step(service):
    steps = [step("slow", script="sleep 600"), step("after", "slow", when="always")]
    run = service.execute("", steps=steps, run_timeout="0.3s")
    assert (run["status"], run["reason"]["code"]) == ("timed_out", "run_timed_out")
    assert [each["status"] for each in run["steps"]] == ["stopped", "skipped"]


def test_a_workflow_goes_on_through_a_kill_of_the_service(serve, tmp_path):
    service = serve()
    waits = f"until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo n=7 >> $JOB_REPORT"
    steps = [
        step("long", script=waits, survive_restart=True, timeout="1m"),
        step("ask first", "long", approval=True, script="echo $LONG_N"),
    ]
    service.add("", steps=steps)
    run_id = service.start()
    wait_for(lambda: service.run(run_id)["status"] == "running")
    service.kill()
    (tmp_path / "go").touch()
    service = serve()
    with Client(service.url, TOKEN) as client:
        wait_for(lambda: client.run(run_id).steps[1].status == "awaiting_approval")
        client.approve(run_id, "ask first")
        assert client.wait(run_id).status == "succeeded"
        assert client.output(run_id, step="ask first") == "7\n"
