"""Secrets, from the API to a real script and back."""

from pathlib import Path

from tests.support.marks import on_sqlite
from tests.support.waiting import wait_for

VALUE = "hunter2-größe"


def test_a_secret_reaches_only_its_jobs_and_is_masked(service):
    service.call("PUT", "/secrets/PASSWORD", {"value": VALUE})
    # The service has stored the first line, and so read the value's start, before its end comes.
    gate = service.folder / "gate"
    service.add(
        f"""printf 'whole %s\\nsplit hunt' "$PASSWORD"
        until [ -e {gate} ]; do sleep 0.05; done
        printf %s "${{PASSWORD#hunt}}" >&2""",
        secrets=["PASSWORD"],
    )
    run_id = service.start()
    wait_for(lambda: "whole" in service.output(run_id))
    gate.touch()
    service.finished(run_id)
    assert service.output(run_id) == "whole ***\nsplit ***"

    assert service.execute('echo "[$PASSWORD]"')["output"] == "[]\n"
    script = "import os; raise ValueError(os.environ['PASSWORD'])"
    failed = service.execute(script, script_type="python", secrets=["PASSWORD"])
    assert "ValueError: ***" in failed["output"]
    called = service.execute(
        "builtins:exec", script_type="callable", args=[script], secrets=["PASSWORD"]
    )
    assert "***" in called["reason"]["detail"]
    assert service.execute("true", secrets=["ABSENT"])["reason"]["code"] == "secret_not_found"

    for path in ("/secrets", "/jobs", "/runs", "/audit"):
        assert "hunter2" not in service.api.get(path).text
    for file in filter(Path.is_file, service.folder.rglob("*")):
        assert b"hunter2" not in file.read_bytes(), file


@on_sqlite
def test_a_wrong_key_is_named_and_setting_the_secret_again_mends_it(serve):
    first = serve(secret_key="the first key")
    first.call("PUT", "/secrets/PASSWORD", {"value": VALUE})
    first.terminate()

    second = serve(secret_key="another key")
    assert second.events("secret.unreadable")
    reason = second.execute("true", secrets=["PASSWORD"])["reason"]
    assert reason["code"] == "wrong_secret_key"
    assert "JOBCLOCK_SECRET_KEY" in reason["detail"]
    second.call("PUT", "/secrets/PASSWORD", {"value": VALUE})
    assert second.execute("true", secrets=["PASSWORD"])["status"] == "succeeded"
