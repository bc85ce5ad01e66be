"""Keeps garbage collection cheap, and gives memory back to the system after a large apply."""

import gc
import resource
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Each page fault is one page of memory that the process has newly touched, usually 4 KiB.
_MANY_PAGE_FAULTS = 5000
# The caller still has the request and the result, until it has sent its answer.
_RELEASE_AFTER_SECONDS = 5.0


def tune_garbage_collector() -> None:
    """Make collections rare, and exempt what is loaded by now. Call it after the imports.

    A burst of runs makes many short-lived objects, and each collection would walk the modules too.
    """
    gc.freeze()
    gc.set_threshold(20_000)


@contextmanager
def releasing_memory() -> Iterator[None]:
    """Give memory back soon after the block has ended or failed, if the block took much of it.

    An apply of many jobs needs hundreds of megabytes, which the C library would keep once freed.
    """
    before = _page_faults()
    try:
        yield
    finally:
        if _page_faults() - before > _MANY_PAGE_FAULTS:
            timer = threading.Timer(_RELEASE_AFTER_SECONDS, _release)
            timer.daemon = True
            timer.start()


def _release() -> None:
    gc.collect()
    # Only glibc has malloc_trim, and some builds of Python have no ctypes.
    with suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).malloc_trim(0)


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
