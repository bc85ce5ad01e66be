import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.errors import InvalidInputError
from jobs.formats.files import read_job_text
from jobs.formats.format import Format
from jobs.formats.job_file import ReadOptions, apply_request
from tests.formats.test_fuzz import check, damaged, expressions, fuzz
from tests.support.marks import on_sqlite
from tests.support.recording_server import recording_server
from tests.support.world import ADMIN

REPORT = {
    "name": "週報",
    "target": "Web1,web2",
    "cronExpression": "0 9 1-7 * mon",
    "scriptType": "",
    "scriptData": "println 'report'",
    "jobLogging": True,
    "crawler": False,
    "available": True,
    "sortOrder": 7,
    "createdBy": "ada",
    "createdTime": 1700000000123,
    "updatedBy": "grace",
    "updatedTime": 1710000000000,
}
CRAWL = REPORT | {
    "name": "Crawl",
    "cronExpression": "0 3 * * *",
    "scriptData": 'container.getComponent("crawlJob").execute()',
    "crawler": True,
}
TOKEN = {"name": "deploy", "token": "hunter2"}
LOG = {"jobName": "Crawl", "scriptType": "groovy", "scriptData": "hunter2", "target": "all"}


def backup(action=(("_index", "fess_config"),), indent=None, **records):
    return "".join(
        json.dumps(value, ensure_ascii=False, indent=indent) + "\n"
        for id_, record in records.items()
        for value in ({"index": {**dict(action), "_id": id_}}, record)
    )


MIXED = backup(token=TOKEN, report=REPORT, log=LOG, crawl=CRAWL)


def read(text, name="stdin", timezone="Asia/Tokyo", **options):
    return read_job_text(text, name=name, options=ReadOptions(timezone=timezone, **options))


def jobs_in(text, **options):
    return read(text, **options).to_data()["jobs"]


def said(problems):
    return [(problem.line, problem.message.code) for problem in problems]


def test_a_job_carries_over_and_other_records_are_only_counted():
    file = read(MIXED)
    report, crawl = file.to_data()["jobs"]
    assert report == {
        "id": "report",
        "name": "週報",
        "sort_order": 7,
        "cron": "0 9 1-7 * 1",
        "cron_days": "both",
        "timezone": "Asia/Tokyo",
        "annotations": {"fess.cron_expression": "0 9 1-7 * mon"},
        "enabled": True,
        "script_type": "groovy",
        "script": "println 'report'",
        "target": "Web1,web2",
        "run_on": "each",
        "catch_up": "none",
        "keep_output": True,
        "created_by": "ada",
        "created_at": "2023-11-14T22:13:20.123000+00:00",
        "updated_by": "grace",
        "updated_at": "2024-03-09T16:00:00+00:00",
    }
    assert (crawl["enabled"], crawl["pool"]) == (False, "crawler")
    assert "calls into Fess" in crawl["pause_reason"]
    assert said(file.warnings) == [(None, "fess_records_skipped"), (8, "fess_script_needs_fess")]
    assert "Skipped 2 records" in str(file.warnings[0])
    assert "hunter2" not in repr((file.to_data(), file.warnings))


@pytest.mark.parametrize(
    "text",
    [
        backup({"_index": "fess_config.scheduled_job"}, report=REPORT),
        backup({"_index": ".fess_config", "_type": "scheduled_job"}, report=REPORT),
        backup(report=REPORT, indent=2),
        backup(report=REPORT | {"available": "true", "crawler": "", "sortOrder": "7"}),
        backup(report=REPORT | {"scriptType": "Groovy", "crawler": None}),
        "\ufeff\r\n " + backup(report=REPORT).replace("\n", " \r\n\r\n").rstrip(),
    ],
)
@pytest.mark.parametrize("name", ["stdin", "backup.json", "FESS_CONFIG.BULK"])
def test_every_shape_reads_alike(text, name):
    assert jobs_in(text, name=name) == jobs_in(backup(report=REPORT))


def test_a_job_file_that_sends_a_bulk_request_is_no_backup():
    text = 'jobs:\n- name: a\n  script: |\n    cat <<END\n    {"index": {"_id": "1"}}\n    END\n'
    assert [job["name"] for job in jobs_in(text)] == ["a"]


def test_without_a_zone_the_service_supplies_it():
    file = read(backup(report=REPORT), timezone=None)
    assert file.job_set.jobs[0].timezone is None
    assert said(file.warnings) == [(None, "fess_has_no_zone")]


def test_the_oldest_job_keeps_a_repeated_name_in_any_order():
    records = {
        "new": REPORT | {"name": "a", "createdTime": 2},
        "old": REPORT | {"name": "a", "createdTime": 1},
        "other": REPORT | {"name": "a (2)"},
        "long1": REPORT | {"name": "x" * 100},
        "long2": REPORT | {"name": "x" * 100},
    }
    for ordered in (records, dict(reversed(records.items()))):
        file = read(backup(**ordered))
        names = {job.id: job.name for job in file.job_set.jobs}
        assert (names["old"], names["other"], names["new"]) == ("a", "a (2)", "a (3)")
        assert names["long2"].endswith("x (2)")
        assert [code for _, code in said(file.warnings)] == ["fess_value_changed"] * 2


