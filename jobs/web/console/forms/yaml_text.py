"""Reads an input that holds fields as YAML, by the rules of a job file."""

from dataclasses import replace
from typing import Any

from jobs.errors import BadValueError, InvalidInputError, Problem
from jobs.formats.yaml.reader import job_fields
from jobs.formats.yaml.tree import Node, parse_yaml
from jobs.model.pydantic_errors import NOT_A_MAPPING
from jobs.web.body_sizes import ONE_JOB, check_text


def read_fields(text: str, *, at: str) -> dict[str, Any]:
    """Parse the text of the input named `at`, beside which any mistakes will be shown."""
    root = _parsed(text, at)
    if not isinstance(root.value, dict):
        raise InvalidInputError.at(at, NOT_A_MAPPING)
    return job_fields(root)


def read_field(text: str, name: str) -> object:
    """Parse the value of one field. It may have been copied from a file together with its name."""
    root = _parsed(text, name)
    has_name = isinstance(root.value, dict) and list(root.value) == [name]
    return job_fields(root if has_name else Node({name: root}, root.line))[name] or None


def _parsed(text: str, at: str) -> Node:
    check_text(text, ONE_JOB)
    try:
        root, problems = parse_yaml(text)
    except BadValueError as error:
        problems = [Problem(error.message)]
    except InvalidInputError as error:
        problems = error.problems
    if problems:
        raise InvalidInputError(replace(problem, field=at) for problem in problems)
    return root
