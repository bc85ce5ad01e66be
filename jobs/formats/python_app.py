"""Reads the jobs of a Python application that is named like `shop.tasks:app`."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from typing import Any

from jobs.errors import Problem
from jobs.formats.format import Format
from jobs.formats.job_file import JobFile, ReadOptions
from jobs.formats.loader import JobFileLoader
from jobs.messages import message

_REFERENCE = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")
_IMPORT_SECONDS = 120


def names_an_app(text: str) -> bool:
    """A file of that name comes first."""
    return bool(_REFERENCE.fullmatch(text)) and not os.path.lexists(text)


def read_app(reference: str, options: ReadOptions, loader: JobFileLoader) -> JobFile | None:
    described = _describe(reference)
    if "error" in described:
        refusal = message(
            "app_not_loaded", "The application cannot be loaded. {cause}", cause=described["error"]
        )
        loader.errors.append(Problem(refusal, file=reference))
        return None
    jobs, known = described["jobs"], len(loader.errors)

    def by_name(problem: Problem) -> Problem:
        """The lines and numbers of a text that nobody sees would say nothing."""
        field = re.sub(
            r"^jobs\.(\d+)\.?", lambda at: jobs[int(at[1])]["name"] + ": ", problem.field
        )
        return Problem(problem.message, field, reference)

    text = json.dumps({"jobs": jobs})
    file = loader.add(text, name=reference, path=None, options=replace(options, format=Format.YAML))
    loader.errors[known:] = map(by_name, loader.errors[known:])
    return file and JobFile(
        described["source"], file.job_set, [*map(by_name, file.warnings)], by_name
    )


def _describe(reference: str) -> dict[str, Any]:
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "jobclock.describe_app", reference],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=_IMPORT_SECONDS,
            check=True,
        )
        described: dict[str, Any] = json.loads(done.stdout)
    except (subprocess.SubprocessError, ValueError) as error:
        return {"error": str(error)}
    return described
