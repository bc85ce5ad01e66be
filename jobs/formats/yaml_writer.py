"""Writes data as YAML that people can read, and that any YAML reader reads back unchanged."""

import re
import sys
from collections.abc import Mapping
from typing import Any

import yaml

# YAML 1.1 counts these as line ends, and only an escape keeps them as they are.
_OTHER_LINE_ENDS = re.compile("[\x85\u2028\u2029]")
# PyYAML quotes what YAML 1.1 would misread. Newer readers also see 08, 0o7 and 1e3 as numbers.
_NUMBER_OR_FLAG = re.compile(
    r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|0o[0-7]+|(?i:true|false)"
)


class _Dumper(yaml.SafeDumper):
    """Not libyaml's, which writes emoji and the rarer Chinese characters as escapes."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None
        if _OTHER_LINE_ENDS.search(text):
            style = '"'
        elif "\n" in text:
            style = "|"
        elif _NUMBER_OR_FLAG.fullmatch(text):
            style = "'"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def write_yaml(data: Mapping[str, Any]) -> str:
    return yaml.dump(
        dict(data), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )
