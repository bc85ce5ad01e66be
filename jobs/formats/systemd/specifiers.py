"""What the specifiers in a unit's settings stand for."""

import re

from jobs.errors import BadValueError
from jobs.messages import message


class Specifiers:
    """Fills in %i and its like."""

    def __init__(self, unit_name: str, *, owner: str | None, home: str | None, host: str) -> None:
        """`owner` is the user whose systemd has the unit, and None for the system's."""
        name = unit_name.rpartition(".")[0]
        prefix, _, instance = name.partition("@")
        self._known = {
            "%": "%",
            "n": unit_name,
            "N": name,
            "p": prefix,
            "P": _unescaped(prefix),
            "i": instance,
            "I": _unescaped(instance),
            "f": "/" + _unescaped(instance or prefix),
            "u": owner or "root",
            "H": host,
            "l": host.partition(".")[0],
            "T": "/tmp",
            "V": "/var/tmp",
        }
        if owner is None:
            self._known |= {"h": "/root", "t": "/run", "S": "/var/lib", "C": "/var/cache"}
            self._known |= {"L": "/var/log", "E": "/etc"}
        elif home:
            self._known["h"] = home

    def __call__(self, text: str) -> str:
        return re.sub("%(.)", self._meaning, text)

    def _meaning(self, found: re.Match[str]) -> str:
        if found[1] in self._known:
            return self._known[found[1]]
        if not found[1].isalnum():
            return found[0]
        raise BadValueError(
            message(
                "unit_specifier",
                "“{value}” cannot be carried over. Write out what it stands for, or %% for a "
                "percent sign.",
                value=found[0],
            )
        )


def _unescaped(name: str) -> str:
    return re.sub(r"\\x([0-9a-f]{2})", lambda code: chr(int(code[1], 16)), name.replace("-", "/"))
