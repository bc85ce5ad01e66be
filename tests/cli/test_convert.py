import json
import subprocess
import sys

import yaml

from tests.support.cases import CASES
from tests.support.forking import run_jobclock


def test_converts_a_piped_crontab_with_warnings_apart():
    result = run_jobclock(
        *("convert", "-", "--user", "ada", "--timezone", "asia/tokyo"),
        stdin="MAILTO=ada\n# Nightly\n15 2 * * * backup all\n",
    )
    [job] = yaml.safe_load(result.stdout)["jobs"]
    assert (job["name"], job["description"]) == ("ada-backup-all", "Nightly")
    assert (job["user"], job["timezone"]) == ("ada", "Asia/Tokyo")
    assert result.returncode == 0
    assert result.stderr.startswith("warning: stdin:1: ")


def test_yaml_and_json_say_the_same_and_convert_to_themselves():
    arguments = ("convert", CASES / "crontabs/system-tabs.crontab", "--format", "system-crontab")
    as_yaml = run_jobclock(*arguments).stdout
    as_json = run_jobclock(*arguments, "--json").stdout
    assert [job["user"] for job in json.loads(as_json)["jobs"]] == ["root", "www-data", "backup"]
    assert run_jobclock("convert", "-", stdin=as_json).stdout == as_yaml
    assert run_jobclock("convert", "-", "--json", stdin=as_yaml).stdout == as_json


def test_writes_utf8_in_any_locale(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "latin-1")
    command = [sys.executable, "-m", "jobs", "convert", "-"]
    written = subprocess.check_output(command, input="@daily /opt/größe", encoding="utf-8")
    assert "script: /opt/größe" in written


def test_a_bad_file_gives_its_errors_and_no_jobs():
    result = run_jobclock("convert", "-", stdin="@daily /fine\n61 * * * * /a\n* 25 * * * /b\n")
    assert (result.returncode, result.stdout) == (2, "")
    assert [line[:15] for line in result.stderr.splitlines()] == [
        "error: stdin:2:",
        "error: stdin:3:",
    ]


def test_the_published_schema_is_up_to_date():
    published = CASES.parent.parent / "docs/job-file.schema.json"
    assert json.loads(run_jobclock("schema").stdout) == json.loads(published.read_text("utf-8")), (
        "Run: jobclock schema > docs/job-file.schema.json"
    )


def test_the_options_load_without_pydantic():
    code = "import sys, jobs.cli.convert; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
