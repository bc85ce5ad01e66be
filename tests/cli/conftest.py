import io
import json
import sys
from collections import namedtuple

import pytest

from jobs.cli.main import main
from tests.support.served import TOKEN

Result = namedtuple("Result", "code out err")


@pytest.fixture
def jobclock(service, monkeypatch, capsys):
    """Finds the service through its data folder. Checks the exit code unless that is None."""
    monkeypatch.setenv("JOBCLOCK_HOME", service.env["JOBCLOCK_HOME"])
    monkeypatch.setenv("JOBCLOCK_TOKEN", TOKEN)

    def run(*arguments, stdin=b"", code=0):
        monkeypatch.setattr(sys, "argv", ["jobclock", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as ending:
            main()
        result = Result(ending.value.code, *capsys.readouterr())
        assert code in (None, result.code), result
        return result

    run.json = lambda *arguments, **options: json.loads(run(*arguments, "--json", **options).out)
    return run
