import re
import shlex
import subprocess
import sys

import httpx
from typer.main import get_command

from jobs.cli.help import EXAMPLES
from jobs.cli.main import app
from tests.support.marks import on_sqlite


def test_help_needs_neither_the_server_nor_the_client():
    command = [sys.executable, "-X", "importtime", "-m", "jobs", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"fastapi", "sqlalchemy", "httpx", "pydantic"}


@on_sqlite
def test_a_local_service_needs_no_set_up_and_its_token_can_be_replaced(serve, tmp_path):
    service = serve(admin_token="")
    lost = (tmp_path / "home/admin-token").read_text().strip()

    def jobclock(*arguments):
        return service.cli(*arguments, JOBCLOCK_URL="", JOBCLOCK_TOKEN="")

    def status_with(token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.get(f"{service.url}/api/v1/tokens", headers=headers).status_code

    assert status_with(lost) == 200
    new = jobclock("tokens", "reset-admin").stdout.strip()
    assert (status_with(lost), status_with(new)) == (401, 200)
    assert jobclock("list", "--json").stdout == "[]\n"


def test_every_command_says_what_it_does():
    commands = [get_command(app)]
    for command in commands:
        commands += getattr(command, "commands", {}).values()
    assert len(commands) > 40
    assert [command.name for command in commands if not command.help] == []


def leaves(command, words=()):
    """Each command that can be run, with the words that lead to it."""
    if not hasattr(command, "commands"):
        return {words: command}
    found = [leaves(each, (*words, name)) for name, each in command.commands.items()]
    return {words: leaf for each in found for words, leaf in each.items()}


def test_every_command_has_an_example_that_it_accepts():
    shown = 0
    for words, command in leaves(get_command(app)).items():
        _heading, *examples = command.epilog.splitlines()
        assert examples, words
        for example in examples:
            arguments = shlex.split(re.sub(r" [<>] [\w.-]+$", "", example))[1 + len(words) :]
            command.make_context(words[-1], arguments)
        shown += len(examples)
    assert shown == len(EXAMPLES)
