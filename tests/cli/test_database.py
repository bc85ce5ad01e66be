"""`jobclock db`, beside a real service."""

from tests.support.marks import on_sqlite
from tests.support.waiting import wait_for


@on_sqlite
def test_a_backup_of_a_running_service_is_restored_and_served(serve, postgres, tmp_path):
    old = serve()
    old.call("PUT", "/secrets/KEY", {"value": "sesame"})
    done = old.execute('[ "$KEY" = sesame ] && echo open', "door", secrets=["KEY"])
    old.add("sleep 300", "long")
    under_way = old.start("long")
    wait_for(lambda: old.run(under_way)["started_at"])

    assert old.cli("db", "backup", "saved.db").returncode == 0
    elsewhere = postgres.new_database()
    refused = old.cli("db", "copy", elsewhere)
    assert (refused.returncode, "Stop it first." in refused.stderr) == (1, True)
    old.terminate()
    assert old.cli("db", "copy", elsewhere).returncode == 0

    fresh = f"sqlite:///{tmp_path}/restored.db"
    assert old.cli("db", "restore", "saved.db", "--db", fresh).returncode == 0
    new = serve(db=fresh)
    assert new.output(done["id"]) == "open\n"
    assert new.finished(under_way)["status"] == "lost"
    assert new.finished(new.start("door"))["status"] == "succeeded"
