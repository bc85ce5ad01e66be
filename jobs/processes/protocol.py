"""What the service and its supervisor tell each other."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple


class Account(NamedTuple):
    uid: int
    gid: int
    groups: tuple[int, ...]


class Launch(NamedTuple):
    """How to start a process. Attempts with equal launches can share a warm one."""

    argv: tuple[str, ...]
    env: tuple[tuple[str, str], ...]
    workdir: str | None
    account: Account | None
    source: tuple[str, str] | None
    """The name and the text of a file, whose path becomes the last argument."""
    stdin: str | None
    nice: int
    input_variables: tuple[str, ...] = ()
    """Each of these names a file, which has one of the order's `inputs`."""
    team: str | None = None


class ReportFault(Enum):
    UNREADABLE = auto()
    BAD_STATE_NAME = auto()
    TOO_MUCH = auto()
    TOO_FAST = auto()
    OVERWRITTEN = auto()
    MORE_OF_A_KIND = auto()


class StartOrder(NamedTuple):
    order_id: int
    """The service counts its orders, and each report names the one that it is about."""
    launch: Launch
    call: bytes | None
    """The encoded function call for the worker process, if `launch` starts one."""
    warm: bool
    timeout: float | None
    grace: float
    keep_children: bool
    keep_output: bool
    secrets: tuple[str, ...]
    memory_limit: int | None
    state: Mapping[str, str]
    """The job's state at the start, which counts towards its limit."""
    notes: Mapping[ReportFault, str]
    inputs: Mapping[str, str] = {}
    first_note: str = ""
    """It begins the output."""


class AheadOrders(NamedTuple):
    """Orders for which there is no free slot yet."""

    orders: Sequence[StartOrder]
    slots: int
    """Each starts once the supervisor has fewer attempts than this."""


class StopOrder(NamedTuple):
    order_id: int
    at_once: bool = False


class Started(NamedTuple):
    order_id: int
    group: int
    at: float


class Printed(NamedTuple):
    order_id: int
    end_offset: int
    data: bytes


class Progress(NamedTuple):
    done: float
    total: float | None
    message: str | None
    ends_at: float | None


class Reported(NamedTuple):
    order_id: int
    progress: Progress | None
    values: Mapping[str, Any]
    """Only an attempt's last report has them."""
    state: Mapping[str, str | None]
    """The names that have changed since the report before. None removes one."""


class NotStarted(NamedTuple):
    order_id: int
    path: str | None
    cause: str


class GivenBack(NamedTuple):
    """An order that was sent ahead has not started, and never will."""

    order_id: int


class Ended(NamedTuple):
    order_id: int
    began_at: float
    at: float
    timed_out: bool
    reply: bytes
    """The worker's line of JSON, if it wrote one."""
    exit_code: int | None = None
    """The exit code, CPU time and memory are all None for a warm process that lives on."""
    cpu_seconds: float | None = None
    max_rss_bytes: int | None = None
    ended_children: bool = False
    """The script exited by itself, and the supervisor ended processes that it left running."""
    out_of_memory: bool = False
    last_report: Reported | None = None
    lease_ended: bool = False
    """A keeper ended the script, because no service came back in time."""


Order = StartOrder | AheadOrders | StopOrder
Report = Started | Printed | Reported | NotStarted | GivenBack | Ended
