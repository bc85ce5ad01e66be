"""The addresses that hooks have. The key in the path is their only authority."""

import asyncio
import time
from collections import deque
from http import HTTPStatus

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.exceptions import HTTPException

from jobs.admin.admin import Admin
from jobs.admin.hooks import HookCall
from jobs.errors import JobclockError
from jobs.messages import message
from jobs.model import limits
from jobs.web.bodies import read_body
from jobs.web.problems import problem

_MINUTE = 60


class _Rates:
    """Counts each hook's requests of the last minute. Only the server's one thread uses it."""

    def __init__(self) -> None:
        self._times: dict[str, deque[float]] = {}

    def is_used_up(self, key: str) -> bool:
        times = self._times.get(key, deque())
        return len(times) == limits.HOOK_REQUESTS_A_MINUTE and times[0] > time.monotonic() - _MINUTE

    def count(self, key: str) -> None:
        self._times.setdefault(key, deque(maxlen=limits.HOOK_REQUESTS_A_MINUTE)).append(
            time.monotonic()
        )


def hook_routes(admin: Admin) -> APIRouter:
    router, rates = APIRouter(include_in_schema=False), _Rates()
    # Hooks take turns, so that a crowd of them leaves the processor to the jobs that are due.
    turn = asyncio.Lock()

    @router.api_route("/hooks/{key}", methods=["GET", "POST"])
    @router.api_route("/hooks/{key}/{ending}", methods=["GET", "POST"])
    async def call_hook(request: Request, key: str) -> Response:
        ending = request.path_params.get("ending", "")
        if rates.is_used_up(key):
            return _too_many()
        job = await run_in_threadpool(admin.hooks.job_of, key)
        if rates.is_used_up(key):  # Others may have been counted during the search.
            return _too_many()
        rates.count(key)
        is_ping = job.definition.is_external or bool(ending)
        if not is_ping and request.method != "POST":  # A preview of a link must start nothing.
            raise HTTPException(HTTPStatus.METHOD_NOT_ALLOWED)
        call = HookCall(
            key,
            bytes(await read_body(request, limits.HOOK_BYTES, None)),
            signature=request.headers.get("x-hub-signature-256"),
            delivery=request.headers.get("x-github-delivery")
            or request.headers.get("idempotency-key"),
            event=request.headers.get("x-github-event"),
        )
        async with turn:
            if is_ping:
                await run_in_threadpool(admin.hooks.ping, call, ending)
                return PlainTextResponse(
                    "OK",
                    headers={
                        "Ping-Body-Limit": str(limits.HOOK_BYTES),
                        "Cache-Control": "no-store",
                    },
                )
            answer = await run_in_threadpool(admin.hooks.start, call)
        return JSONResponse(
            answer.model_dump(), HTTPStatus.ACCEPTED if answer.created else HTTPStatus.OK
        )

    return router


def _too_many() -> Response:
    error = JobclockError(
        message(
            "hook_too_often",
            "A hook takes {limit} requests a minute at most.",
            limit=limits.HOOK_REQUESTS_A_MINUTE,
        )
    )
    error.status = HTTPStatus.TOO_MANY_REQUESTS
    response = problem(error)
    response.headers["Retry-After"] = str(_MINUTE)
    return response
