"""Lays one of a file's `environments` over the rest. Each value keeps its own line."""

from collections.abc import Iterator
from dataclasses import replace

from jobs.errors import Problem
from jobs.formats.yaml.mistakes import not_a_mapping
from jobs.formats.yaml.tree import Node, children_of, is_null
from jobs.messages import excerpt, message
from jobs.model.pydantic_errors import unknown_field
from jobs.model.resources import SECTIONS
from jobs.model.timing import KINDS_OF_SCHEDULE

_PARTS = ("defaults", "jobs", "pools", *SECTIONS)


def environment_problems(root: Node) -> Iterator[Problem]:
    """All environments are looked at, so that a mistake shows whichever one is chosen."""
    environments = children_of(root).get("environments")
    if environments is None:
        return
    yield from _unless_mapping(environments, "environments")
    names = set(map(_name_of, _jobs_in(root))) if children_of(environments) else set()
    for name, environment in children_of(environments).items():
        yield from _unless_mapping(environment, f"environments.{name}")
        for part, node in children_of(environment).items():
            place = f"environments.{name}.{part}"
            if part not in _PARTS:
                yield Problem(unknown_field(part, _PARTS), place, line=node.line)
            yield from _unless_mapping(node, place)
            for job, fields in children_of(node).items() if part == "jobs" else ():
                yield from _unless_mapping(fields, f"{place}.{job}")
                if job not in names:
                    unknown = message(
                        "job_not_in_file", "This file has no job “{name}”.", name=excerpt(job)
                    )
                    yield Problem(unknown, place, line=fields.line)


def in_environment(root: Node, environment: Node) -> Node:
    sections = dict(children_of(root))
    for part, changes in children_of(environment).items():
        by_name, base = children_of(changes), sections.get(part, Node({}, changes.line))
        if part == "defaults":
            sections[part] = _with_fields(base, changes)
        elif part == "jobs" and _jobs_in(root):
            jobs = [_with_fields(job, by_name.get(_name_of(job))) for job in _jobs_in(root)]
            sections[part] = replace(base, value=jobs)
        elif part in ("teams", "calendars", "channels"):
            old = children_of(base)
            new = {name: _with_keys(old.get(name), each) for name, each in by_name.items()}
            sections[part] = replace(base, value=old | new)
        elif part in ("pools", "secrets"):
            sections[part] = _with_keys(base, changes)
    return replace(root, value=sections)


def _with_fields(job: Node, changes: Node | None) -> Node:
    """This follows the rules by which a job's fields are laid over `defaults`."""
    if not (changes and children_of(changes)):
        return job
    fields, changed = dict(children_of(job)), children_of(changes)
    if changed.keys() & KINDS_OF_SCHEDULE:
        fields = {name: node for name, node in fields.items() if name not in KINDS_OF_SCHEDULE}
    for name, node in changed.items():
        fields[name] = _with_keys(fields.get(name), node) if isinstance(node.value, dict) else node
    return replace(job, value=fields)


def _with_keys(base: Node | None, changes: Node) -> Node:
    if base is None or not (isinstance(changes.value, dict) or is_null(changes)):
        return changes
    return replace(base, value=children_of(base) | children_of(changes))


def _jobs_in(root: Node) -> list[Node]:
    jobs = children_of(root).get("jobs")
    return jobs.value if jobs and isinstance(jobs.value, list) else []


def _name_of(job: Node) -> str:
    name = children_of(job).get("name")
    return name.value if name and isinstance(name.value, str) else ""


def _unless_mapping(node: Node, place: str) -> Iterator[Problem]:
    if not (isinstance(node.value, dict) or is_null(node)):
        yield Problem(not_a_mapping(), place, line=node.line)
