import importlib
import sys
from itertools import count
from textwrap import dedent

import pytest

from tests.support.served import TOKEN

_numbers = count()


@pytest.fixture
def write_app(tmp_path, monkeypatch):
    """Saves and imports a module that has `app`, with a name of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(source, name=None):
        name = name or f"shop{next(_numbers)}"
        head = f"import jobclock\napp = jobclock.App({name!r})\n"
        (tmp_path / f"{name}.py").write_text(head + dedent(source))
        sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    return write


@pytest.fixture
def linked(service, monkeypatch):
    """The module's service, which an App finds through its data folder."""
    monkeypatch.setenv("JOBCLOCK_HOME", service.env["JOBCLOCK_HOME"])
    monkeypatch.setenv("JOBCLOCK_ADMIN_TOKEN", TOKEN)
    return service
