"""Finds the routes and the metrics by asking a real service, on an empty database of its own."""

import json
import os
import re
import secrets
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import httpx
from fastapi.openapi.utils import get_openapi

from jobs.web.fess import routes as fess
from tools.surface.comparing import Entries


def routes_and_metrics() -> tuple[Entries, set[str]]:
    with _service() as service:
        paths = service.get("/openapi.json").raise_for_status().json()["paths"]
        exposition = service.get("/metrics").raise_for_status().text
    # The service's document leaves out Fess's routes, some of which share one name.
    with warnings.catch_warnings(action="ignore"):
        paths |= get_openapi(title="Fess", version="1", routes=fess.router.routes)["paths"]
    routes = {
        f"{method.upper()} {path}": sorted(
            each["name"]
            for each in operation.get("parameters", [])
            if each["in"] != "path" and each["name"] != "authorization"
        )
        for path, operations in paths.items()
        for method, operation in operations.items()
    }
    metrics = re.findall(r"^# TYPE (\w+)", exposition, re.MULTILINE)
    # Prometheus's library adds a `_created` series to each counter and histogram.
    own = {name for name in metrics if not name.endswith("_created")}
    return {"GET /openapi.json": [], **routes}, own


@contextmanager
def _service() -> Iterator[httpx.Client]:
    token = secrets.token_hex()
    # The developer's own settings could point at a real database.
    env = {name: value for name, value in os.environ.items() if not name.startswith("JOBCLOCK_")}
    command = [sys.executable, "-m", "jobs", "serve", "--port=0", "--log-format=json"]
    with TemporaryDirectory() as home:
        env |= {"JOBCLOCK_HOME": home, "JOBCLOCK_ADMIN_TOKEN": token}
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
            try:
                headers = {"Authorization": f"Bearer {token}"}
                url = _url_when_ready(process)
                with httpx.Client(
                    base_url=url, headers=headers, timeout=60, trust_env=False
                ) as client:
                    yield client
            finally:
                process.terminate()
                process.communicate()


def _url_when_ready(process: "subprocess.Popen[str]") -> str:
    lines = []
    for line in process.stderr or ():
        if '"service.ready"' in line:
            return str(json.loads(line)["url"])
        lines.append(line)
    raise RuntimeError("The service did not start.\n" + "".join(lines))
