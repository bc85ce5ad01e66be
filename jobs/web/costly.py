"""Runs costly requests one at a time, so that together they cannot make jobs late.

All threads share one processor, and each busy request would take a part of it from the planner. A
request that waits here occupies no thread.
"""

import asyncio
from collections import defaultdict
from collections.abc import Hashable
from contextlib import AsyncExitStack

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from jobs.model.access import Actor

_KEY = "jobclock.costly"


class CostlyWork:
    """The locks that one request has taken. It keeps them until it has been answered."""

    def __init__(
        self, large_bodies: dict[Hashable, asyncio.Lock], calculations: asyncio.Lock
    ) -> None:
        self._large_bodies, self.calculations = large_bodies, calculations
        self._has_large_body = False
        self.locks = AsyncExitStack()

    @staticmethod
    def of(request: Request) -> "CostlyWork":
        work: CostlyWork = request.scope[_KEY]
        return work

    async def begin_large_body(self, actor: Actor) -> None:
        """Each role and team has its own lock, so that a slow upload holds up nobody else."""
        if not self._has_large_body:
            await self.locks.enter_async_context(
                self._large_bodies[actor.highest_role, actor.scope]
            )
            self._has_large_body = True


class CostlyRequests:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._large_bodies: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._calculations = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        work = scope[_KEY] = CostlyWork(self._large_bodies, self._calculations)
        async with work.locks:
            await self._app(scope, receive, send)
