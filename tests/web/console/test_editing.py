import pytest

from jobs.model.queries import JobQuery
from tests.support.marks import on_sqlite
from tests.support.world import ADMIN

pytestmark = on_sqlite

AWKWARD = {
    "description": "\n two\r\nlines ",
    "tags": ["a, b", "c"],
    "cron": ["0 0 * * *"],
    "not_before": "2027-02-01T00:00:00+01:00",
    "script_type": "callable",
    "script": "a.b:c",
    "args": [1, "1", None, {"no": False}, 1.5e30],
    "kwargs": {"text": "</textarea>\r\n\tx\n"},
    "env": {"EMPTY": "", "NULL": "null", "OCTAL": "08", "LINES": "a\n\n"},
    "stdin": "",
    "workdir": "~",
    "success_codes": [0, 3],
    "retry": {"attempts": 3, "delay": "1m"},
    "alerts": {"to": [], "longer_than": "1h"},
    "keep_output": False,
    "enabled": False,
    "sort_order": -4,
}


def names(world):
    return [job.name for job in world.admin.jobs.page(ADMIN, JobQuery()).items]


def test_a_new_job_has_the_offered_defaults_and_unix_line_ends(world, admin):
    form = admin.open("/jobs/new")
    assert [form.fields[name] for name in ("target", "cron", "sort_order")] == [
        "all",
        "0 0 * * *",
        "0",
    ]
    admin.submit(form, {"name": "a/b", "script": "one\r\ntwo", "tags": "x, y,"})
    assert world.job("a/b").to_data() == {
        "name": "a/b",
        "tags": ["x", "y"],
        "cron": "0 0 * * *",
        "timezone": "UTC",
        "script": "one\ntwo",
    }
    assert admin.open("/jobs/a%2Fb").status == 200


@pytest.mark.parametrize(
    "fields",
    [AWKWARD, {"script": "\necho a\r\n", "every": "90s"}, {"at": "2028-01-01 09:30"}, {}],
)
def test_editing_and_duplicating_keep_all_that_was_not_touched(world, admin, fields):
    job = world.add(**fields)
    admin.submit(f"/jobs/{job.id}/edit", {"timeout": " 5 "})
    assert world.job().to_data() == job.to_data() | {"timeout": "5m"}
    as_yaml = admin.submit(f"/jobs/new?like={job.id}", {"name": "twin", "switch_to": "yaml"})
    admin.submit(admin.submit(as_yaml, {"switch_to": "inputs"}))
    assert world.job("twin").to_data() == world.job().to_data() | {"name": "twin"}


def test_what_is_emptied_goes_back_to_its_default(world, admin):
    world.add(cron="@daily", timeout="1h", env={"A": "1"}, retry={"attempts": 2})
    emptied = {
        "schedule": "",
        "timeout": "",
        "env.0.name": "",
        "env.0.text": "",
        "retry.attempts": "",
    }
    admin.submit("/jobs/job/edit", emptied)
    assert world.job().to_data() == {"name": "job", "timezone": "UTC", "script": "true"}


@pytest.mark.parametrize(
    ("field", "text", "error"),
    [
        ("cron", "61 * * * *", "61"),
        ("cron", " ", "is required"),
        ("name", "taken", "is taken"),
        ("retry.attempts", "many", "whole number"),
        ("retry.delay", "soon", "not a duration"),
        ("alerts.mail_to", "ops", "not a mail address"),
    ],
)
def test_an_error_stands_beside_its_field_and_loses_nothing(world, admin, field, text, error):
    world.add("taken")
    form = admin.open("/jobs/new")
    typed = {"name": "new", "script": "\r\n<b>&amp;", "overlap": "queue", field: text}
    refused = admin.submit(form, typed)
    assert refused.fields == form.fields | typed | {"once": refused.fields["once"]}
    assert error in refused.problems(f"editing-{field}")
    assert names(world) == ["taken"]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("name: a\r\nscript: b\r\nworkdr: /tmp", "Did you mean “workdir”"),
        ("env:\r\n  A: 1\r\n  A: 2", "Line 3"),
        ("- env", "mapping"),
    ],
)
def test_an_error_in_the_yaml_view_keeps_the_text(admin, text, error):
    refused = admin.submit(admin.submit("/jobs/new", {"switch_to": "yaml"}), {"yaml": text})
    assert (error in refused.problems("editing-yaml"), refused.fields["yaml"]) == (True, text)


