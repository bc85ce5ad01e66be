"""Format 1 of what passes between a keeper and a service. docs/architecture.md describes it.

The two may be of different releases. So a later release must go on reading and writing this, and
each side ignores the keys and the orders that it does not know.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from jobs.processes.protocol import Account, Launch, ReportFault, StartOrder

FORMAT = 1

IDENTITY = "attempt.json"
ORDERS = "orders"
STATUS = "status.json"
RESULT = "result.json"
OUTPUT_PREFIX = "output."

LEASE, STOP, KILL = "lease", "stop", "kill"


class Assignment(NamedTuple):
    """What a keeper reads from a pipe as it starts. It has secrets, so it is never in a file."""

    order: StartOrder
    output_cap: int
    lease_end: float
    """By this time of the monotonic clock, the script must have ended if no service is there."""
    lease_grace: float
    """How long before that time it gets TERM."""

    def encode(self) -> bytes:
        order = self.order._asdict() | {
            "launch": self.order.launch._asdict(),
            "call": self.order.call and self.order.call.hex(),
            "notes": {fault.name: text for fault, text in self.order.notes.items()},
        }
        return json.dumps(self._asdict() | {"order": order}).encode()

    @classmethod
    def decode(cls, text: bytes) -> "Assignment":
        data = json.loads(text)
        order, launch = data["order"], data["order"]["launch"]
        launch["account"] = launch["account"] and Account(*launch["account"])
        order["launch"] = Launch(**known_fields(Launch, launch))
        order["call"] = order["call"] and bytes.fromhex(order["call"])
        order["notes"] = {fault: order["notes"].get(fault.name, "") for fault in ReportFault}
        data["order"] = StartOrder(**known_fields(StartOrder, order))
        return cls(**known_fields(cls, data))


def known_fields(kind: type[NamedTuple], data: Mapping[str, Any]) -> dict[str, Any]:
    return {name: data[name] for name in kind._fields if name in data}
