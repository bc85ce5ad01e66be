"""The service as `app.running()` starts it. It ends once no process of the application is left."""

import fcntl
import os
import signal
import sys
import threading
import time
from importlib import import_module

from jobclock.__main__ import load_our_jobs_package
from jobclock.home import data_folder
from jobclock.running import FOLDER_IS_TAKEN, LEFT, USERS, try_lock

# A web server may end its only worker before it starts the next.
_WAIT_FOR_A_SUCCESSOR_SECONDS = 5


def main() -> None:
    os.set_inheritable(int(sys.argv[1]), False)  # A script that survives must not keep the lock.
    threading.Thread(target=_end_when_unused, daemon=True).start()
    load_our_jobs_package()
    errors = import_module("jobs.errors")
    try:
        settings = import_module("jobs.settings").Settings.load(web=True)
        import_module("jobs.app").Application(settings).run()
    except errors.JobclockError as error:
        if error.code == "database_in_use":
            sys.exit(FOLDER_IS_TAKEN)
        sys.exit(f"jobclock: {error}")


def _end_when_unused() -> None:
    users = os.open(data_folder() / USERS, os.O_RDWR)
    while True:
        fcntl.flock(users, fcntl.LOCK_EX)
        if os.pread(users, 1, 0) == LEFT:
            break
        fcntl.flock(users, fcntl.LOCK_UN)
        time.sleep(_WAIT_FOR_A_SUCCESSOR_SECONDS)
        if try_lock(users, fcntl.LOCK_EX):
            break
    # The lock is kept, so that a process which comes now waits, and then starts a new service.
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main()
