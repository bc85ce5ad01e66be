"""`jobclock serve`: its files, its data folder, and what it says when it cannot start."""

import signal
import socket
import stat
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.marks import on_sqlite
from tests.support.processes import free_port
from tests.support.served import Served
from tests.support.waiting import wait_for

EXAMPLES = Path(__file__).parent.parent / "examples"


def job_file(*names):
    return "jobs:\n" + "".join(
        f"  - {{name: {name}, script: 'true', cron: '@daily'}}\n" for name in names
    )


def names(service):
    return [job["name"] for job in service.call("GET", "/jobs")["items"]]


def refusal(folder, database_url="", *arguments, **options):
    """The lines that a service wrote before it gave up."""
    served = Served(folder, database_url, *arguments, forked=True, **options)
    assert served.process.wait() != 0
    return served.log_path.read_text().splitlines()


@on_sqlite
@pytest.mark.empty_database
def test_the_examples_crawl_back_up_and_retry(serve, tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    service = serve("examples/jobs.yaml")
    crawl, backup, flaky = (
        wait_for(lambda job=job: service.runs(job, status="succeeded"))[0]
        for job in ("crawl-site", "back-up-index", "flaky-report")
    )
    assert "Indexed 3 pages" in service.output(crawl["id"])
    assert "index-backup.db" in service.output(backup["id"])
    assert [attempt["status"] for attempt in flaky["attempts"]] == ["failed", "succeeded"]


@pytest.mark.empty_database
def test_a_restart_follows_the_file_but_keeps_a_pause_and_other_jobs(serve, tmp_path):
    (tmp_path / "jobs.yaml").write_text(job_file("kept", "dropped"))
    first = serve("jobs.yaml")
    first.add("true", "by-hand")
    first.call("POST", "/jobs/kept/pause")
    first.terminate()
    (tmp_path / "jobs.yaml").write_text(job_file("kept", "added"))
    second = serve("jobs.yaml")
    assert names(second) == ["added", "by-hand", "kept"]
    kept = second.call("GET", "/jobs/kept")
    assert (kept["enabled"], kept["version"], kept["served"]) == (False, 2, True)
    assert kept["created_by"] == str((tmp_path / "jobs.yaml").resolve())


@on_sqlite
def test_hup_applies_the_files_again_and_a_bad_file_changes_nothing(serve, tmp_path):
    (tmp_path / "jobs.yaml").write_text(job_file("old"))
    service = serve("jobs.yaml")
    (tmp_path / "jobs.yaml").write_text(job_file("new") + "  - {name: x, script: y, pool: nope}\n")
    service.process.send_signal(signal.SIGHUP)
    (refused,) = wait_for(lambda: service.events("file.refused"))
    assert "jobs.yaml:3" in refused["detail"]
    assert names(service) == ["old"]
    (tmp_path / "jobs.yaml").write_text(job_file("new"))
    service.process.send_signal(signal.SIGHUP)
    wait_for(lambda: names(service) == ["new"])
    (tmp_path / "jobs.yaml").write_text("jobs: []")
    service.process.send_signal(signal.SIGHUP)
    wait_for(lambda: names(service) == [])


def test_reboot_runs_once_per_boot_and_start_at_each_start(serve, tmp_path):
    jobs = [f"{{name: {event}, script: 'true', cron: '@{event}'}}" for event in ("reboot", "start")]
    (tmp_path / "jobs.yaml").write_text(f"jobs: [{', '.join(jobs)}]")
    first = serve("jobs.yaml")
    wait_for(lambda: len(first.events("run.succeeded")) == 2)
    first.terminate()
    second = serve("jobs.yaml")
    assert [run["trigger"] for run in second.runs("start")] == ["start", "start"]
    assert [run["trigger"] for run in second.runs("reboot")] == ["reboot"]


@on_sqlite
def test_the_first_start_makes_private_keys(serve, tmp_path):
    service = serve(admin_token="")
    home = tmp_path / "home"
    modes = [
        stat.S_IMODE(path.stat().st_mode)
        for path in (home, home / "admin-token", home / "secret-key")
    ]
    assert modes == [0o700, 0o600, 0o600]
    token = (home / "admin-token").read_text().strip()
    headers = {"Authorization": f"Bearer {token}"}
    assert httpx.get(f"{service.url}/api/v1/jobs", headers=headers).status_code == 200
    service.terminate()
    assert token not in service.log_path.read_text()
    assert not (home / "url").exists()


@on_sqlite
def test_an_export_can_be_served(serve, tmp_path):
    first = serve()
    first.add("true", "by-hand")
    (tmp_path / "export.yaml").write_text(first.cli("export").stdout)
    first.terminate()
    assert serve("export.yaml").call("GET", "/jobs/by-hand")["version"] == 1


def test_a_bad_file_lists_every_error_and_changes_nothing(tmp_path):
    (tmp_path / "jobs.yaml").write_text(
        "jobs:\n  - name: a\n    script: x\n    cron: 61 * * * *\n    timout: 5\n"
    )
    first, second = refusal(tmp_path, "", "jobs.yaml")
    assert "jobs.yaml:4" in first
    assert "jobs.yaml:5" in second
    assert not (tmp_path / "home").exists()


@on_sqlite
def test_a_second_service_on_one_sqlite_file_is_refused(serve, tmp_path, database_url):
    serve()
    (line,) = refusal(tmp_path, database_url)
    assert "Another jobclock service" in line


def test_a_port_in_use_is_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        (line,) = refusal(tmp_path, port=taken.getsockname()[1])
    assert "--port" in line


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"db": "mysql://me:hunter2@127.0.0.1/x"}, "database URL"),
        ({"db": "me:hunter2 somewhere"}, "database URL"),
        ({"db": "postgresql://me:hunter2@127.0.0.1:{port}/x"}, "refused"),
        ({"db": "postgresql://me:p@hunter2@127.0.0.1:{port}/x"}, "%40"),
        ({"db": "sqlite:///damaged.db"}, "not a database"),
        ({"db": "sqlite:///no/such/folder/x.db"}, "No such file"),
        ({"home": "damaged.db/home"}, "JOBCLOCK_HOME"),
        ({"node_timeout": "soon"}, "JOBCLOCK_NODE_TIMEOUT"),
    ],
)
def test_a_wrong_setting_is_one_line_with_no_password(tmp_path, options, words):
    (tmp_path / "damaged.db").write_bytes(b"not what it was" * 100)
    (line,) = refusal(
        tmp_path, **{name: text.format(port=free_port()) for name, text in options.items()}
    )
    assert words in line
    assert "hunter2" not in line


