"""Keeps the orders that were sent ahead, until a slot comes free or they have waited too long."""

from collections import deque

from jobs.processes.protocol import AheadOrders, GivenBack, StartOrder

# Past either of these, another node or a more urgent attempt should get the chance.
_LONGEST_WAIT_SECONDS = 1.0
_LONGEST_STANDSTILL_SECONDS = 0.2


class Backlog:
    def __init__(self) -> None:
        self._waiting: deque[tuple[StartOrder, float]] = deque()
        self._slots = 0
        self._moved_at = 0.0

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, ahead: AheadOrders, now: float) -> None:
        if not self._waiting:
            self._moved_at = now
        self._slots = ahead.slots
        self._waiting += ((order, now) for order in ahead.orders)

    def take(self, under_way: int, now: float) -> list[StartOrder]:
        """Return as many as there are free slots."""
        count = min(self._slots - under_way, len(self._waiting))
        if count > 0:
            self._moved_at = now
        return [self._waiting.popleft()[0] for _ in range(count)]

    def give_back_overdue(self, now: float) -> list[GivenBack]:
        is_stuck = now - self._moved_at > _LONGEST_STANDSTILL_SECONDS
        overdue = []
        while self._waiting and (is_stuck or now - self._waiting[0][1] > _LONGEST_WAIT_SECONDS):
            overdue.append(GivenBack(self._waiting.popleft()[0].order_id))
        return overdue

    def give_back(self, order_id: int) -> list[GivenBack]:
        found = [entry for entry in self._waiting if entry[0].order_id == order_id]
        for entry in found:
            self._waiting.remove(entry)
        return [GivenBack(order_id) for _ in found]