def test_variables_secrets_and_alerts_have_inputs_of_their_own(world, admin):
    world.add_channel()
    rows = {"env.0.name": "A", "env.0.text": "1", "env.7.name": " A ", "env.7.text": "a\r\nb"}
    alerts = {"whom": "chosen", "alerts.longer_than": "2", "alerts.longer_than.unit": "h"}
    refused = admin.submit("/jobs/new", {"name": "job", "script": "true", **rows, **alerts})
    assert "“A” is set twice" in refused.text
    assert "This field is required" in refused.text
    admin.submit(refused, {"env.1.name": "B", "alerts.to": "ops", "secrets": ["KEY"]})
    job = world.job().to_data()
    assert (job["env"], job["secrets"]) == ({"A": "1", "B": "a\nb"}, ["KEY"])
    assert job["alerts"] == {"to": ["ops"], "longer_than": "2h"}


def test_an_import_is_previewed_first_and_prunes_nothing(world, admin):
    world.add("old")
    crontab = "# backup\r\n30 2 * * * /bin/backup\r\n"
    preview = admin.submit("/import", {"text": crontab, "timezone": "Asia/Tokyo"})
    assert ("New: 1." in preview.text, names(world)) == (True, ["old"])
    admin.press(preview, "confirmed")
    imported = world.job("backup")
    assert (imported.cron, imported.timezone, imported.source) == ("30 2 * * *", "Asia/Tokyo", None)

    upload = {"file": ("j.yaml", "\ufeffjobs:\r\n- {name: old, script: é}\r\n".encode())}
    preview = admin.submit("/import", {"confirmed": "yes"}, files=upload)
    assert ("Changed: 1." in preview.text, world.job("old").script) == (True, "true")
    admin.press(preview, "confirmed")
    assert (world.job("old").script, names(world)) == ("é", ["backup", "old"])


def test_a_second_import_schedules_no_line_twice(world, admin):
    first, second = "1 * * * * /bin/poll -a\n", "2 * * * * /bin/poll -b\n"
    for typed in (
        {"text": first},
        {"text": first + second},
        {"text": first + second, "user": "ada"},
    ):
        admin.press(admin.submit("/import", typed), "confirmed")
    assert [world.job(name).user for name in names(world)] == ["ada", "ada"]


def test_a_new_line_whose_name_is_taken_is_previewed_under_a_free_one(world, admin):
    line = "@daily [ $(date +\\%d) = 01 ] && /bin/report\n"
    world.add("date", cron="@daily", script="[ $(date +%d) = 01 ] && /bin/report")
    assert "name: date-2" in admin.submit("/import", {"text": line + "@daily date -u"}).text


def test_a_bad_import_names_its_cause_and_keeps_the_text(admin):
    text = "jobs:\r\n- name: a\r\n  script: b\r\n  pool: none"
    refused = admin.submit("/import", {"text": text})
    assert ("Line 4" in refused.text, refused.fields["text"]) == (True, text)
    assert "not UTF-8" in admin.submit("/import", files={"file": ("j", "é".encode("utf-16"))}).text


def test_saving_the_form_ends_the_pause_of_an_unreadable_job(world, admin):
    job = world.add(cron="* * * * *")
    world.sql("UPDATE jobs SET rules = '{oops'")
    world.plan(minutes=1)
    assert world.job().pause
    admin.submit(f"/jobs/{job.id}/edit", {})
    assert (world.job().pause, world.job().unreadable) == (None, None)


def test_the_list_shows_a_job_whose_active_run_is_older_than_its_recent_ones(world, admin):
    world.add(overlap="allow")
    world.start()
    world.begin(*world.claim())
    for _ in range(25):
        world.start()
        world.finish(*world.claim())
    assert "Running" in admin.open("/jobs").text


def test_an_import_shows_each_warning_once(admin):
    text = "jobs: [{name: report, script: x, at: 2020-01-01, secrets: [ABSENT]}]"
    page = admin.submit("/import", {"text": text})
    assert [page.text.count(words) for words in ("no secret “ABSENT”", "no due time")] == [1, 1]


def test_a_bad_line_of_a_crontab_can_be_left_out(world, admin):
    refused = admin.submit("/import", {"text": "@daily /bin/one\r\n61 * * * * /bin/two"})
    assert "Line 2" in refused.text
    preview = admin.submit(refused, {"leave_out": "2"})
    assert preview.fields["text"].endswith("\n# 61 * * * * /bin/two")
    assert "New: 1." in admin.press(preview, "confirmed").text


def test_an_import_speaks_of_its_inputs_and_not_of_options(admin):
    refused = admin.submit("/import", {"text": "@daily deploy all"})
    assert ("[Format] crontab" in refused.text, "--format" in refused.text) == (True, False)
