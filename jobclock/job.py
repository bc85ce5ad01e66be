"""A function that is also a job."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import update_wrapper
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypedDict, TypeVar, Unpack

from jobclock.calls import (
    Call,
    CallStore,
    Key,
    NewCall,
    check_against_job,
    checked_key,
    new_call,
    refuse,
)
from jobclock.errors import Text, message
from jobclock.fields import Duration, Time

if TYPE_CHECKING:
    from sqlalchemy import Connection
    from sqlalchemy.ext.asyncio import AsyncConnection, AsyncSession, async_scoped_session
    from sqlalchemy.orm import Session, scoped_session

    from jobclock.app import App

    Transaction = Connection | Session | scoped_session[Any]
    AsyncTransaction = AsyncConnection | AsyncSession | async_scoped_session[Any]

P = ParamSpec("P")
R = TypeVar("R", covariant=True)
T = TypeVar("T")


class CallFields(TypedDict, total=False):
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    params: Mapping[str, str]
    at: Time | None
    delay: Duration | None
    key: Key | None
    replace: bool


class Job(Generic[P, R]):
    """Calling it calls the function, here and now. `schedule` has the service call it later."""

    def __init__(self, app: "App", function: Callable[P, R], fields: dict[str, Any]) -> None:
        update_wrapper(self, function, updated=())
        # With these, frameworks take an async function's job for an async function.
        for name in ("__code__", "__defaults__", "__kwdefaults__"):
            if hasattr(function, name):
                setattr(self, name, getattr(function, name))
        self.app, self.function, self.fields = app, function, fields
        self.name: str = fields["name"]
        self._signature = inspect.signature(function)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<Job {self.name}>"

    def __reduce__(self) -> str:
        return self.function.__qualname__  # multiprocessing then takes it like the function.

    def schedule(
        self, *, connection: "Transaction | None" = None, **fields: Unpack[CallFields]
    ) -> Call:
        """Have the function called once, after `delay` or at `at`, or else now.

        A `key` that is waiting keeps its call, unless `replace`. With `connection`, the call is
        part of that transaction.
        """
        call = self._checked(**fields)
        return self.app._call_store(connection).schedule(self.name, call)

    def cancel(self, key: Key, *, connection: "Transaction | None" = None) -> bool:
        """Return False if no call waits with this key, as when it has begun already."""
        return self.app._call_store(connection).cancel(self.name, checked_key(key))

    async def schedule_async(
        self, *, connection: "AsyncTransaction | None" = None, **fields: Unpack[CallFields]
    ) -> Call:
        call = self._checked(**fields)
        return await self._awaited(connection, lambda store: store.schedule(self.name, call))

    async def cancel_async(self, key: Key, *, connection: "AsyncTransaction | None" = None) -> bool:
        text = checked_key(key)
        return await self._awaited(connection, lambda store: store.cancel(self.name, text))

    def _arguments_of(self, inputs: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """A call's `args` replace the job's, and its `kwargs` are added to the job's."""
        args = inputs.get("args") or self.fields.get("args", ())
        return list(args), {**self.fields.get("kwargs", {}), **inputs.get("kwargs", {})}

    def _misfit(self, inputs: Mapping[str, Any]) -> Text | None:
        args, kwargs = self._arguments_of(inputs)
        try:
            self._signature.bind(*args, **kwargs)
        except TypeError as error:
            return message(
                "arguments_do_not_fit",
                "The arguments do not fit {function}: {cause}",
                function=f"{self.function.__name__}{self._signature}",
                cause=error,
            )
        return None

    def _checked(
        self,
        args: object = None,
        kwargs: object = None,
        params: object = None,
        at: object = None,
        delay: object = None,
        key: Key | None = None,
        replace: bool = False,
        **unknown: object,
    ) -> NewCall:
        for name in unknown:
            refuse(
                message(
                    "argument_outside_kwargs",
                    "Give the time as delay or at, and the function's arguments in args or kwargs.",
                ),
                name,
            )
        call = new_call(
            key=key, at=at, delay=delay, replace=replace, args=args, kwargs=kwargs, params=params
        )
        if misfit := self._misfit(call.inputs):
            refuse(misfit, self.name)
        check_against_job(call, self.fields)
        return call

    async def _awaited(self, connection: Any, act: Callable[[CallStore], T]) -> T:
        import asyncio

        if hasattr(connection, "registry"):  # A scoped session stands for the real one.
            connection = connection()
        if hasattr(connection, "run_sync"):
            done: T = await connection.run_sync(lambda inner: act(self.app._call_store(inner)))
            return done
        return await asyncio.to_thread(act, self.app._call_store(connection))
