"""Says how many attempts are worth claiming beyond the free slots.

With quick scripts, a slot is empty for most of the time if each refill waits for a commit. But what
a node has claimed is lost with it, so it claims only what it is about to start.
"""

import time
from bisect import bisect_left
from collections import deque
from itertools import pairwise

MOST_AHEAD = 400

_WORK_SECONDS = 0.05
_MOST_WORK_SECONDS = 0.5
_QUICK_SECONDS = 0.25
_PAUSE_SECONDS = 1.0
# A longer gap between two ends is a wait for the next claim, and says nothing of the scripts.
_LONGEST_GAP_SECONDS = 0.01


class Pace:
    def __init__(self) -> None:
        self._quick_ends: deque[float] = deque(maxlen=MOST_AHEAD)
        self._work_seconds = _WORK_SECONDS
        self._paused_until = 0.0

    def note_end(self, seconds: float) -> None:
        if seconds < _QUICK_SECONDS:
            self._quick_ends.append(time.monotonic())

    def note_claim(self, seconds: float) -> None:
        """Half of the work that is claimed ahead must last until the next claim has committed."""
        self._work_seconds = min(max(3 * seconds, _WORK_SECONDS), _MOST_WORK_SECONDS)

    def pause(self) -> None:
        """The next attempts in the queue cannot wait for a slot."""
        self._paused_until = time.monotonic() + _PAUSE_SECONDS

    def ahead(self) -> int:
        now, ends = time.monotonic(), list(self._quick_ends)
        if now < self._paused_until:
            return 0
        recent = ends[bisect_left(ends, now - self._work_seconds) :]
        gaps = [min(later - earlier, _LONGEST_GAP_SECONDS) for earlier, later in pairwise(recent)]
        busy_seconds = sum(gaps) + _LONGEST_GAP_SECONDS
        return min(round(len(gaps) * self._work_seconds / busy_seconds), MOST_AHEAD)
