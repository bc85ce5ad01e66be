import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.formats.crontab.reader import AS_UNDER_CRON
from jobs.formats.crontab.writer import write_crontab
from jobs.formats.files import read_job_text
from jobs.formats.format import Format
from jobs.formats.job_file import ReadOptions
from jobs.model.definition import JobDefinition
from jobs.model.validation import validated
from tests.support.cases import CASES


def job(**fields):
    return validated(
        JobDefinition, {"name": "a", "cron": "0 5 * * *", "script": "run", **AS_UNDER_CRON} | fields
    )


def write(*jobs, **options):
    return write_crontab(jobs, timezone="UTC", **options)


def read(text, format=Format.CRONTAB):
    options = ReadOptions(format=format, timezone="UTC")
    return read_job_text(text, name="crontab", options=options).job_set.jobs


def run_as_cron_would(entry, folder=None):
    return subprocess.run(
        [entry.env.get("SHELL", "/bin/sh"), "-c", entry.script],
        input=(entry.stdin or "").encode(),
        env={"PATH": os.defpath, "HOME": str(folder)} | entry.env,
        cwd=folder,
        capture_output=True,
        check=True,
    ).stdout.decode()


def test_writes_for_people():
    shared = {"PATH": "/opt/bin:/bin"}
    text, problems = write(
        job(name="stamp", description="Two\nlines", script="date +%F\n", env=shared, user="ada"),
        job(
            cron=["@reboot", "0 22-1 * * SAT"], env=shared | {"A": "b c"}, workdir="/x", user="bob"
        ),
        system=True,
    )
    assert problems == []
    assert text == (
        'PATH="/opt/bin:/bin"\n'
        "\n"
        "# stamp\n"
        "# Two\n"
        "# lines\n"
        "0 5 * * * ada date +\\%F\n"
        "\n"
        "# a\n"
        "@reboot bob cd /x && env -- 'A=b c' /bin/sh -c run\n"
        "0 22,23,0,1 * * 6 bob cd /x && env -- 'A=b c' /bin/sh -c run\n"
    )


@pytest.mark.parametrize("name", ["user-basic", "env-quoting", "crlf"])
def test_a_converted_crontab_finds_its_way_back(name):
    jobs = read((CASES / f"crontabs/{name}.crontab").read_text())
    text, problems = write(*jobs)
    assert problems == []
    assert [(each.cron, each.script, each.env) for each in read(text)] == [
        (each.cron, each.script, each.env) for each in jobs
    ]


awkward = st.lists(
    st.sampled_from([*"%\\\n\r\t '\"#=-1é", "\\%", "\\\\", "$HOME", "\u2028", "\xa0", "\x1b"]),
    max_size=6,
).map("".join)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(awkward, awkward, awkward, awkward, st.booleans())
def test_a_line_does_what_its_job_did_and_touches_no_other(word, value, stdin, comment, alone):
    quoted = "'" + word.replace("'", "'\\''") + "'"
    script = f'cat; printf "|%s|%s" "$A" {quoted}'
    first = job(script=script, env={"A": value}, stdin=stdin, description=comment)
    others = [] if alone else [job(name="b", script='echo "${A-unset}"')]

    entries = read(write(first, *others)[0])

    assert list(map(run_as_cron_would, entries)) == [
        f"{stdin}|{value}|{word}",
        *["unset\n"] * len(others),
    ]


def test_a_script_of_several_lines_runs_in_its_folder(tmp_path):
    (tmp_path / "50% off").mkdir()
    script = 'cat <<END\n$(basename "$PWD")\nEND\n'
    [entry] = read(write(job(script=script, workdir="~/50% off"))[0])
    assert run_as_cron_would(entry, tmp_path) == "50% off\n"


def test_each_job_keeps_its_zone():
    text, problems = write(job(timezone="Asia/Tokyo", script="east"), job(name="b", script="home"))
    assert {entry.script: entry.timezone for entry in read(text)} == {
        "east": "Asia/Tokyo",
        "home": "UTC",
    }
    assert [(each.field, each.message.code) for each in problems] == [
        ("a", "crontab_needs_cron_tz")
    ]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"script_type": "python"}, "its script_type"),
        ({"cron": "30 0 5 * * *"}, "its cron"),
        ({"cron": "0 0 L * *"}, "its cron"),
        ({"cron": "0 0 * * 1#2"}, "its cron"),
        ({"cron": "@start"}, "its cron"),
        ({"cron": "0 0 13 * 5", "cron_days": "both"}, "its cron_days"),
        ({"cron": None, "every": "90m"}, "its every"),
        ({"cron": None, "at": "2030-01-01"}, "its at"),
        ({"cron": None}, "no schedule"),
        ({"script": "x" * 1000}, "998 bytes"),
        ({"enabled": False}, "paused"),
    ],
)
def test_a_job_that_cron_must_not_run_is_named_and_gets_no_line(fields, words):
    text, [problem] = write(job(**fields))
    assert read(text) == []
    assert problem.field == "a"
    assert words in str(problem.message)


@pytest.mark.parametrize(
    ("every", "cron"), [("5m", "*/5 * * * *"), ("6h", "0 */6 * * *"), ("1d", "0 0 * * *")]
)
def test_an_interval_that_divides_the_clock_becomes_a_step(every, cron):
    text, [problem] = write(job(cron=None, every=every))
    assert (read(text)[0].cron, problem.message.code) == (cron, "crontab_interval_moved")


def test_names_the_fields_that_cron_will_not_follow():
    _, [problem] = write(
        job(timeout="1h", retry={"attempts": 3}, overlap="skip", secrets=["KEY"], user="ada")
    )
    assert problem.message.params == {"fields": "secrets, user, timeout, retry, overlap"}


def test_mail_alerts_are_lost_unless_a_mailto_heads_the_file():
    mailing = {
        "env": {"MAILTO": "ada@example.com"},
        "alerts": {"mail_to": ["ada@example.com"], "on_output": True},
    }
    assert write(job(**mailing))[1] == []
    [loss] = write(job(**mailing), job(name="other"))[1]
    assert "alerts" in str(loss)


@pytest.mark.parametrize(("ours", "crons"), [("UTC", "Etc/UTC"), ("Etc/UTC", "UTC")])
def test_utc_by_either_name_needs_no_cron_tz(ours, crons):
    job = JobDefinition(name="a", cron="0 1 * * *", script="true", timezone=ours, **AS_UNDER_CRON)
    assert write_crontab([job], timezone=crons) == ("# a\n0 1 * * * true\n", [])
