"""An application's jobs, and its way to the service."""

import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, ParamSpec, Protocol, TypeVar, Unpack, overload

from jobclock import definitions
from jobclock.calls import CallStore, not_json
from jobclock.errors import InvalidJobError, message
from jobclock.fields import JobFields
from jobclock.job import Job
from jobclock.service_link import ServiceLink

# What only some calls need is imported in them, so that an application starts sooner.
if TYPE_CHECKING:
    from jobclock.running import Running

P = ParamSpec("P")
R = TypeVar("R")

_SCHEDULES = ("cron", "every", "at", "after", "after_failure")


class Decorator(Protocol):
    def __call__(self, function: Callable[P, R], /) -> Job[P, R]: ...


class App:
    """Collects jobs. `name` is their source, and begins each of their names.

    Without `url` and `token`, it finds the service as the command line does. The other arguments
    are defaults for all of its jobs.
    """

    _stand_in: ClassVar[Callable[["App"], CallStore] | None] = None
    """The pytest fixture sets this. No service is then started or asked."""

    def __init__(
        self,
        name: str,
        /,
        *,
        url: str | None = None,
        token: str | None = None,
        **defaults: Unpack[JobFields],
    ) -> None:
        self.name = name
        self.jobs: dict[str, Job[..., Any]] = {}
        self._link = ServiceLink(url, token)
        self._defaults = _known(defaults, name)

    @overload
    def job(
        self, function: Callable[P, R], /, *, trigger: object = None, **fields: Unpack[JobFields]
    ) -> Job[P, R]: ...

    @overload
    def job(self, /, *, trigger: object = None, **fields: Unpack[JobFields]) -> Decorator: ...

    def job(
        self, function: Any = None, /, *, trigger: object = None, **fields: Unpack[JobFields]
    ) -> Any:
        """Make a function a job. `trigger` takes one of APScheduler's, in place of a schedule."""
        if function is None:
            return lambda function: self._add(function, trigger, fields)
        return self._add(function, trigger, fields)

    def definitions(self) -> list[dict[str, Any]]:
        """Return the jobs as a job file would have them."""
        return definitions.of_jobs(list(self.jobs.values()))

    def sync(self, *, prune: bool = True) -> dict[str, str]:
        """Make the service's jobs of this source match. Return what became of those that changed.

        With `prune`, the jobs that the application no longer has are removed.
        """
        if App._stand_in or definitions.is_only_imported():
            return {}
        return self._link.apply(self.definitions(), source=self.name, prune=prune)

    def running(self, *, prune: bool = True) -> "Running":
        """For `with` or `async with`: make sure that a service runs, and sync."""
        from jobclock.running import Running

        return Running(None if App._stand_in else self._link, lambda: self.sync(prune=prune))

    def start(self, *, prune: bool = True) -> None:
        """Do as `running` does, for as long as this process lives."""
        if not definitions.is_only_imported():
            self.running(prune=prune).__enter__()

    def _call_store(self, connection: object) -> CallStore:
        if App._stand_in:
            return App._stand_in(self)
        if connection is None:
            return self._link
        from jobclock.in_transaction import InTransaction

        return InTransaction(connection, by=self.name)

    def _add(self, function: Callable[P, R], trigger: object, given: JobFields) -> Job[P, R]:
        if isinstance(function, Job):  # A function may have several schedules.
            function = function.function
        if not (callable(function) and hasattr(function, "__qualname__")):
            raise InvalidJobError(definitions.not_importable(repr(function)))
        name = given.get("name") or f"{self.name}.{function.__name__}"
        fields = self._fields(function, name, trigger, _known(given, name))
        job, other = Job(self, function, fields), self.jobs.get(name)
        # A module that is loaded again defines its jobs again.
        if other and not definitions.is_reloaded(other.function, function):
            twice = message("repeated_job", "An earlier job has “{value}” too.", value=name)
            raise InvalidJobError(twice.at("name"))
        if any(map(fields.get, _SCHEDULES)) and (misfit := job._misfit({})):
            raise InvalidJobError(misfit.at(name))
        self.jobs[name] = job
        return job

    def _fields(
        self, function: Callable[..., object], name: str, trigger: object, given: dict[str, Any]
    ) -> dict[str, Any]:
        fields = {
            "description": (inspect.getdoc(function) or "").partition("\n\n")[0] or None,
            "takes_arguments": bool(inspect.signature(function).parameters),
            **self._defaults,
            **given,
            "env": {**self._defaults.get("env", {}), **given.get("env", {})},
            "name": name,
        }
        if trigger is not None:
            from jobclock.triggers import fields_of

            fields |= fields_of(trigger, name, given)
        for field in ("args", "kwargs"):
            if fault := not_json(fields.get(field), field):
                raise InvalidJobError(fault.at(name))
        return fields


def _known(fields: Mapping[str, object], owner: str) -> dict[str, Any]:
    for name in fields.keys() - JobFields.__annotations__.keys():
        from difflib import get_close_matches

        refusal = message("unknown_job_field", "A job in Python has no such field.")
        if nearest := get_close_matches(name, JobFields.__annotations__, n=1):
            refusal = message("nearest_name", "Did you mean “{name}”?", name=nearest[0])
        raise InvalidJobError(refusal.at(f"{owner}: {name}"))
    return dict(fields)
