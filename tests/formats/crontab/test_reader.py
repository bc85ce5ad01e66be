import json
import random

import pytest

from jobs.errors import InvalidInputError, Problem
from jobs.formats.files import read_job_files, read_job_text
from jobs.formats.format import Format
from jobs.formats.job_file import ReadOptions
from jobs.messages import verbatim
from tests.support.cases import CASES

EXPECTED = json.loads((CASES / "crontabs/expected.json").read_text())
HOST = {"timezone": "Africa/Lagos", "host": "web1", "service_is_root": False}


def read(text, format=Format.CRONTAB, name="crontab", **options):
    return read_job_text(text, name=name, options=ReadOptions(format=format, **HOST | options))


def jobs_of(text, **options):
    return read(text, **options).job_set.jobs


def places(problems):
    return [(problem.line, problem.message.code) for problem in problems]


@pytest.mark.parametrize("name", EXPECTED)
def test_reads_each_case_as_cron_does(name):
    case = EXPECTED[name]
    options = ReadOptions(format=Format(case["format"]), **HOST)
    [file] = read_job_files([str(CASES / "crontabs" / name)], options)
    assert [
        {
            "command": job.script,
            **job.model_dump(include={"cron", "stdin", "user", "timezone", "env"}),
        }
        for job in file.job_set.jobs
    ] == [job | {"timezone": job["timezone"] or "Africa/Lagos"} for job in case["jobs"]]


def test_mailto_becomes_an_alert_on_output_for_the_lines_below_it():
    mailed, silent = jobs_of(
        'MAILTO=a@example.com, root,b@example.com\n@daily a\nMAILTO=""\n@daily b'
    )
    assert mailed.to_data()["alerts"] == {
        "mail_to": ["a@example.com", "b@example.com"],
        "on_output": True,
    }
    assert silent.alerts is None


def test_a_job_behaves_as_it_did_under_cron():
    assert read("@daily /opt/backup.sh\n", user="ada").to_data() == {
        "jobs": [
            {
                "name": "ada-backup",
                "cron": "@daily",
                "timezone": "Africa/Lagos",
                "script": "/opt/backup.sh",
                "workdir": "~",
                "user": "ada",
                "overlap": "allow",
                "catch_up": "none",
                "target": "web1",
                "keep_children": True,
            }
        ]
    }


def test_home_moves_the_jobs_below_it():
    jobs = jobs_of("@daily /a\nHOME=/srv\n@daily /b\n")
    assert [job.workdir for job in jobs] == ["~", "/srv"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffA=1\r\n0 5 * * mon /opt/größe --all\r\n",
        "A=1\r0 5 * * mon /opt/größe --all",
        "\n\n  'A' = \"1\"  \n\n\t0\t5  *\t* mon \t/opt/größe --all \t\n\n",
        "A=1\n0\xa05\u3000* * mon\xa0/opt/größe --all\n",
        "A=1\n-0 5 * * mon -n /opt/größe --all\n",
    ],
)
def test_the_way_a_file_was_saved_changes_nothing(text):
    assert read(text).to_data() == read("A=1\n0 5 * * mon /opt/größe --all\n").to_data()


