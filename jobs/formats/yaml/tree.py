"""Parses YAML or JSON into nodes that keep their line, and their text as it was typed.

PyYAML's own loaders turn `no` into false and `12:30` into 750, keep the last of two equal keys,
and recurse in C until the process dies. So only its parser is used.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NoReturn

import yaml

from jobs.errors import BadValueError, InvalidInputError, Problem
from jobs.formats.sizes import check_expanded_size, check_job_count
from jobs.formats.yaml.mistakes import explain, needs_quotes, not_a_mapping, odd_space, too_deep
from jobs.messages import Message, excerpt, message
from jobs.model import limits

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# A job's arguments begin three levels down: the file, `jobs`, the job.
_DEEPEST = limits.NESTING + 3
_TEXT_TAG = "tag:yaml.org,2002:str"
# This matches what JSON allows and YAML 1.1 refuses or misreads. A doubled backslash is matched
# only to skip it.
_ONLY_IN_JSON = re.compile(
    r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|[\t\x7f-\x9f\u2028\u2029\ufffe\uffff]"
)


@dataclass(slots=True)
class Node:
    value: "str | list[Node] | dict[str, Node] | None"
    line: int
    unquoted: bool = False


def is_null(node: Node) -> bool:
    return node.value is None or (node.unquoted and node.value in ("", "~", "null", "Null", "NULL"))


def children_of(node: Node) -> dict[str, Node]:
    return node.value if isinstance(node.value, dict) else {}


def parse_yaml(text: str) -> tuple[Node, list[Problem]]:
    """Return the tree, and the errors that did not stop the parser."""
    if is_json := _is_json(text):
        text = _ONLY_IN_JSON.sub(_respelt_for_yaml, text)
    builder = _TreeBuilder(yaml.parse(text, _LOADER), is_json=is_json)
    try:
        return builder.document(), builder.errors
    except BadValueError:
        raise
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        # A broken escape raises ValueError or OverflowError.
        raise InvalidInputError([*builder.errors, *explain(error, text)]) from None


class _TreeBuilder:
    def __init__(self, events: Iterator[yaml.Event], *, is_json: bool) -> None:
        self.errors: list[Problem] = []
        self._events = events
        self._is_json = is_json
        self._anchors: dict[str, Node] = {}
        self._aliased_nodes = 0
        self._aliased_size = 0

    def document(self) -> Node:
        root = None
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            node = self._node(event, depth=0)
            if node.value == "":  # A stray `---`.
                continue
            if root:
                second = message(
                    "yaml_second_document", "A job file is one document. Remove the --- above this."
                )
                self._refuse(second, node.line)
            root = node
        return root or Node({}, 1)

    def _node(self, event: yaml.Event, depth: int) -> Node:
        assert isinstance(event, yaml.NodeEvent)
        assert event.start_mark
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor or "", line, depth)
        self._check_depth(depth, line)
        # A tag would vanish from the value: `! grep -q x file` would lose its "not".
        if (tag := getattr(event, "tag", None)) not in (None, _TEXT_TAG):
            self.errors.append(Problem(needs_quotes("!"), line=line))
        if isinstance(event, yaml.ScalarEvent):
            node = Node(event.value, line, not (event.style or tag))
            if node.unquoted and not event.value.isascii() and (odd := odd_space(event.value)):
                self._refuse(odd, line)
            if self._is_json and node.unquoted and node.value == "null":
                # In YAML, null may be a variable's text, but in JSON it never is.
                node.value = None
        elif isinstance(event, yaml.MappingStartEvent):
            node = Node(self._mapping(depth + 1, in_braces=bool(event.flow_style)), line)
        else:
            node = Node(self._list(depth + 1), line)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _list(self, depth: int) -> list[Node]:
        items: list[Node] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.append(self._node(event, depth))
            check_job_count(len(items))
        return items

    def _mapping(self, depth: int, *, in_braces: bool) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key, node = self._node(event, depth), self._node(next(self._events), depth)
            node.line = key.line
            # The key is a mapping or a list, as in `script: {{ template }}`.
            if not isinstance(key.value, str):
                self.errors.append(Problem(needs_quotes("{"), line=key.line))
            elif key.value == "<<" and key.unquoted:
                merged = self._to_merge(node) | merged
            elif key.value in own:
                self.errors.append(Problem(_repeated(key.value, own[key.value]), line=key.line))
            elif in_braces and node.unquoted and not node.value:
                # `{HOSTS: a,b}` has a key b, which must not pass for an empty variable.
                own[key.value] = Node(None, key.line)
            else:
                own[key.value] = node
        return merged | own if merged else own

    def _to_merge(self, node: Node) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        for part in reversed(node.value) if isinstance(node.value, list) else [node]:
            if not isinstance(part.value, dict):
                self._refuse(not_a_mapping(), node.line)
            merged |= part.value
        return merged

    def _alias(self, anchor: str, line: int, depth: int) -> Node:
        if (node := self._anchors.get(anchor)) is None:
            unknown = message(
                "yaml_unknown_anchor",
                "No &{name} comes before this *{name}. If it is text, put it in quotes.",
                name=excerpt(anchor),
            )
            self._refuse(unknown, line)
        self._count_copy(node, line, depth)
        check_expanded_size(self._aliased_size)
        return Node(node.value, line, node.unquoted)

    def _count_copy(self, node: Node, line: int, depth: int) -> None:
        """Count what an alias expands to, since nine lines of them can mean a billion values."""
        self._check_depth(depth, line)
        self._aliased_nodes += 1
        if self._aliased_nodes > limits.YAML_ALIAS_NODES:
            too_many = message(
                "yaml_too_many_aliases",
                "Aliases can stand for {limit} values at most.",
                limit=limits.YAML_ALIAS_NODES,
            )
            self._refuse(too_many, line)
        if isinstance(node.value, str):
            self._aliased_size += len(node.value)
        elif isinstance(node.value, dict):
            for key, child in node.value.items():
                self._aliased_size += len(key)
                self._count_copy(child, line, depth + 1)
        else:
            for child in node.value or ():
                self._count_copy(child, line, depth + 1)

    def _check_depth(self, depth: int, line: int) -> None:
        if depth > _DEEPEST:
            self._refuse(too_deep(), line)

    def _refuse(self, reason: Message, line: int) -> NoReturn:
        raise InvalidInputError([*self.errors, Problem(reason, line=line)])


def _repeated(key: str, first: Node) -> Message:
    return message(
        "yaml_repeated_key",
        "“{name}” was already given on line {line}.",
        name=excerpt(key),
        line=first.line,
    )


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _respelt_for_yaml(found: re.Match[str]) -> str:
    match found[0]:
        case "\\\\":
            return found[0]
        case "\t":
            return " "
        case written:
            character = json.loads(f'"{written}"')
            return f"\\U{ord(character):08x}"
