"""Shows a changed field as removed and added lines."""

import json
from difflib import SequenceMatcher

from jobs.formats.yaml.writer import write_yaml
from jobs.model.job_set import FieldChange

_CONTEXT = 3
_MOST_COMPARED = 2000  # Comparing can take quadratic time.


def changed_lines(change: FieldChange) -> list[tuple[str, str]]:
    """Return (mark, line) pairs. The mark is -, +, a space if unchanged, or … for a gap."""
    before, after = as_lines(change.before), as_lines(change.after)
    if before == after or len(before) + len(after) > _MOST_COMPARED:
        return [*(("-", line) for line in before), *(("+", line) for line in after)]
    lines: list[tuple[str, str]] = []
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT):
        if lines:
            lines.append(("…", ""))
        for kind, start, end, new_start, new_end in group:
            lines += [(" " if kind == "equal" else "-", line) for line in before[start:end]]
            if kind != "equal":
                lines += [("+", line) for line in after[new_start:new_end]]
    return lines


def as_lines(value: object) -> list[str]:
    match value:
        case None | []:
            return []
        case str():
            return value.split("\n")
        case dict() | [dict(), *_]:
            return write_yaml(value).splitlines() if value else []
        case _:
            return [json.dumps(value, ensure_ascii=False)]
