"""Says how long before a due time its runs are prepared, from how long that took before."""

from datetime import timedelta

_FIRST_SECONDS = 0.05
_FIRST_SECONDS_A_JOB = 0.001
_FIRST_IN_READS = 6  # A distant database makes each of the transaction's statements slow.
_MARGIN = 1.5
_MARGIN_SECONDS = 0.003
_MEMORY = 0.9
# Results and other claims wait meanwhile, which matters only on a node that has attempts.
_LONGEST_WHEN_IDLE_SECONDS = 1.5
_LONGEST_WHEN_BUSY_SECONDS = 0.04


class HeadStart:
    def __init__(self, node_timeout: timedelta) -> None:
        # PostgreSQL ends a transaction that is idle for a whole `node_timeout`.
        self._longest = min(_LONGEST_WHEN_IDLE_SECONDS, node_timeout.total_seconds() / 4)
        self._took: dict[int, float] = {}
        """By the number of digits that the count of jobs has in binary."""

    def seconds(self, jobs: int, *, is_idle: bool, read_seconds: float) -> float:
        """`read_seconds` is how long it took to look for the due jobs."""
        took = self._took.get(jobs.bit_length())
        wanted = _FIRST_SECONDS + jobs * _FIRST_SECONDS_A_JOB + read_seconds * _FIRST_IN_READS
        if took is not None:
            wanted = took * _MARGIN + _MARGIN_SECONDS
        return min(wanted, self._longest if is_idle else _LONGEST_WHEN_BUSY_SECONDS)

    def note(self, jobs: int, seconds: float) -> None:
        """A slow time counts at once, and is forgotten gradually."""
        size = jobs.bit_length()
        self._took[size] = max(seconds, self._took.get(size, 0) * _MEMORY)
