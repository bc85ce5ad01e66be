"""A chain and a fan-out of no-ops on DBOS, in a process of its own. It prints the times as JSON.

python -m benchmarks.dbos_peer URL CHAIN FAN_OUT
"""

import json
import sys
import time
from itertools import pairwise

from dbos import DBOS

_POLL_SECONDS = 0.01  # Its default is a second.

url, chain_length, fan_out_size = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
DBOS(config={"name": "peer", "system_database_url": url, "log_level": "ERROR"})


@DBOS.step()
def now() -> float:
    return time.time()


@DBOS.workflow()
def task() -> float:
    return time.time()


@DBOS.workflow()
def chain() -> list[float]:
    """These steps all run on one thread of one process."""
    return [now() for _ in range(chain_length)]


@DBOS.workflow()
def queued_chain() -> list[float]:
    """Any process could take each of these steps, as any of our nodes can."""
    handles = (queue.enqueue(task) for _ in range(chain_length))
    return [each.get_result(polling_interval_sec=_POLL_SECONDS) for each in handles]


@DBOS.workflow()
def fan_out() -> list[float]:
    began = now()
    handles = [queue.enqueue(task) for _ in range(fan_out_size)]
    return [each.get_result() - began for each in handles]


DBOS.launch()
queue = DBOS.register_queue("tasks", worker_concurrency=32, polling_interval_sec=_POLL_SECONDS)
task()
times = {
    "gaps": [after - before for before, after in pairwise(chain())],
    "queued_gaps": [after - before for before, after in pairwise(queued_chain())],
    "starts": fan_out(),
}
DBOS.destroy()
print(json.dumps(times))