@pytest.mark.parametrize(
    ("comments", "description"),
    [
        ("# One\n# Two\n", "One\nTwo"),
        ("# Far away\n\n", None),
        ("# About the file\n#\n# About the job\n", "About the job"),
        ("#########\n## Boxed ##\n#########\n", "Boxed"),
        ("# Edit this file.\n# m h  dom mon dow   command\n", None),
        ("# Retired\n# 0 4 * * 0 /old.sh\n", None),
        ("# About the variable\nA=1\n", None),
        ("# 5 times a day is enough\n", "5 times a day is enough"),
    ],
)
def test_comments_right_above_a_line_describe_it(comments, description):
    assert jobs_of(comments + "@daily /run.sh")[0].description == description


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("/usr/local/bin/backup.sh >> /var/log/backup.log 2>&1", "backup"),
        ("cd /srv/app && .venv/bin/python3 manage.py clearsessions", "manage-clearsessions"),
        ("test -x /usr/sbin/anacron || { cd / && run-parts /etc/cron.daily; }", "cron.daily"),
        ("flock -n /tmp/sync.lock nice -n 10 MODE=x /opt/sync --all", "sync"),
        ("php /srv/artisan schedule:run", "artisan-schedule-run"),
        ("/opt/バックアップ.sh", "バックアップ"),
        ("/opt/रिपोर्ट", "रिपोर्ट"),
        ("if [ -x /opt/scrub ] && [ $(date +\\%d) -le 7 ]; then /opt/scrub -a; fi", "scrub"),
        ('test -x /opt/audit && { [ -r "$CONF" ] && . "$CONF" ; nice /opt/audit ; }', "audit"),
        ('d=$({ cat /a || true; } | sed "s/(a)//"); d=${d:-/b}; find "$d" -delete', "find"),
        ("perl -e 'sleep int(rand(60))' && /opt/renew -q", "renew"),
        ("pgrep -f worker >/dev/null || /opt/worker", "worker"),
        ("if ! /opt/is-primary; then /opt/sync; fi", "sync"),
        ("[ `date +\\%u` = 1 ] && ${HOME}/bin/report", "report"),
        ("/usr/bin/flock -w 5 /run/a /usr/bin/sudo -u ada /opt/sync", "sync"),
        ("su - ada -c '/opt/sync -a'", "sync"),
        ("for d in /srv/*; do /opt/pack $d; done", "pack"),
        ("echo 'VACUUM' | psql", "psql"),
        ("echo hello", "echo-hello"),
        ("sleep 5", "sleep-5"),
        (":", "job"),
    ],
)
def test_a_job_is_named_after_its_program(command, name):
    assert jobs_of(f"@daily {command}")[0].name == name


def test_the_name_of_a_file_keeps_its_jobs_apart_from_others():
    jobs = jobs_of("@daily /opt/tidy\n@daily certbot renew", name="certbot.cron")
    assert [job.name for job in jobs] == ["certbot-tidy", "certbot-renew"]


def test_names_stay_when_lines_are_reordered():
    lines = [f"Q={q}\n{m} * * * * /opt/poll" for q in "ab" for m in (1, 1, 2)] + ["Q=\n@daily /x"]

    def named():
        return {job.name: (job.cron, job.env) for job in jobs_of("\n".join(lines))}

    before = named()
    assert len(before) == len(lines)
    for seed in range(5):
        random.Random(seed).shuffle(lines)
        assert named() == before


def test_every_error_is_listed_with_its_line():
    lines = {
        "61 * * * * /a": "cron_out_of_range",
        "export A=1": "crontab_bad_line",
        "0 5 * * *": "crontab_no_command",
        "0 5 * * /a --all": "cron_bad_field",
        "0 0 5 * * * /a": "crontab_sixth_field",
        "0 0 5 * * 1-5 /a": "crontab_sixth_field",
        "0 0 9 * * MON-FRI /a": "crontab_sixth_field",
        "0 30 9 * * mon,wed a": "crontab_sixth_field",
        "0 0 9 * * Sunday /a": "crontab_sixth_field",
        "0 0 9 ? * 6#3 /a": "crontab_sixth_field",
        "0 0 9 ? * 5L /a": "crontab_sixth_field",
        "0 9 * * * 2027-2030 /a": "crontab_sixth_field",
        "0 0 9 * * * 2027 /a": "cron_year",
        "0 9 * * * -x /a": "crontab_unknown_flag",
        "0 9 * * * -n": "crontab_no_command",
        "0~60 * * * * /a": "cron_out_of_range",
        "@sometimes /a": "cron_unknown_macro",
        'A="open': "unclosed_quote",
        "CRON_TZ=Mars/Olympus": "unknown_timezone",
        "０ 5 * * * /a": "cron_foreign_character",
    }
    with pytest.raises(InvalidInputError) as raised:
        read("\n".join(lines))
    assert places(raised.value.problems) == list(enumerate(lines.values(), start=1))
    assert {problem.file for problem in raised.value.problems} == {"crontab"}


