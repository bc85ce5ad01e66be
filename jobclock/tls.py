"""Decides which certificates our own requests trust, in the same way on every Python."""

import os
import ssl
import threading
from typing import Any

import certifi


class _Context(ssl.SSLContext):
    """Reads the authorities at the first handshake, since that is slow and http:// needs none."""

    with_certifi: bool
    is_loaded = False
    _loading = threading.Lock()

    def wrap_socket(self, *args: Any, **kwargs: Any) -> ssl.SSLSocket:
        self._load()
        return super().wrap_socket(*args, **kwargs)

    def wrap_bio(self, *args: Any, **kwargs: Any) -> ssl.SSLObject:
        self._load()
        return super().wrap_bio(*args, **kwargs)

    def _load(self) -> None:
        with self._loading:
            if not self.is_loaded:
                self.load_default_certs()
                if self.with_certifi:
                    self.load_verify_locations(certifi.where())
                self.is_loaded = True


def tls_context(*, with_certifi: bool = False) -> ssl.SSLContext:
    """Return a context that trusts the system's authorities, or those in `SSL_CERT_FILE`.

    `with_certifi` adds the public authorities of that package, unless a variable names others.

    The default context of Python 3.13 is not used, since it refuses an authority without a key
    usage. Plain `openssl req -x509` makes such a one, and curl accepts it.
    """
    context = _Context(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    are_named = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    context.with_certifi = with_certifi and not are_named
    return context
