"""How much memory process groups use, from Linux's /proc."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

MEMORY_SAMPLE_SECONDS = 0.25

_PROPORTIONAL_KIB = re.compile(rb"^Pss:\s*(\d+)", re.MULTILINE)
_PAGES_FIELD = 21  # It is counted from the end of the name, which may hold spaces.


def can_measure_memory() -> bool:
    return Path("/proc/self/stat").exists()


def groups_past(limits: Mapping[int, int]) -> dict[int, int]:
    """Return the groups that use more bytes than their limit, each with its use."""
    resident: dict[int, dict[str, int]] = defaultdict(dict)
    for pid in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError):
            if (group := os.getpgid(int(pid))) in limits:
                fields = Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()
                resident[group][pid] = int(fields[_PAGES_FIELD]) * os.sysconf("SC_PAGE_SIZE")
    # Resident sizes count a shared page once for each process. The true share is slower to read.
    return {
        group: used
        for group, sizes in resident.items()
        if sum(sizes.values()) > limits[group]
        and (used := sum(map(_share, sizes.items()))) > limits[group]
    }


def _share(process: tuple[str, int]) -> int:
    pid, resident = process
    try:
        found = _PROPORTIONAL_KIB.search(Path("/proc", pid, "smaps_rollup").read_bytes())
    except PermissionError:
        return resident
    except OSError:
        return 0
    return int(found[1]) * 1024 if found else 0