@on_sqlite
def test_the_database_lies_in_a_data_folder_of_any_name(serve, tmp_path):
    home = tmp_path / "what? a%41b #1"
    service = serve(home=home, db="")
    assert (home / "jobclock.db").exists()
    probes = [httpx.head(f"{service.url}/{probe}") for probe in ("healthz", "readyz")]
    assert [answer.status_code for answer in probes] == [200, 200]


@on_sqlite
def test_a_bare_percent_in_a_crontab_is_read_as_cron_reads_it(serve, tmp_path):
    (tmp_path / "my.crontab").write_text('@reboot cat - "+%H:%M"\n@reboot cat%one%two\n')
    service = serve("my.crontab", "--format", "crontab")
    assert [event["line"] for event in service.events("file.warning") if "%" in event["detail"]][
        :1
    ] == [1]
    (run,) = wait_for(lambda: service.call("GET", "/runs", status="succeeded")["items"])
    assert service.output(run["id"]) == "one\ntwo\n"


# This stands in for the interpreter, and serves with a reader whose second call fails.
FAULTY_SERVICE = """
from jobs.app import Application
from jobs.settings import Settings

readers = iter([list, lambda: 1 / 0])
Application(Settings.load(), lambda: next(readers)()).run()
"""


@on_sqlite
def test_an_unforeseen_error_in_a_reload_is_logged_and_the_service_goes_on(serve):
    service = serve(prefix=[sys.executable, "-c", FAULTY_SERVICE])
    service.process.send_signal(signal.SIGHUP)
    (failure,) = wait_for(lambda: service.events("reload.failed"))
    assert "ZeroDivisionError" in failure["error"]
    assert service.execute("true")["status"] == "succeeded"
