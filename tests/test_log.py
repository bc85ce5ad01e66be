"""The log's lines keep their form, and nothing that is logged can harm the caller."""

import json
import os
import re
import subprocess
import sys

import pytest

# Each test has a process of its own, since the log is set up once for a whole process.
PREAMBLE = """
import logging, sys
from datetime import UTC, datetime
from jobs.i18n import reading_in
from jobs.log import log, logging_to_stderr
from jobs.messages import message

class Unprintable:
    def __str__(self):
        raise ValueError("no words")

with logging_to_stderr(as_json=sys.argv[1] == "json", level="info"):
"""
EVENT = """
    log.debug("hidden")
    with reading_in("de", UTC):
        log.warning(
            "run.failed", job="a b\\n", run=7, due=datetime(2027, 1, 1, tzinfo=UTC), seconds=None,
            detail=message("exit_code", "The script exited with code {code}.", code=3),
        )
"""


def command(form, code):
    return [sys.executable, "-c", PREAMBLE + code, form]


def logged(form, code):
    env = os.environ | {"LANGUAGE": "en"}
    done = subprocess.run(command(form, code), capture_output=True, text=True, check=True, env=env)
    return done.stderr


def test_a_text_line_is_in_the_services_language():
    assert re.fullmatch(
        r'\d{4}-\d\d-\d\d \d\d:\d\d:\d\d warning run.failed       job="a b\\n" run=7 '
        r"due=2027-01-01T00:00:00\+00:00  The script exited with code 3.\n",
        logged("text", EVENT),
    )


def test_a_json_line_has_the_messages_code():
    line = json.loads(logged("json", EVENT))
    assert line.pop("time").endswith("+00:00")
    assert line == {
        "level": "warning",
        "event": "run.failed",
        "job": "a b\n",
        "run": 7,
        "due": "2027-01-01T00:00:00+00:00",
        "detail": "The script exited with code 3.",
        "code": "exit_code",
    }


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_value_that_cannot_be_shown_ends_neither_the_caller_nor_the_log(form):
    code = """
    log.info("first", value=Unprintable())
    logging.getLogger("library").warning("%s", Unprintable())
    log.info("last")
    """
    assert re.search(r"(?s)first.*library.*last", text := logged(form, code))
    assert text.count("ValueError: no words") == 2
    assert text.count("Traceback") == 2


def test_a_full_pipe_does_not_block_the_caller():
    code = """
    for number in range(50_000):
        log.info("event", number=number)
    print("logged", flush=True)
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command("text", code), **pipes) as process:
        assert process.stdout.readline() == b"logged\n"
        assert len(process.stderr.readlines()) == 50_000
