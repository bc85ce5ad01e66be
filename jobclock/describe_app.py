"""Imports `module:app` and writes its jobs as a job file, for `jobclock serve` and `apply`.

It is a process of its own, since the application may have a module `jobs`, and a reload must see
its new code.
"""

import json
import os
import sys
import traceback
from pathlib import Path
from pkgutil import resolve_name

from jobclock.app import App
from jobclock.errors import JobclockError, message


def main(reference: str) -> None:
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the application prints is no part of the answer.
    sys.path.insert(0, str(Path.cwd()))
    try:
        if os.environ.get("DJANGO_SETTINGS_MODULE"):
            resolve_name("django:setup")()
        app = resolve_name(reference)
        if not isinstance(app, App):
            raise JobclockError(message("not_an_app", "This is not a jobclock.App."))
        described = {"source": app.name, "jobs": app.definitions()}
    except JobclockError as error:
        described = {"error": str(error)}
    except (Exception, SystemExit) as error:
        described = {"error": _own_traceback(error)}
    with answer:
        json.dump(described, answer)
    sys.stdout.flush()
    os._exit(0)  # The application may have started threads that never end.


def _own_traceback(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if each.filename.startswith(str(Path.cwd()))]
    place = f" ({own[-1].filename}:{own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


if __name__ == "__main__":
    main(sys.argv[1])
