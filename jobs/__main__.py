"""The entry point of the `jobclock` command and of `python -m jobs`."""

import os
import signal


def main() -> None:
    # The kernel drops a TERM for which PID 1 has no handler, so this precedes the slow imports.
    # The handler raises no SystemExit, since Python ignores one that is raised in a finalizer.
    if os.getpid() == 1:
        signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))

    from jobs.cli import main as command_line

    command_line.main()


if __name__ == "__main__":
    main()