@pytest.mark.parametrize(
    ("script_type", "script", "enabled"),
    [
        ("groovy", "new org.codelibs.fess.job.PingJob().execute()", False),
        ("javascript", "return container\n  .getComponent('pingJob').execute();", False),
        ("groovy", "'docker container prune'.execute()", True),
        ("shell", "cat container.log", True),
    ],
)
def test_only_scripts_that_call_into_fess_are_paused(script_type, script, enabled):
    [job] = jobs_in(backup(a=REPORT | {"scriptType": script_type, "scriptData": script}))
    assert job["enabled"] is enabled


def test_with_a_url_they_start_in_fess_under_the_id_that_they_have_there():
    text = backup(report=REPORT, **{"-Xy_9": CRAWL})
    report, crawl = jobs_in(text, fess_url="https://fess.test/search/")
    assert report["script_type"] == "groovy"
    assert crawl["script"].splitlines() == [
        "PUT https://fess.test/search/api/admin/scheduler/-Xy_9/start",
        "Authorization: Bearer ${FESS_TOKEN}",
    ]
    assert (crawl["id"], crawl["enabled"], crawl["secrets"]) == ("_-Xy_9", True, ["FESS_TOKEN"])
    assert (crawl["script_type"], crawl["target"], crawl["run_on"]) == ("http", "all", "one")


@pytest.mark.parametrize("url", ["", "fess.test", "http://a:b@fess.test", "http://a/\nX: y"])
def test_a_bad_url_is_refused(url):
    with pytest.raises(InvalidInputError, match="--fess-url"):
        read(MIXED, fess_url=url)


def without_line(number):
    lines = MIXED.splitlines(keepends=True)
    return "".join(lines[: number - 1] + lines[number:])


@pytest.mark.parametrize(
    ("text", "problems"),
    [
        (MIXED[:-20], [(8, "fess_line_damaged")]),
        (MIXED[20:], [(1, "fess_line_damaged")]),
        (MIXED.replace('"hunter2"}', '"hunter2"'), [(2, "fess_line_damaged")]),
        (MIXED + "[" * 100_000, [(9, "fess_line_damaged")]),
        (without_line(1), [(1, "fess_line_unpaired")]),
        (without_line(4), [(3, "fess_line_unpaired")]),
        (without_line(8), [(7, "fess_line_unpaired")]),
        (MIXED.replace('"_id": "crawl"', '"_id": "report"'), [(8, "already_defined")]),
        (
            backup(a=REPORT | {"name": None}, b=REPORT | {"cronExpression": "61 * * * *"}),
            [(2, "required"), (4, "cron_out_of_range")],
        ),
    ],
    ids=range(9),
)
def test_damage_is_named_by_its_line_and_never_quoted(text, problems):
    with pytest.raises(InvalidInputError) as refusal:
        read(text)
    assert said(refusal.value.problems) == problems
    assert "hunter2" not in str(refusal.value)


def test_importing_twice_changes_nothing(world):
    request = apply_request([read(MIXED)])
    world.admin.apply(ADMIN, request)
    world.advance(hours=1)
    again = world.admin.apply(ADMIN, request)
    assert (again.changes, again.pools, again.unchanged) == ([], [], 2)
    crawl = world.job("crawl")
    assert (crawl.version, crawl.created_by, crawl.updated_at.year) == (1, "ada", 2024)
    assert "calls into Fess" in crawl.pause.reason.detail


@on_sqlite
def test_a_second_import_makes_an_earlier_job_notice_an_expired_token(world, stepped_node):
    def run_with(status):
        fess.body = json.dumps({"response": {"version": "15.0", "status": status}}).encode()
        world.start("crawl")
        node.work_off()

    node = stepped_node()
    world.admin.secrets.put(ADMIN, "FESS_TOKEN", {"value": "expired"})
    with recording_server() as fess:
        request = apply_request([read(backup(crawl=CRAWL), fess_url=fess.url)])
        earlier = copy.deepcopy(request)
        del earlier["jobs"][0]["expect_response"]
        world.admin.apply(ADMIN, earlier)
        run_with(3)
        world.admin.apply(ADMIN, request)
        run_with(3)
        run_with(0)
    assert world.story("crawl") == ["succeeded", "failed:http_other_value", "succeeded"]


def test_an_import_keeps_the_limit_that_an_operator_set(world):
    limit, crawlers = read("{jobs: [], pools: {crawler: 2}}"), read(MIXED)
    for files in ([limit, crawlers], [crawlers]):
        world.admin.apply(ADMIN, apply_request(files))
        assert [pool.limit for pool in world.admin.cluster.pools(ADMIN)] == [2]


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | expressions,
    lambda values: st.lists(values, max_size=2),
    max_leaves=2,
)
odd_backups = st.builds(
    lambda id_, fields: backup(crawl=CRAWL, **{f"x{id_}": CRAWL | fields}),
    st.text(max_size=3),
    st.dictionaries(st.sampled_from(list(REPORT)), json_values, max_size=2),
)


@fuzz
@given(damaged(st.just(MIXED)) | odd_backups, st.sampled_from([None, Format.FESS]))
def test_any_text_gives_jobs_or_our_own_error(text, format):
    check(text, format)
