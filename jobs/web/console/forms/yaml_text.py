"""Reads an input that holds fields as YAML, by the rules of a job file."""

from dataclasses import replace
from typing import Any

from jobs.errors import BadValueError, InvalidInputError, Problem
from jobs.formats.yaml.reader import job_fields
from jobs.formats.yaml.tree import parse_yaml
from jobs.model.validation import as_mapping
from jobs.web.body_sizes import ONE_JOB, check_text


def read_fields(text: str, *, at: str) -> dict[str, Any]:
    """Parse the text of the input named `at`, beside which any mistakes will be shown."""
    check_text(text, ONE_JOB)
    try:
        root, problems = parse_yaml(text)
        as_mapping(root.value)
    except BadValueError as error:
        problems = [Problem(error.message)]
    except InvalidInputError as error:
        problems = error.problems
    if problems:
        raise InvalidInputError(replace(problem, field=at) for problem in problems)
    return job_fields(root)
