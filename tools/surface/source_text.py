"""Finds the names that exist only as literals in the source."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

import jobs
from jobs.model.run import ACTIVE, Status

_PACKAGE = Path(jobs.__file__).parent
_LEVELS = {"debug", "info", "warning", "error", "exception", "critical"}
_EVENT = re.compile(r"[a-z_]+(\.[a-z_]+)+")
_RUN_ENDED = "f'run.{status}'"


def variables() -> Iterator[str]:
    for tree in _modules().values():
        yield from (text for text in _texts(tree) if re.fullmatch(r"JOB(CLOCK)?_[A-Z0-9_]+", text))


def exit_codes() -> Iterator[str]:
    yield "0"
    for path, tree in _modules().items():
        if path.is_relative_to(_PACKAGE / "cli"):
            constants = {
                ast.unparse(line.targets[0]): line.value
                for line in tree.body
                if isinstance(line, ast.Assign)
            }
            for call in _calls(tree):
                if ast.unparse(call.func) in ("sys.exit", "typer.Exit", "SystemExit"):
                    for part in ast.walk(call):
                        value = ast.unparse(constants.get(ast.unparse(part), part))
                        if value.isdecimal():
                            yield value


def log_events() -> Iterator[str]:
    for path, tree in _modules().items():
        for event in _event_arguments(tree):
            if ast.unparse(event) == _RUN_ENDED:
                yield from (f"run.{status}" for status in Status if status not in ACTIVE)
            elif names := list(filter(_EVENT.fullmatch, _texts(event))):
                yield from names
            else:
                raise ValueError(f"{path}:{event.lineno}: Write the event's name as a literal.")


def _event_arguments(tree: ast.Module) -> Iterator[ast.expr]:
    """The event follows the log's method, in `log.info(event)` as in `defer(log.info, event)`."""
    # The level may be chosen first, as in `write = log.info if fine else log.error`.
    aliases = {
        ast.unparse(node.targets[0])
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and _is_log_method(node.value)
    }
    for call in _calls(tree):
        for before, argument in pairwise([call.func, *call.args]):
            if _is_log_method(before) or (isinstance(before, ast.Name) and before.id in aliases):
                yield argument


def _is_log_method(node: ast.expr) -> bool:
    match node:
        case ast.Attribute(ast.Name("log"), level):
            return level in _LEVELS
        case ast.IfExp(body=first):
            return _is_log_method(first)
    return False


def _calls(tree: ast.AST) -> Iterator[ast.Call]:
    return (node for node in ast.walk(tree) if isinstance(node, ast.Call))


def _texts(tree: ast.AST) -> Iterator[str]:
    values = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return (value for value in values if isinstance(value, str))


@cache
def _modules() -> dict[Path, ast.Module]:
    return {path: ast.parse(path.read_bytes()) for path in _PACKAGE.rglob("*.py")}
