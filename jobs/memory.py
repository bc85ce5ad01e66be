"""Keeps the service's memory cheap to manage, and small again after a peak."""

import gc
import resource
from contextlib import suppress

# In page faults, which count the memory that the process has newly touched.
_PEAK = 10_000
_CALM = 100


class Housekeeper:
    """An apply of many jobs needs hundreds of megabytes, which nothing else would give back."""

    def __init__(self) -> None:
        """Once the modules are loaded."""
        # A burst makes many short-lived objects; each collection would walk the modules too.
        gc.freeze()
        gc.set_threshold(20_000)
        self._at_last_look = self._at_last_tidying = _page_faults()

    def tidy_if_due(self) -> None:
        """To be called about once a second."""
        faults = _page_faults()
        if faults - self._at_last_tidying > _PEAK and faults - self._at_last_look < _CALM:
            gc.collect()
            _trim_heap()
            self._at_last_tidying = faults
        self._at_last_look = faults


def _trim_heap() -> None:
    """Only glibc has this, and some builds of Python have no ctypes."""
    with suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).malloc_trim(0)


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
