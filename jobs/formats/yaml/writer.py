"""Writes data as YAML that people can read, and that any YAML reader reads back unchanged."""

import re
from collections.abc import Sequence
from typing import Any

import yaml

from jobs.formats.yaml.mistakes import odd_space

# YAML 1.1 counts these as line ends, and only an escape keeps them as they are.
_OTHER_LINE_ENDS = re.compile("[\x85\u2028\u2029]")
# PyYAML quotes what YAML 1.1 would misread. Newer readers also see 08, 0o7 and 1e3 as numbers.
_NUMBER_OR_FLAG = re.compile(
    r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|0o[0-7]+|(?i:true|false)"
)
# libyaml writes emoji and the rarer Chinese characters as escapes. So each is replaced by a
# placeholder while it writes: a private-use character followed by the code point.
_NEEDS_PLACEHOLDER = re.compile("[\ue000\U00010000-\U0010ffff]")
_PLACEHOLDER = re.compile("\ue000(.{6})")
_UNLIMITED = 2**31 - 1

_SafeDumper: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class _Dumper(_SafeDumper):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None
        if _OTHER_LINE_ENDS.search(text):
            style = '"'
        elif "\n" in text:
            style = "|"
        elif _NUMBER_OR_FLAG.fullmatch(text) or odd_space(text):
            style = "'"
        text = _NEEDS_PLACEHOLDER.sub(lambda found: f"\ue000{ord(found[0]):06x}", text)
        return yaml.ScalarNode("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _Dumper.represent_text)


def write_yaml(data: dict[str, Any] | Sequence[object]) -> str:
    text: str = yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_UNLIMITED
    )
    return _PLACEHOLDER.sub(lambda found: chr(int(found[1], 16)), text)
