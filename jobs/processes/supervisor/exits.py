"""Tells a loop of the children that have exited."""

import os
import resource
import selectors
import signal
from collections.abc import Callable
from contextlib import suppress

from jobs.scripts.worker.call import adopt_orphans


def watch_exits(
    selector: selectors.BaseSelector, on_exit: Callable[[int, int, resource.struct_rusage], None]
) -> None:
    """`on_exit` gets what `os.wait4` returns. From here on, TERM, INT and HUP do nothing."""
    adopt_orphans()  # Otherwise scripts would leave zombies where the service is PID 1.
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    # These get a handler that does nothing, because children would inherit SIG_IGN.
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)

    def reap() -> None:
        os.read(signals, 4096)
        with suppress(ChildProcessError):
            while (reaped := os.wait4(-1, os.WNOHANG))[0]:
                on_exit(*reaped)

    selector.register(signals, selectors.EVENT_READ, reap)
