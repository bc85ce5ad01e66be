"""Reads a YAML or JSON job file: merges `defaults`, and gives each value its field's type."""

import json
import re
from dataclasses import replace
from functools import partial
from typing import Any

from jobs.errors import InvalidInputError, Problem
from jobs.formats.job_file import ReadOptions
from jobs.formats.parsed_file import Document, ParsedFile
from jobs.formats.sizes import check_expanded_size
from jobs.formats.yaml.environments import environment_problems, in_environment
from jobs.formats.yaml.mistakes import not_a_mapping
from jobs.formats.yaml.paths import follow_paths
from jobs.formats.yaml.tree import Node, children_of, is_null, parse_yaml
from jobs.messages import excerpt, message
from jobs.model.pydantic_errors import unknown_field
from jobs.model.resources import SECTIONS
from jobs.model.timing import KINDS_OF_SCHEDULE

_SECTIONS = ("jobs", "defaults", "pools", *SECTIONS, "environments")
_MAPPINGS = frozenset({"env", "params", "annotations", "kwargs", "retry"})
_LISTS = frozenset({"tags", "inherit_env", "secrets", "args", "steps", "needs"})
_JSON_TYPED = frozenset({"args", "kwargs"})

_FLAGS = {"true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,999})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


def read_yaml(document: Document, options: ReadOptions) -> ParsedFile:
    root, errors = parse_yaml(document.text)
    errors += [*_unknown_sections(children_of(root)), *environment_problems(root)]
    environments = children_of(children_of(root).get("environments", Node({}, root.line)))
    if chosen := environments.get(options.environment or ""):
        root = in_environment(root, chosen)
    sections = children_of(root)
    if sections.keys().isdisjoint(["jobs", "environments", *SECTIONS]):
        no_jobs = message("not_a_job_file", "A job file has its list of jobs under “jobs:”.")
        raise InvalidInputError([Problem(no_jobs, line=root.line), *errors])

    defaults = sections.get("defaults", Node({}, root.line))
    if not isinstance(defaults.value, dict) and not is_null(defaults):
        errors.append(Problem(not_a_mapping(), "defaults", line=defaults.line))

    data = {"jobs": _jobs(sections.get("jobs", Node([], root.line)), job_fields(defaults))}
    if (pools := sections.get("pools")) and not is_null(pools):
        data["pools"] = _text(pools)
    for section in SECTIONS:
        if (node := sections.get(section)) and not is_null(node):
            data[section] = _resources(node)
    locate = partial(_locate, root)
    errors += map(locate, follow_paths(data, document, options))
    return ParsedFile(data, locate, errors, environments=frozenset(environments))


def _resources(section: Node) -> Any:
    """A name with nothing after it has no fields, and a field with nothing after it is left out."""

    def fields(node: Node) -> Any:
        if not (isinstance(node.value, dict) or is_null(node)):
            return _text(node)
        given = children_of(node).items()
        return {
            name: None if is_null(each) else _text(each)
            for name, each in given
            if name == "source" or not is_null(each)
        }

    if not isinstance(section.value, dict):
        return _text(section)
    return {name: fields(node) for name, node in section.value.items()}


def _unknown_sections(sections: dict[str, Node]) -> list[Problem]:
    return [
        Problem(unknown_field(name, _SECTIONS), excerpt(name), line=node.line)
        for name, node in sections.items()
        # As in Compose files, x-anything is a place to put anchors.
        if name not in (*_SECTIONS, "$schema") and not name.startswith("x-")
    ]


def _jobs(node: Node, defaults: dict[str, Any]) -> Any:
    if not isinstance(node.value, list):
        return [] if is_null(node) else _text(node)
    check_expanded_size(len(json.dumps(defaults, ensure_ascii=False)) * len(node.value))
    return [
        _with_defaults(job_fields(job), defaults) if isinstance(job.value, dict) else _text(job)
        for job in node.value
    ]


def _with_defaults(job: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    has_schedule = any(kind in job for kind in KINDS_OF_SCHEDULE)
    for name, default in defaults.items():
        if name not in job:
            if not (has_schedule and name in KINDS_OF_SCHEDULE):
                job[name] = default
        elif isinstance(default, dict) and isinstance(job[name], dict):
            job[name] = default | job[name]
    return job


def job_fields(node: Node) -> dict[str, Any]:
    return {name: _field(name, child) for name, child in children_of(node).items()}


def _field(name: str, node: Node) -> Any:
    """Return a field's value. Text stays as typed, and validation decides what `no` or `08` is."""
    if name == "expect_response" and isinstance(node.value, dict):
        return {key: (_json if key == "json" else _text)(each) for key, each in node.value.items()}
    if name == "steps" and isinstance(node.value, list):
        return [job_fields(s) if isinstance(s.value, dict) else _text(s) for s in node.value]
    if not is_null(node):
        return _json(node) if name in _JSON_TYPED else _text(node)
    if name in _MAPPINGS:
        return {}
    if name in _LISTS:
        return []
    return "~" if (name, node.value) == ("workdir", "~") else None


def _text(node: Node) -> Any:
    if isinstance(node.value, dict):
        return {key: _text(child) for key, child in node.value.items()}
    if isinstance(node.value, list):
        return [_text(child) for child in node.value]
    return node.value


def _json(node: Node) -> Any:
    if isinstance(node.value, dict):
        return {key: _json(child) for key, child in node.value.items()}
    if isinstance(node.value, list):
        return [_json(child) for child in node.value]
    if node.value is None or is_null(node):
        return None
    if not node.unquoted:
        return node.value
    if _NUMBER.fullmatch(node.value):
        return json.loads(node.value)
    return _FLAGS.get(node.value.lower(), node.value)


def _locate(root: Node, problem: Problem) -> Problem:
    path = problem.field.split(".")
    node, depth = _follow(root, path)
    if path[0] == "jobs" and 2 <= depth < len(path):
        inherited = ["defaults", *path[2:]]
        default, default_depth = _follow(root, inherited)
        if default_depth + 1 > depth:
            return replace(problem, field=".".join(inherited), line=default.line)
    return replace(problem, line=node.line)


def _follow(node: Node, path: list[str]) -> tuple[Node, int]:
    """Return the last node that exists along the path, and how many steps led to it."""
    for depth, step in enumerate(path):
        children = children_of(node)
        if isinstance(node.value, list) and step.isdecimal() and int(step) < len(node.value):
            node = node.value[int(step)]
        elif step in children:
            node = children[step]
        else:
            dotted_key = ".".join(path[depth:])
            return (children[dotted_key], len(path)) if dotted_key in children else (node, depth)
    return node, len(path)
