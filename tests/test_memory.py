"""The memory of a peak is given back once the service is calm."""

import subprocess
import sys

# In a process of its own, since the housekeeper changes how garbage is collected.
PEAK = """
import gc, weakref
from jobs.memory import Housekeeper

class Garbage:
    pass

housekeeper = Housekeeper()
gc.disable()
garbage = Garbage()
garbage.cycle, garbage.bulk = garbage, [bytes([1]) * 4000 for _ in range(50_000)]
alive = weakref.ref(garbage)
del garbage
for _ in ("during the peak", "after it"):
    housekeeper.tidy_if_due()
    print(alive() is not None)
"""


def test_garbage_is_collected_after_a_peak_and_not_during_it():
    printed = subprocess.check_output([sys.executable, "-c", PEAK], text=True)
    assert printed.split() == ["True", "False"]
