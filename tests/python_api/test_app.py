"""Defining jobs and checking calls, which needs no service."""

import inspect
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from uuid import UUID

import pytest

import jobclock
from jobclock import App, InvalidCallError, InvalidJobError, UnavailableError, calls, fields
from jobs.model import limits
from jobs.model.alerts import Alerts
from jobs.model.definition import JobDefinition
from jobs.model.policies import Retry
from jobs.model.reports import ExpectedValue
from tests.support.processes import free_port

MAIL = """
    @app.job(params={"FROM": "shop"})
    def mail(to, *, cc=None):
        return to
"""


def test_the_typed_fields_and_the_limits_are_those_of_the_service():
    not_for_functions = {"script", "script_type", "steps", "queue", "expect_response", "grace"}
    wanted = JobDefinition.model_fields.keys() - not_for_functions | {"renamed_from"}
    assert fields.JobFields.__annotations__.keys() == wanted
    for model in (Retry, Alerts, ExpectedValue):
        assert getattr(fields, model.__name__).__annotations__.keys() == model.model_fields.keys()
    assert (
        limits.CALL_BYTES,
        limits.CALL_KEY_LENGTH,
        limits.NESTING,
        range(limits.FIRST_YEAR, limits.LAST_YEAR + 1),
    ) == (calls.MOST_BYTES, calls.LONGEST_KEY, calls.DEEPEST, calls.YEARS)


def test_an_application_with_its_own_jobs_module_imports_nothing_heavy(tmp_path):
    script = "import jobs, sys; print(*sys.modules)"
    (tmp_path / "jobs.py").write_text("from jobclock import *\napp = App('shop')")
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    heavy = {"asyncio", "babel", "httpx", "pydantic", "sqlalchemy", "apscheduler", "jobs.model"}
    heavy |= {"hashlib", "subprocess"}
    assert not heavy.intersection(loaded.split())


def test_functions_stay_what_they_were():
    app = App("shop")

    @app.job
    async def remind(order: int):
        """Remind the customer."""

    add = app.job(name="add")(lambda a, b: a + b)
    assert (add(1, 2), remind.name, remind.__doc__) == (3, "shop.remind", "Remind the customer.")
    assert inspect.iscoroutinefunction(remind)
    assert list(inspect.signature(remind).parameters) == ["order"]
    with pytest.raises(InvalidJobError, match=r"shop\.remind: .*top of a module"):
        app.definitions()


def test_a_definition_says_how_to_import_the_function(write_app, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    source = """
        from datetime import timedelta
        @app.job(every=timedelta(hours=1), reuse_process=True)
        def first(): ...
        @app.job(after=first, workdir="/srv")
        def second(n=1): ...
    """
    first, second = write_app(source, "shop").app.definitions()
    assert (first["script"], first["workdir"], first["every"]) == (
        "shop:first",
        str(tmp_path),
        3600,
    )
    assert (first["takes_arguments"], second["takes_arguments"]) == (False, True)
    assert (second["after"], second["env"]) == (["shop.first"], {"PYTHONPATH": str(tmp_path)})
    assert write_app(source, "shop").app.definitions()[0] == first
    (tmp_path / "helper.py").write_text("changed = True")
    assert write_app(source, "shop").app.definitions()[0]["env"] != first["env"]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("@app.job(timout=1)\ndef f(): ...", "timout: Did you mean “timeout”?"),
        ("@app.job(cron='@daily')\ndef f(to): ...", "missing a required argument: 'to'"),
        ("@app.job(args=[{1}])\ndef f(x): ...", "plain JSON"),
        ("@app.job\n@app.job\ndef f(): ...", "An earlier job has"),
        ("@app.job(name='x')\ndef f(): ...\n@app.job(name='x')\ndef g(): ...", "An earlier job"),
    ],
)
def test_a_wrong_definition_raises_where_it_is_written(write_app, source, words):
    with pytest.raises(InvalidJobError) as refusal:
        write_app(source)
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("given", "code"),
    [
        ({}, "arguments_do_not_fit"),
        ({"args": ["a", "b"]}, "arguments_do_not_fit"),
        ({"kwargs": {"to": "a", "bcc": "b"}}, "arguments_do_not_fit"),
        ({"to": "a"}, "argument_outside_kwargs"),
        ({"args": "a"}, "not_a_list"),
        ({"args": [date(2027, 1, 1)]}, "not_json"),
        ({"args": [{1: "would become a text"}]}, "not_json"),
        ({"args": [float("inf")]}, "not_json"),
        ({"args": ["\ud800"]}, "not_json"),
        ({"args": ["x" * 300_000]}, "too_many_bytes"),
        ({"args": ["a"], "params": {"PATH": "/"}}, "unknown_param"),
        ({"args": ["a"], "delay": "soon"}, "bad_duration"),
        ({"args": ["a"], "delay": timedelta(-1)}, "bad_duration"),
        ({"args": ["a"], "at": "2027-01-31 09:30"}, "time_without_zone"),
        ({"args": ["a"], "at": datetime.now(UTC), "delay": 0}, "two_ends"),
        ({"args": ["a"], "key": ""}, "bad_call_key"),
        ({"args": ["a"], "key": object()}, "bad_call_key"),
    ],
)
def test_a_wrong_call_raises_in_the_caller(write_app, given, code):
    with pytest.raises(InvalidCallError) as refusal:
        write_app(MAIL).mail.schedule(**given)
    assert refusal.value.code == code


def test_arguments_that_contain_themselves_are_refused(write_app):
    endless = []
    endless.append(endless)
    with pytest.raises(InvalidCallError, match="nested"):
        write_app(MAIL).mail.schedule(args=endless)


def test_with_no_service_a_call_raises_in_the_users_language(write_app, tmp_path, monkeypatch):
    mail = write_app(MAIL).mail
    monkeypatch.setenv("JOBCLOCK_HOME", str(tmp_path))
    monkeypatch.setenv("LANGUAGE", "de")
    with pytest.raises(UnavailableError, match="Datenordner"):
        mail.schedule(args=["a"], key=UUID(int=7))
    (tmp_path / "url").write_text(f"http://127.0.0.1:{free_port()}")
    (tmp_path / "admin-token").write_text("left behind")
    with pytest.raises(ConnectionError) as refusal:
        mail.cancel(7)
    assert refusal.value.code == "service_unreachable"


def test_the_admin_token_goes_to_no_other_address(tmp_path, monkeypatch):
    monkeypatch.setenv("JOBCLOCK_HOME", str(tmp_path))
    (tmp_path / "admin-token").write_text("of this machine")
    with pytest.raises(jobclock.JobclockError, match="JOBCLOCK_TOKEN"):
        App("shop", url=f"http://127.0.0.1:{free_port()}").sync()
