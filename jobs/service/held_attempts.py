"""The attempts that this node has claimed, from the claim until their result is on disk."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from itertools import count

from jobs.messages import Message
from jobs.model.definition import JobDefinition
from jobs.model.policies import Overlap
from jobs.processes.protocol import StartOrder
from jobs.rules.passed_values import NOTHING, Passed
from jobs.store.queue.claim import ClaimedAttempt

_keys = count(1)


class State(Enum):
    CLAIMED = auto()
    """It is about to be started."""
    RESERVED = auto()
    """It keeps its slot until the other tasks of its run have theirs."""
    RUNNING = auto()
    """The supervisor has the order for it."""
    KEPT = auto()
    """A keeper runs it, and goes on if the service ends."""
    ENDED = auto()
    """Its slot is free, but the database does not have its result yet."""


@dataclass(slots=True, eq=False)
class HeldAttempt:
    claimed: ClaimedAttempt
    node_id: str
    """The id that this node had when it claimed the attempt, or that of the node which did."""
    job: JobDefinition
    """In a workflow, it is the job as the attempt's step runs it."""
    sealed_secrets: Mapping[str, str]
    refusal: Message | None = None
    """If this is set, the attempt fails with it and no script starts."""
    passed: Passed = NOTHING
    key: int = field(default_factory=_keys.__next__)
    """The attempt's own id cannot be the key, since a database that lost commits uses it again."""
    state: State = State.CLAIMED
    is_ahead: bool = False
    """It was claimed with no slot free for it, and waits in the supervisor for one."""
    order: StartOrder | None = None
    is_trusted: bool = False
    """Its job's team is marked so."""
    variables: Mapping[str, str] = field(default_factory=dict)
    secrets: Sequence[str] = ()
    started_at: datetime | None = None
    lost_because: Message | None = None
    lease_end: float | None = None
    """If it has a lease, the time of the monotonic clock until which that is sure to last."""

    @property
    def holds_up_others(self) -> bool:
        """Other work probably starts as soon as its result is on disk."""
        claimed = self.claimed
        in_turn = self.job.overlap is not Overlap.ALLOW and "call" in (claimed.inputs or ())
        return claimed.task_count == 1 and (claimed.step is not None or in_turn)


class HeldAttempts:
    """What the database says that this node has claimed, and is not in here, is put back."""

    def __init__(self) -> None:
        self.slots_in_use = 0
        """Attempts that were claimed ahead count too, so this can be more than there are."""
        self.has_let_go = False
        """An attempt was removed unstarted, so its claim should be undone soon."""
        self._lock = threading.Lock()
        self._by_key: dict[int, HeldAttempt] = {}

    def add(self, attempts: Iterable[HeldAttempt]) -> None:
        with self._lock:
            for attempt in attempts:
                self._by_key[attempt.key] = attempt
                self.slots_in_use += 1

    def get(self, key: int) -> HeldAttempt | None:
        return self._by_key.get(key)

    def in_state(self, state: State) -> list[HeldAttempt]:
        with self._lock:
            return [attempt for attempt in self._by_key.values() if attempt.state is state]

    def attempt_ids(self) -> set[int]:
        with self._lock:
            return {attempt.claimed.attempt_id for attempt in self._by_key.values()}

    def end(self, attempt: HeldAttempt) -> None:
        with self._lock:
            self.slots_in_use -= attempt.state is not State.ENDED
            attempt.state = State.ENDED

    def remove(self, attempts: Iterable[HeldAttempt]) -> None:
        with self._lock:
            for attempt in attempts:
                del self._by_key[attempt.key]
                self.slots_in_use -= attempt.state is not State.ENDED

    def let_go(self, attempt: HeldAttempt) -> None:
        self.remove([attempt])
        self.has_let_go = True
