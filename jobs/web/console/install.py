"""Adds the console to the site, as an application that gets what the API has no route for."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from urllib.parse import urlencode

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers
from starlette.routing import Match
from starlette.types import Receive, Scope, Send

from jobs.admin.admin import Admin
from jobs.web.console import pages
from jobs.web.console.errors import answer_errors_with_pages
from jobs.web.console.middleware import BrowserSettings
from jobs.web.console.request import ConsoleConfig
from jobs.web.middleware import varying
from jobs.web.paths import best_match

# The modules come in alphabetical order, so /jobs/new (editing) is matched before /jobs/{job}.
_PAGES = [import_module(f"{pages.__name__}.{each.name}") for each in iter_modules(pages.__path__)]


def install_console(site: FastAPI, admin: Admin) -> FastAPI:
    """Return the console's own application."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.console = ConsoleConfig(admin)
    for module in _PAGES:
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    answer_errors_with_pages(app)
    show_page, answer_not_found = BrowserSettings(app), site.router.default

    async def when_the_api_has_no_route(scope: Scope, receive: Receive, send: Send) -> None:
        if best_match([app], scope) is not Match.NONE:
            return await show_page(scope, receive, send)
        wants_page = "text/html" in Headers(scope=scope).get("accept", "")
        if wants_page and not scope["path"].startswith("/api/"):
            return await show_page(scope, receive, varying("Accept", send))
        return await answer_not_found(scope, receive, send)

    site.router.default = when_the_api_has_no_route
    return app


def first_admin_link(admin: Admin, url: str) -> str | None:
    key = admin.users.invitation()
    return key and f"{url}/setup?{urlencode({'key': key})}"
