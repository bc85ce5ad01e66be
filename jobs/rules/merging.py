"""Merges two people's edits of the same data, and says where they clash."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

Path = tuple[str, ...]

_MOST_LINES = 5000  # Comparing can take quadratic time.


class Clash(NamedTuple):
    """Both changed the value at `path`. None means that a side has no value there."""

    path: Path
    mine: Any
    theirs: Any


class Merged(NamedTuple):
    value: Any
    """It has both sides' changes, and mine wherever they clash."""
    clashes: list[Clash]


class _Edit(NamedTuple):
    """The lines of the base from `start` up to `end` become `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]

    def touches(self, other: "_Edit") -> bool:
        overlaps = self.start < other.end and other.start < self.end
        inserts_at_one_place = self.start == self.end == other.start == other.end
        return overlaps or inserts_at_one_place


def merge(base: Any, mine: Any, theirs: Any, *, whole: Sequence[Path] = ()) -> Merged:
    """Merge mappings by key, lists by item and texts by line, except at the paths in `whole`."""

    def at(path: Path, base: Any, mine: Any, theirs: Any) -> Merged:
        if mine == base or theirs in (base, mine):
            return Merged(theirs if mine == base else mine, [])
        sides = (base, mine, theirs)
        if path not in whole:
            if _all_are(dict, sides):
                base, mine, theirs = (side or {} for side in sides)
                parts = {
                    key: at((*path, key), base.get(key), mine.get(key), theirs.get(key))
                    for key in {**theirs, **mine}
                }
                return _joined(parts)
            if _all_are(list, sides):
                base, mine, theirs = (side or [] for side in sides)
                if not _replace_the_same_item(base, mine, theirs):
                    return Merged(_merge_items(base, mine, theirs), [])
            elif all(isinstance(side, str) and side.count("\n") < _MOST_LINES for side in sides):
                mine, theirs = _merge_lines(base, mine, theirs), _merge_lines(base, theirs, mine)
        return Merged(mine, [] if mine == theirs else [Clash(path, mine, theirs)])

    return at((), base, mine, theirs)


def _all_are(kind: type, sides: Sequence[object]) -> bool:
    return all(side is None or isinstance(side, kind) for side in sides)


def _joined(parts: Mapping[str, Merged]) -> Merged:
    value = {key: part.value for key, part in parts.items() if part.value is not None}
    return Merged(value, [clash for part in parts.values() for clash in part.clashes])


def _replace_the_same_item(base: list[Any], mine: list[Any], theirs: list[Any]) -> bool:
    """An edit looks like a removal and an addition, so merging two would double the item."""
    my_new, their_new = ([item for item in side if item not in base] for side in (mine, theirs))
    return my_new != their_new and any(item not in mine + theirs for item in base)


def _merge_items(base: list[Any], mine: list[Any], theirs: list[Any]) -> list[Any]:
    kept = [item for item in mine if item in theirs or item not in base]
    return kept + [item for item in theirs if item not in base and item not in mine]


def _merge_lines(base: str, winner: str, loser: str) -> str:
    """Apply all the winner's edits, and those of the loser that touch none of them."""
    lines = base.split("\n")
    edits = list(_edits(lines, winner))
    edits += [each for each in _edits(lines, loser) if not any(map(each.touches, edits))]
    for start, end, new in sorted(edits, reverse=True):
        lines[start:end] = new
    return "\n".join(lines)


def _edits(base: list[str], text: str) -> Iterator[_Edit]:
    lines = text.split("\n")
    for kind, start, end, new_start, new_end in SequenceMatcher(None, base, lines).get_opcodes():
        if kind != "equal":
            yield _Edit(start, end, tuple(lines[new_start:new_end]))
