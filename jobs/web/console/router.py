"""Registers the console's two kinds of route, each with the promise that it keeps."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from fastapi import APIRouter, Response

from jobs.web.console.request import ConsoleRequest

Handler = TypeVar("Handler", bound=Callable[..., Response])


class ConsoleRouter(APIRouter):
    def page(self, path: str, **options: Any) -> Callable[[Handler], Handler]:
        """All that a page reads comes from one state of the database."""

        def register(show: Handler) -> Handler:
            @self.get(path, **options)
            @wraps(show)
            def in_one_state(request: ConsoleRequest, **arguments: Any) -> Response:
                with request.admin.store.one_view():
                    return show(request, **arguments)

            return show

        return register

    def action(self, path: str, **options: Any) -> Callable[[Handler], Handler]:
        """An action happens once, however often its form is sent.

        It needs no handling of errors: errors.py shows the form again, with what was typed.
        """

        def register(act: Handler) -> Handler:
            @self.post(path, **options)
            @wraps(act)
            def only_once(request: ConsoleRequest, **arguments: Any) -> Response:
                if not request.typed.text("once"):
                    return act(request, **arguments)
                submission = request.session_key, request.path, request.typed.multi_items()
                return request.config.answers.once(submission, lambda: act(request, **arguments))

            return act

        return register
