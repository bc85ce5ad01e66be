"""Says how one surface differs from another, and joins two without losing a name."""

from itertools import takewhile

Entries = dict[str, list[str]]
"""Each name with its parts, such as a command with its flags. The parts of a name that ends in
`()` are arguments, in their order. A plain list of words has the one name `PLAIN`."""

Surface = dict[str, Entries]
"""The entries under each heading of the page."""

PLAIN = ""
CALL = "()"


def lacking(wanted: Surface, present: Surface) -> list[str]:
    """One line for each name or part that only `wanted` has."""
    lines = []
    for heading, entries in wanted.items():
        for name, parts in entries.items():
            known = present.get(heading, {}).get(name)
            if known is None:
                lines.append(f"{heading}: {name or ', '.join(parts)}")
            else:
                kept = _as_before(parts, known) if name.endswith(CALL) else known
                gone = (part for part in parts if part not in kept)
                lines += [f"{heading}: {f'{name} {part}'.lstrip()}" for part in gone]
    return lines


def broken_promises(earlier: Surface, later: Surface) -> list[str]:
    """One line for each change that would break a program written against `earlier`."""
    return lacking(earlier, later) + [
        f"{heading}: {name} takes its arguments in another way"
        for heading, entries in earlier.items()
        for name, parts in entries.items()
        if name.endswith(CALL) and not _calls_still_fit(parts, later[heading].get(name, parts))
    ]


def extended(listed: Surface, found: Surface) -> Surface:
    """All that is listed, and whatever `found` adds to it."""
    surface = {heading: dict(entries) for heading, entries in listed.items()}
    for heading, entries in found.items():
        joined = surface.setdefault(heading, {})
        for name, parts in entries.items():
            before = joined.get(name, parts)
            if not name.endswith(CALL):
                joined[name] = sorted({*before, *parts}, key=_bases_first)
            elif set(before) <= set(_as_before(before, parts)) and _calls_still_fit(before, parts):
                joined[name] = parts
    return surface


def _bases_first(part: str) -> tuple[bool, str]:
    return not part.startswith("is "), part


def _calls_still_fit(before: list[str], after: list[str]) -> bool:
    """No positional argument has moved, and no new argument is required."""
    after = _as_before(before, after)
    by_position = list(takewhile(lambda part: not part.startswith("*"), before))
    new = (part for part in after if part not in before)
    return after[: len(by_position)] == by_position and all(
        "=" in part or part.startswith("*") for part in new
    )


def _as_before(before: list[str], after: list[str]) -> list[str]:
    """`after`, without the defaults that required arguments have gained: those break no call."""
    return [name if (name := part.partition("=")[0]) in before else part for part in after]
