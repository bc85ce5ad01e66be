"""The limits of what a run reports. They stand apart, since the supervisor cannot load models."""

import re

MOST_NAMES = 100
MOST_BYTES = 64 * 1024
"""An attempt's values may have this many names and bytes, and so may a job's state."""
LONGEST_NAME = 100
LONGEST_MESSAGE = 200

_STATE_NAME = re.compile(rf"(?!JOB_|JOBCLOCK_)[A-Za-z_][A-Za-z0-9_]{{0,{LONGEST_NAME - 1}}}")


def is_state_name(name: str) -> bool:
    """State becomes environment variables, which a shell must be able to read."""
    return _STATE_NAME.fullmatch(name) is not None