@pytest.mark.parametrize(
    ("line", "cron", "script"),
    [
        ("~ * * * * /a", "H * * * *", "/a"),
        ("0~30 ~5 * * mon~fri /a", "H(0-30) H(0-5) * * H(mon-fri)", "/a"),
        ("~/10,45~ * * * * -ns -q /a ~", "H/10,H(45-59) * * * *", "/a ~"),
        ("*/5 0 9 * * MON-FRI * date +%F", "*/5 0 9 * * MON-FRI *", "date +%F"),
        ("0 9 * * * 7z a b", "0 9 * * *", "7z a b"),
        ("0 9 * * * ~/a", "0 9 * * *", "~/a"),
        ("0 9 * * * sat --all", "0 9 * * *", "sat --all"),
        ("0 9 * * * monit reload", "0 9 * * *", "monit reload"),
    ],
)
def test_reads_the_lines_of_other_crons(line, cron, script):
    [job] = jobs_of(line)
    assert (job.cron, job.script) == (cron, script)


def test_flags_decide_overlap_and_mail():
    alone, quiet = jobs_of("MAILTO=a@example.com\n@daily -s /a\n@daily -n /b")
    assert (alone.overlap, alone.alerts.on_output) == ("skip", True)
    assert (quiet.overlap, quiet.to_data()["alerts"]) == ("allow", {"mail_to": ["a@example.com"]})


def test_the_user_of_a_system_crontab_is_no_weekday_and_no_command():
    file = read("0 9 * * * mon /a\n@daily php /b", Format.SYSTEM_CRONTAB)
    assert [job.user for job in file.job_set.jobs] == ["mon", "php"]
    assert places(file.warnings) == [(2, "crontab_user_is_program")]
    with pytest.raises(InvalidInputError) as raised:
        read("@daily ada /a\n@daily cd /srv && ./b", format=None, name="/app/cron.d/app")
    assert places(raised.value.problems) == [(2, "crontab_bad_user")]


def test_a_system_crontab_needs_a_user_and_a_command():
    with pytest.raises(InvalidInputError) as raised:
        read("@daily /opt/a --all\n@daily root\n", Format.SYSTEM_CRONTAB)
    assert places(raised.value.problems) == [(1, "crontab_bad_user"), (2, "crontab_no_command")]


def test_warns_of_what_does_not_carry_over_or_was_not_meant():
    lines = {
        "MAILTO=ops@example.com": "crontab_mailto",
        "MAILTO=root": "crontab_mailto_local",
        'MAILTO=""': None,
        "PATH=$HOME/bin:/usr/bin": "crontab_not_expanded",
        "PATH=/usr/bin:~/bin": "crontab_not_expanded",
        "DAY=`date`": "crontab_not_expanded",
        "PRICE=5$": None,
        "SIZE=3 # at most": "crontab_value_to_line_end",
        "TZ=UTC 0 9 * * * /a": "crontab_value_to_line_end",
        "? 3 * * * /a": "crontab_question_mark",
        "0 3 ? * * /a": None,
        "RANDOM_DELAY=30": "crontab_random_delay",
        '@daily date "+%H:%M"': "crontab_bare_percent",
        "@daily tar cf a-$(date +%F).tar /a": "crontab_bare_percent",
        "@daily curl https://example.com/a%20b": "crontab_bare_percent",
        "@daily mail ada%Hello": None,
        r"@daily date +\%F": None,
        r"@daily echo a\\b": "crontab_double_backslash",
        "*/90 * * * * /a": "cron_long_step_use_every",
    }
    expected = [(line, code) for line, code in enumerate(lines.values(), start=1) if code]
    assert places(read("\n".join(lines)).warnings) == expected


def test_warns_when_a_user_crontab_would_run_as_root():
    assert places(read("@daily /a", service_is_root=True).warnings) == [
        (None, "crontab_runs_as_root")
    ]
    assert read("@daily /a", service_is_root=True, user="ada").warnings == []
    assert read("@daily ada /a", Format.SYSTEM_CRONTAB, service_is_root=True).warnings == []


def test_a_crontab_in_the_spool_belongs_to_the_user_it_is_named_after():
    [job] = jobs_of("@daily report all", format=None, name="/var/spool/cron/crontabs/ada")
    assert (job.user, job.script) == ("ada", "report all")


def test_locates_a_later_problem():
    problem = read("@daily /a\n\n@daily /b").locate(Problem(verbatim("No."), "jobs.1.user"))
    assert str(problem) == "crontab:3: jobs.1.user: No."


def test_variables_cannot_multiply_a_file_past_the_limit():
    with pytest.raises(InvalidInputError) as raised:
        read(f"A={'x' * 60_000}\n" + "@daily /a\n" * 2000)
    assert places(raised.value.problems) == [(None, "file_expands_too_far")]
