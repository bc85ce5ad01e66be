"""Wires the parts into a running service."""

import os
import select
import signal
import socket
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress

from starlette.types import ASGIApp

from jobs.admin.admin import Admin
from jobs.admin.served_files import ReadFiles, Reloader, apply_served_files
from jobs.errors import JobclockError, SetupError, UnavailableError
from jobs.formats.job_file import JobFile
from jobs.home import ADMIN_TOKEN, DATABASE, SECRET_KEY, SERVICE_URL
from jobs.log import log, logging_to_stderr
from jobs.memory import releasing_memory, tune_garbage_collector
from jobs.messages import Message, message
from jobs.service.loop import Loop, any_duty_hangs
from jobs.service.service import Service
from jobs.service.systemd import notify
from jobs.settings import Settings, ignored_variables
from jobs.store.catalog import nodes, secrets
from jobs.store.catalog.secrets import Vault
from jobs.store.db.backup import back_up_before_migration
from jobs.store.db.clock import Clock
from jobs.store.db.database import Database
from jobs.store.db.integrity import find_old_sqlite, find_read_only
from jobs.store.db.migrate import migrate
from jobs.store.db.service_lock import sole_service
from jobs.store.store import Store

_LAST_RELOAD_SECONDS = 10


def open_vault(settings: Settings) -> Vault:
    key = settings.secret_key
    return Vault(key.get_secret_value() if key else settings.data_folder.key(SECRET_KEY))


class Application:
    def __init__(
        self, settings: Settings, read_files: ReadFiles = list, *, clock: Clock | None = None
    ) -> None:
        self._settings, self._read_files, self._clock = settings, read_files, clock
        self._stopping = False
        self._reloading = False
        self._hurry = threading.Event()

    def run(self) -> None:
        """Serve until TERM or INT. A second signal cuts the wait for attempts short."""
        settings = self._settings
        # A HUP during the start is kept for later, since the files may have been read already.
        signal.signal(signal.SIGHUP, self._on_signal)
        with ExitStack() as stack:
            stack.enter_context(
                logging_to_stderr(as_json=settings.log_format == "json", level=settings.log_level)
            )
            for warning in ignored_variables():
                log.warning("setting.ignored", detail=warning)
            # The files of a large apply stay in memory until the start is over.
            with releasing_memory():
                self._start(stack, self._read_files())
            notify("READY=1")
            self._wait_for_signals()
            self._reload_loop.stop()
            notify("STOPPING=1")
            log.info("service.stopping")

    def _start(self, stack: ExitStack, files: Sequence[JobFile]) -> None:
        settings, home = self._settings, self._settings.data_folder
        home.create()
        if warning := home.warning():
            log.warning("home.unprotected", detail=warning)
        if not settings.db:
            home.create_private_file(DATABASE)
        if not settings.admin_token:
            home.key(ADMIN_TOKEN)
        vault = open_vault(settings)
        database = Store(settings.database_url, clock=self._clock, idle_limit=settings.node_timeout)
        stack.enter_context(closing(database))
        if problem := find_old_sqlite(database) or find_read_only(database):
            raise SetupError(problem)
        stack.enter_context(sole_service(database))
        web = None
        if settings.web:
            from jobs.web.server import WebServer

            web = stack.enter_context(closing(WebServer(settings.host, settings.port)))
        if backup := back_up_before_migration(database):
            log.info("database.backed_up", file=backup)
        migrate(database)
        _check_secret_key(database, vault)
        self._admin = Admin(database, settings, vault)
        site = self._create_site() if web else None
        tune_garbage_collector()
        apply_served_files(self._admin, files)

        # A reload has its own thread, so that signals and the watchdog never wait for the database.
        self._reloader = Reloader(self._admin, self._read_files, self._note_served_files)
        self._reload_loop = Loop("reload", self._reloader)
        self._reload_loop.start()
        stack.callback(self._reload_loop.join, _LAST_RELOAD_SECONDS)
        stack.callback(self._reload_loop.stop)

        # Until here, nothing needs cleaning up, so TERM and INT simply end the process.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)
        public_url = settings.public_url or (web.url if web else None)
        run_url = f"{public_url}/runs/" if public_url else None
        self._service = Service(database, settings, vault, run_url)
        stack.callback(log.info, "service.stopped")
        stack.callback(self._service.stop, self._hurry)
        self._note_served_files(files)
        self._service.start()
        if web and site:
            home.write(SERVICE_URL, web.url)
            stack.callback(home.withdraw, SERVICE_URL, web.url)
            web.start(site)
            self._invite_first_admin(settings.public_url or web.url)
        log.info(
            "service.ready",
            url=web and web.url,
            node=settings.node,
            database=database,
            home=home.path,
        )

    def _note_served_files(self, files: Sequence[JobFile]) -> None:
        """Every node can then warn a person who changes one of their jobs."""
        with self._admin.store.write() as tx:
            nodes.set_served_sources(tx, self._service.node.id, [file.source for file in files])

    def _create_site(self) -> ASGIApp:
        from jobs.web.site import create_site

        return create_site(self._admin, self._trouble)

    def _invite_first_admin(self, url: str) -> None:
        from jobs.web.console.install import first_admin_link

        if link := first_admin_link(self._admin, url):
            detail = message("first_admin", "Open this link to create the console's first admin.")
            log.info("console.setup", link=link, detail=detail)

    def _on_signal(self, number: int, _: object) -> None:
        if number == signal.SIGHUP:
            self._reloading = True
        elif self._stopping:
            self._hurry.set()
        else:
            self._stopping = True

    def _wait_for_signals(self) -> None:
        wakeups, wakeup = socket.socketpair()
        with wakeups, wakeup:
            wakeup.setblocking(False)
            signal.set_wakeup_fd(wakeup.fileno())
            while not self._stopping:
                if self._reloading:
                    self._reloading = False
                    self._reloader.request()
                    self._reload_loop.wake()
                elif select.select([wakeups], [], [], 1)[0]:
                    wakeups.recv(64)
                _reap_orphans()
                if not any_duty_hangs():
                    notify("WATCHDOG=1")
            signal.set_wakeup_fd(-1)

    def _trouble(self) -> dict[str, Message]:
        trouble = self._service.trouble()
        if self._stopping:
            trouble["service"] = message("shutting_down", "The service is shutting down.")
        try:
            self._admin.store.ping()
        except UnavailableError as error:
            trouble["database"] = error.message
        return trouble


def _check_secret_key(database: Database, vault: Vault) -> None:
    """Log each secret that the key cannot open.

    The service still starts, because it is needed to set those secrets again.
    """
    with database.read() as tx:
        stored = secrets.sealed(tx)
    for name, sealed in stored.items():
        try:
            vault.unseal(name, sealed)
        except JobclockError as error:
            log.error("secret.unreadable", detail=error.message)


def _reap_orphans() -> None:
    """Reap the scripts of a dead supervisor, which the service inherits if it is PID 1."""
    with suppress(ChildProcessError):
        while os.getpid() == 1 and os.waitpid(-1, os.WNOHANG)[0]:
            pass
