"""A real OpenID Connect provider on loopback. It needs an environment of its own."""

import os
import shutil
import subprocess
from contextlib import suppress

import httpx
import pytest

from tests.support.processes import free_port
from tests.support.waiting import wait_for

PROGRAM = os.environ.get("OIDC_PROVIDER_MOCK") or shutil.which("oidc-provider-mock")
needs_provider = pytest.mark.skipif(
    not PROGRAM, reason="oidc-provider-mock is not on PATH, and OIDC_PROVIDER_MOCK does not name it"
)


class Provider:
    def __init__(self):
        port = free_port()
        # To a browser this is another site than the service's 127.0.0.1, as a real provider is.
        self.url = f"http://localhost:{port}"
        command = [PROGRAM, "--port", str(port), "--require-nonce", "true"]
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        wait_for(self._answers)

    def add(self, subject, **claims):
        httpx.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()

    def close(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/jwks").is_success
