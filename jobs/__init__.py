"""jobclock runs stored jobs on their schedules and accounts for every due time."""

from importlib import import_module

__all__ = ["Client", "__version__"]
__version__ = "0.2.0"

# Importing `typing` would delay the signal handler of `__main__` by several milliseconds.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from jobs.client import Client
else:

    def __getattr__(name: str) -> object:
        # On demand, since the supervisor imports this package and needs only the standard library.
        if name == "Client":
            return import_module("jobs.client").Client
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
