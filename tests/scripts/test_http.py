"""An `http` job checks the response against its `expect_response`."""

import json
from itertools import repeat

import jsonschema_rs
import pytest

from jobs.errors import InvalidInputError, JobclockError
from jobs.formats.files import read_job_text
from jobs.formats.job_file import ReadOptions
from jobs.formats.schema import job_file_schema
from jobs.model.definition import JobDefinition
from jobs.model.validation import validated
from jobs.scripts.http import program
from jobs.scripts.worker.http_request import send
from tests.support.marks import on_sqlite
from tests.support.recording_server import recording_server
from tests.support.world import ADMIN

REPORT = b'{"ok": false, "n": 1.0, "error": null, "all": [{"up": true}, {"up": 1}], "a-b": "0"}'


@pytest.fixture
def server():
    with recording_server() as server:
        yield server


def definition(url, expected, script_type="http"):
    fields = {"script_type": script_type, "script": url, "expect_response": expected}
    return validated(JobDefinition, {"name": "job", **fields})


def reason(server, **expected):
    try:
        return send(*program(definition(server.url, expected)).call.args)
    except JobclockError as error:
        return str(error)


@pytest.mark.parametrize(
    ("status", "expected", "said"),
    [
        (404, {"status": 404}, None),
        (302, {"status": [200, 302]}, None),
        (200, {"status": [201, 202]}, "status 200, but the job expects 201 / 202."),
        (500, {"contains": "ok"}, "The server answered with status 500."),
        (200, {"contains": ["ok", "null"]}, None),
        (200, {"contains": ["ok", "OK"]}, 'does not contain “OK”. It is “{"ok": false'),
        (200, {"json": {"n": 1, "$.error": None, "all[0]": {"up": True}, "['a-b']": "0"}}, None),
        (200, {"json": {"ok": 0}}, "has false at ok, but the job expects 0."),
        (200, {"json": {"['a-b']": 0}}, "has \"0\" at ['a-b'], but the job expects 0."),
        (200, {"json": {"all[*].up": True}}, "has 1 at all[*].up, but the job expects true."),
        (200, {"json": {"all": [{"up": True}, {"up": True}]}}, '{"up": 1}] at all'),
        (200, {"json": {"all": [{"up": True}]}}, '{"up": 1}] at all'),
        (200, {"json": {"n.deeper": None}}, "nothing at n.deeper, but the job expects null."),
    ],
)
def test_a_miss_says_what_was_expected_and_what_came(server, status, expected, said):
    server.status, server.body = status, REPORT
    found = reason(server, **expected)
    assert found is None if said is None else said in found


@pytest.mark.parametrize("body", [b"", b"<h1>Sign in\x00\x1b\xff", b"[" * 100_000], ids=range(3))
def test_a_body_that_is_not_json_is_quoted_shortly_and_printably(server, body, capfdbinary):
    server.body = body
    found = reason(server, json={"ok": True})
    assert found.startswith("The job expects JSON")
    assert found.isprintable()
    assert len(found) < 300


def test_a_json_string_is_not_read_as_json_again(server):
    server.body = json.dumps('{"ok": true}').encode()
    assert "nothing at ok" in reason(server, json={"ok": True})


@pytest.mark.parametrize(("charset", "codec"), [("latin-1", "latin-1"), ("nonsense", "utf-8-sig")])
def test_the_body_is_read_in_its_charset(server, charset, codec, capfdbinary):
    server.content_type = f"application/json; charset={charset}"
    server.body = '{"größe": "groß"}'.encode(codec)
    assert reason(server, contains="groß", json={"größe": "groß"}) is None


@pytest.mark.parametrize(("status", "said"), [(200, "larger than 16 MiB"), (500, "status 500")])
def test_a_huge_body_is_not_read_to_its_end(server, status, said, capfdbinary):
    server.status, server.body = status, repeat(b"x" * 2**20, 100)
    assert said in reason(server, contains="x")
    assert len(capfdbinary.readouterr().out) < 18 * 2**20


@on_sqlite
def test_a_secret_is_masked_in_the_reason_even_where_the_text_is_cut(world, stepped_node, server):
    secret = "swordfish-" * 4
    server.body = f"{secret} {'.' * 140} {secret}".encode()
    world.admin.secrets.put(ADMIN, "KEY", {"value": secret})
    expected = {"contains": "done"}
    world.add(script_type="http", script=server.url, secrets=["KEY"], expect_response=expected)
    world.start()
    stepped_node().work_off()
    assert world.story() == ["failed:http_text_missing"]
    assert f"*** {'.' * 140} …" in world.runs()[0].reason.detail


@pytest.mark.parametrize(
    ("expected", "script_type", "code"),
    [
        ({"status": 20}, "http", "too_small"),
        ({"status": True}, "http", "not_an_integer"),
        ({"contains": ""}, "http", "empty"),
        ({"json": {"items.0": 1}}, "http", "bad_json_path"),
        ({"json": {"a": float("nan")}}, "http", "not_json"),
        ({"body": "ok"}, "http", "unknown_field"),
        ({"status": 200}, "shell", "field_of_another_type"),
    ],
)
def test_a_check_that_could_not_work_is_refused(expected, script_type, code):
    with pytest.raises(InvalidInputError) as refusal:
        definition("http://127.0.0.1/", expected, script_type)
    assert [problem.message.code for problem in refusal.value.problems] == [code]


def test_a_job_file_keeps_the_types_of_json_values_and_fits_the_schema():
    text = """
    jobs:
      - name: job
        script_type: http
        script: http://127.0.0.1/
        expect_response: {status: 200, contains: ok, json: {a: 0, b: "0", c: null, d: true}}
    """
    data = read_job_text(text, name="jobs.yaml", options=ReadOptions()).to_data()
    values = {"a": 0, "b": "0", "c": None, "d": True}
    stored = {"status": [200], "contains": ["ok"], "json": values}
    assert validated(JobDefinition, data["jobs"][0]).to_data()["expect_response"] == stored
    short = data["jobs"][0] | {"expect_response": {"status": 200, "contains": "ok"}}
    jsonschema_rs.validate(job_file_schema(), {"jobs": [short]})
