"""Timers and their services as jobs."""

import subprocess
from textwrap import dedent

import pytest

from jobs.errors import InvalidInputError
from jobs.formats.files import read_job_files, read_job_text
from jobs.formats.job_file import ReadOptions

OPTIONS = ReadOptions(timezone="UTC", host="web1")


def read(timer="OnCalendar=daily", service="ExecStart=/bin/true"):
    text = f"[Timer]\n{dedent(timer)}\n[Service]\n{dedent(service)}"
    file = read_job_text(text, name="backup.timer", options=OPTIONS)
    return file.to_data()["jobs"][0], [each.message.code for each in file.warnings]


def write(folder, **files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def test_a_folder_with_a_template_a_drop_in_and_a_masked_timer(tmp_path):
    files = {
        "dump@.timer": "[Timer]\nOnCalendar=Mon..Fri 02:30\nPersistent=yes\n"
        "RandomizedDelaySec=1h 30min",
        "dump@.service": "[Unit]\nDescription=Dump %I\n[Service]\nType=oneshot\nUser=postgres\n"
        "ExecStart=/bin/false\nTimeoutStartSec=2h\nProtectSystem=strict\nLimitNOFILE=9\nMemoryMax=2G",
        "dump@.service.d/local.conf": "[Service]\nExecStart=\n"
        "ExecStart=/usr/bin/pg_dump \\\n# why\n  %i",
    }
    write(tmp_path, **files)
    (tmp_path / "dump@shop.timer").symlink_to("dump@.timer")
    (tmp_path / "masked.timer").symlink_to("/dev/null")
    (file,) = read_job_files([str(tmp_path)], OPTIONS)
    (job,) = file.to_data()["jobs"]
    del job["env"]["PATH"]
    assert job == {
        "name": "dump@shop",
        "description": "Dump shop",
        "script": "/usr/bin/pg_dump shop",
        "cron": "30 2 * * mon-fri",
        "timezone": "UTC",
        "jitter": "1h30m",
        "timeout": "2h",
        "catch_up": "latest",
        "catch_up_window": "3660d",
        "memory_limit": "2GiB",
        "user": "postgres",
        "workdir": "/",
        "target": "web1",
        "env": {},
    }
    of_service = [str(each) for each in file.warnings if each.file.endswith("dump@.service")]
    assert [each.split(".service")[1] for each in of_service] == [
        ":8: The job will have more rights than the service had. Nothing confines it as these "
        "did: ProtectSystem",
        ":9: These are not carried over: LimitNOFILE",
    ]


@pytest.mark.parametrize(
    ("timer", "fields", "warnings"),
    [
        (
            "OnCalendar=06:00 Asia/Tokyo",
            {"cron": "0 6 * * *", "timezone": "Asia/Tokyo", "catch_up": "none"},
            [],
        ),
        ("OnCalendar=Fri *-*-13", {"cron": "0 0 13 * fri", "cron_days": "both"}, []),
        ("OnCalendar=*-02~03", {"cron": "OnCalendar=*-02~03"}, []),
        (
            "OnBootSec=1\nOnCalendar=\nOnCalendar=1:00\nOnCalendar=2:30",
            {"cron": ["0 1 * * *", "30 2 * * *"]},
            [],
        ),
        ("OnBootSec=15min", {"cron": "@reboot", "script": "set -ef\nsleep 900\n/bin/true\n"}, []),
        ("OnBootSec=15min\nOnUnitActiveSec=1w", {"every": "7d"}, ["timer_time_lost"]),
        ("OnUnitInactiveSec=90", {"every": "1m30s"}, ["timer_interval_from_start"]),
        ("OnCalendar=daily\nOnBootSec=5", {"cron": ["0 0 * * *", "@reboot"]}, ["timer_delay_lost"]),
        ("OnCalendar=daily\nWakeSystem=yes", {}, ["unit_settings_lost"]),
    ],
)
def test_a_timers_times(timer, fields, warnings):
    job, codes = read(timer)
    assert (job | fields, codes) == (job, warnings)


def test_a_dynamic_user_does_not_become_root():
    assert read()[0]["user"] == "root"
    job, codes = read(service="ExecStart=/bin/true\nDynamicUser=yes\nConditionACPower=true")
    assert (job["user"], codes) == ("nobody", ["unit_confinement_lost", "unit_conditions_lost"])


def test_commands_get_the_arguments_that_systemd_would_give(tmp_path):
    write(tmp_path, vars="# a comment\nOPTIONS=-a * $(touch run)\nQUOTED = 'x y'\nno name=1")
    service = rf"""
        Environment="TWO=a b" ONE=1
        EnvironmentFile={tmp_path}/vars
        EnvironmentFile=-{tmp_path}/missing
        ExecStartPre=-/bin/false
        ExecStart=printf [%%s] $TWO ${{TWO}} "in $ONE" $$ 'it\'s' "" >out \; * ; printf \n
        ExecStart=printf [%%s] $OPTIONS ${{QUOTED}}
        ExecStart=/bin/false
        ExecStartPost=echo never
        ExecStopPost=echo !
    """
    job, _ = read(service=service)
    done = subprocess.run(
        ["sh", "-c", job["script"]], env=job["env"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.splitlines()) == (
        1,
        ["[a][b][a b][in $ONE][$][it's][][>out][;][*]", "[-a][*][$(touch][run)][x y]!"],
    )


@pytest.mark.parametrize(
    ("timer", "service", "place", "code"),
    [
        ("\nOnCalendar=25:00", "ExecStart=x", "a.timer:3", "bad_on_calendar"),
        ("OnBootSec=soon", "ExecStart=x", "a.timer:2", "bad_duration"),
        ("OnUnitActiveSec=1ms", "ExecStart=x", "a.timer:2", "interval_too_short"),
        ("Unit=b.service", "ExecStart=x", "a.timer:None", "service_not_found"),
        ("OnBootSec=1", "\nExecStart=sh -c 'x", "a.service:3", "unclosed_quote"),
        ("OnBootSec=1", "ExecStart=date +%Y", "a.service:2", "unit_specifier"),
        ("OnBootSec=1", "ExecStart", "a.service:2", "bad_unit_line"),
        ("OnBootSec=1", "User=x", "a.timer:None", "service_without_command"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(tmp_path, timer, service, place, code):
    write(tmp_path, **{"a.timer": f"[Timer]\n{timer}", "a.service": f"[Service]\n{service}"})
    with pytest.raises(InvalidInputError) as refusal:
        read_job_files([str(tmp_path / "a.timer")], OPTIONS)
    assert [(f"{each.file}:{each.line}", each.message.code) for each in refusal.value.problems] == [
        (f"{tmp_path}/{place}", code)
    ]


def test_a_pasted_timer_reads_no_file(tmp_path):
    write(tmp_path, **{"a.service": "[Service]\nExecStart=x"})
    with pytest.raises(InvalidInputError, match="is missing"):
        read_job_text("[Timer]\nOnBootSec=1", name=str(tmp_path / "a.timer"), options=OPTIONS)


def test_a_pasted_timer_must_say_its_name():
    text = "[Timer]\nOnBootSec=1\n[Service]\nExecStart=x"
    with pytest.raises(InvalidInputError, match="timer's name"):
        read_job_text(text, name="pasted", options=OPTIONS)
    named = read_job_text(f"# patch.timer\n{text}", name="pasted", options=OPTIONS)
    assert named.job_set.jobs[0].name == "patch"
