"""Shows how fields have changed, for `history` and `apply`."""

import json
from collections.abc import Iterable
from difflib import unified_diff
from typing import TYPE_CHECKING

from jobs.cli.terminal import say

if TYPE_CHECKING:
    from jobs.model.job_set import FieldChange

_STYLES = {"+": "green", "-": "red", "@": "dim"}


def print_changes(changes: Iterable["FieldChange"]) -> None:
    for change in changes:
        sides = change.before, change.after
        if any(isinstance(side, str) and "\n" in side for side in sides):
            say(f"    {change.field}:")
            before, after = (str(side or "").split("\n") for side in sides)
            for line in list(unified_diff(before, after, lineterm=""))[2:]:
                say(f"      {line}", _STYLES.get(line[0]))
        else:
            old, new = (json.dumps(side, ensure_ascii=False) for side in sides)
            say(f"    {change.field}: {old} → {new}")
