"""One form as a template sees it: what its inputs hold, and what is wrong with them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from starlette.datastructures import ImmutableMultiDict

from jobs.errors import InvalidInputError, JobclockError, Problem
from jobs.model.job_set import FieldChange
from jobs.rules.merging import Clash

SECRET_INPUTS = frozenset({"password", "current_password", "token", "value", "url", "secret"})
"""What was typed into an input with one of these names is never written into a page."""
RETYPE = "retype"
"""This input names the secret inputs that were filled in, and so must be filled in again."""


class Texts(ImmutableMultiDict[str, str]):
    """What a form's inputs hold. A group of checkboxes has several texts under one name."""

    def text(self, name: str) -> str:
        return self.get(name, "")

    def filled(self, *names: str) -> dict[str, str]:
        return {name: text for name in names if (text := self.text(name))}

    def under(self, prefix: str) -> dict[str, str]:
        """Return the texts whose names begin so, by the rest of their names."""
        return {
            name.removeprefix(prefix): text
            for name, text in self.items()
            if name.startswith(prefix)
        }

    def without(self, names: Iterable[str]) -> "Texts":
        left_out = set(names)
        return Texts([item for item in self.multi_items() if item[0] not in left_out])

    def without_secrets(self) -> "Texts":
        return self.without(SECRET_INPUTS).plus(
            {RETYPE: " ".join(filled)} if (filled := self.filled(*SECRET_INPUTS)) else {}
        )

    def plus(self, more: Mapping[str, str]) -> "Texts":
        return Texts([*self.without(more).multi_items(), *more.items()])

    def rows(self, name: str) -> list["Texts"]:
        """Return the rows that are not blank. The inputs of a row are named `name.N.column`."""
        cells: dict[str, list[tuple[str, str]]] = {}
        for key, text in self.multi_items():
            if key.startswith(f"{name}."):
                number, _, column = key.removeprefix(f"{name}.").partition(".")
                cells.setdefault(number, []).append((column, text))
        return [Texts(row) for row in cells.values() if any(text.strip() for _, text in row)]


@dataclass
class Form:
    id: str
    """It tells the forms of one page apart, and is sent back in the input `form_id`."""
    texts: Texts
    error: JobclockError | None = None
    came_back: bool = False
    """The form shows what was typed, and not what is stored."""
    their_changes: Sequence[FieldChange] | None = None
    """What somebody else saved meanwhile, if that has just been merged in."""
    clashes: Sequence[Clash] = ()
    _placed: list[Problem] = field(default_factory=list)

    @property
    def to_retype(self) -> list[str]:
        return self.texts.text(RETYPE).split()

    @property
    def problems(self) -> list[Problem]:
        if isinstance(self.error, InvalidInputError):
            return self.error.problems
        if self.error is None:
            return []
        return [Problem(self.error.message, "name" if self.error.code == "name_taken" else "")]

    def place_problems(self, *fields: str) -> list[Problem]:
        """Return the problems of these fields, or inside them, that no input has shown yet."""
        found = [
            each
            for each in self.unplaced_problems()
            if any(f"{each.field}.".startswith(f"{name}.") for name in fields)
        ]
        self._placed += found
        return found

    def place_rest(self) -> list[Problem]:
        found = self.unplaced_problems()
        self._placed += found
        return found

    def unplaced_problems(self) -> list[Problem]:
        return [each for each in self.problems if each not in self._placed]
