"""Jobs and delayed calls for Python applications. docs/python.md is the manual.

This package never imports `jobs`, since many applications have a module of that name.
"""

from importlib import import_module

__all__ = [
    "App",
    "Call",
    "InvalidCallError",
    "InvalidJobError",
    "Job",
    "JobFields",
    "JobclockError",
    "UnavailableError",
    "progress",
    "report",
    "state",
]

# Importing `typing` would delay the signal handler of the command by several milliseconds.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from jobclock.app import App
    from jobclock.calls import Call
    from jobclock.errors import InvalidCallError, InvalidJobError, JobclockError, UnavailableError
    from jobclock.fields import JobFields
    from jobclock.job import Job
    from jobclock.reporting import progress, report, state
else:
    _MODULES = {
        "App": "app",
        "Call": "calls",
        "Job": "job",
        "JobFields": "fields",
        **dict.fromkeys(["progress", "report", "state"], "reporting"),
    }

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = getattr(import_module(f"jobclock.{_MODULES.get(name, 'errors')}"), name)
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return __all__
