"""Where the console joins the site: it is an application of its own, behind the API's routes."""

from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from jobs.admin.admin import Admin
from jobs.web.console.errors import answer_errors_with_pages
from jobs.web.console.middleware import BrowserSettings, SubPath, has_route
from jobs.web.console.pages import (
    access,
    calendars,
    channels,
    cluster,
    editing,
    history,
    importing,
    jobs,
    overview,
    runs,
    signing_in,
)
from jobs.web.console.request import ConsoleConfig

# Editing comes before jobs, or /jobs/new would be a job's page.
_PAGES = (
    signing_in,
    overview,
    editing,
    importing,
    jobs,
    history,
    runs,
    cluster,
    calendars,
    channels,
    access,
)


def install_console(site: FastAPI, admin: Admin) -> None:
    config = ConsoleConfig(admin)
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.console = config
    for pages in _PAGES:
        app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    answer_errors_with_pages(app)
    show_page, answer_not_found = BrowserSettings(app), site.router.default

    async def when_the_api_has_no_route(scope: Scope, receive: Receive, send: Send) -> None:
        wants_page = "text/html" in Headers(scope=scope).get("accept", "")
        is_ours = (wants_page and not scope["path"].startswith("/api/")) or has_route([app], scope)
        await (show_page if is_ours else answer_not_found)(scope, receive, send)

    site.router.default = when_the_api_has_no_route
    if config.prefix:
        site.add_middleware(SubPath, prefix=config.prefix, serves=partial(has_route, [site, app]))


def first_admin_link(admin: Admin, url: str) -> str | None:
    key = admin.users.invitation()
    return key and f"{url}/setup?{urlencode({'key': key})}"
