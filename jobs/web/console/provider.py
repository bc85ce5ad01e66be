"""Talks to the sign-on provider: OpenID Connect's code flow, with PKCE."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.requests_client import OAuth2Session
from requests.adapters import HTTPAdapter

from jobclock.tls import tls_context
from jobs.errors import UnauthorizedError, UnavailableError
from jobs.log import log
from jobs.messages import excerpt, message
from jobs.model.user import Person
from jobs.settings import Settings
from jobs.web.console.forms.inputs import as_items
from jobs.web.console.forms.layout import value_at

_TIMEOUT_SECONDS = 5
_LEEWAY_SECONDS = 30
# Anyone can begin a sign-on. If the provider hangs, threads must be left for signing in without it.
_AT_ONCE = 8


class BegunSignOn(NamedTuple):
    """What the browser must bring back, to show that it is the one that began the sign-on."""

    state: str
    nonce: str
    code_verifier: str
    redirect_uri: str


class _Adapter(HTTPAdapter):
    """It trusts the system's authorities too, since a company's provider often has its own."""

    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        super().init_poolmanager(*arguments, ssl_context=tls_context(), **options)


class _Session(OAuth2Session):
    def __init__(self, **options: Any) -> None:
        super().__init__(default_timeout=_TIMEOUT_SECONDS, **options)
        self.mount("https://", _Adapter())


class _Client(OAuth2Mixin[requests.Response], OpenIDMixin, BaseApp[requests.Response]):
    client_cls = _Session


class Provider:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._places = threading.BoundedSemaphore(_AT_ONCE)

    def begin(self, redirect_uri: str) -> tuple[str, BegunSignOn]:
        """Return the provider's page to send the browser to."""
        with self._client() as client:
            made = client.create_authorization_url(redirect_uri)
        return made["url"], BegunSignOn(
            made["state"], made["nonce"], made["code_verifier"], redirect_uri
        )

    def finish(self, begun: BegunSignOn, code: str) -> Person:
        with self._client() as client:
            token = client.fetch_access_token(
                begun.redirect_uri, code=code, code_verifier=begun.code_verifier
            )
            claims = client.parse_id_token(token, begun.nonce, leeway=_LEEWAY_SECONDS)
            if claims is None:
                raise ValueError("id_token")
            groups = self._groups_in(claims)
            if groups is None and client.server_metadata.get("userinfo_endpoint"):
                groups = self._groups_in(client.userinfo(token={**token, "userinfo": claims}))
        name = claims.get("preferred_username") or claims.get("email") or claims["sub"]
        return Person(claims["iss"], str(claims["sub"]), str(name), frozenset(groups or ()))

    def _groups_in(self, claims: Mapping[str, Any]) -> list[str] | None:
        """A claim's name may have dots of its own, or be a path such as `realm_access.roles`."""
        name = self._settings.oidc_groups_claim
        found = claims.get(name, value_at(dict(claims), name.split(".")))
        return None if found is None else list(map(str, as_items(found)))

    @contextmanager
    def _client(self) -> Iterator[_Client]:
        """Each use has a new one, so that new keys and addresses of the provider count at once."""
        if not self._places.acquire(blocking=False):
            raise _unavailable()
        settings, secret = self._settings, self._settings.oidc_client_secret
        issuer = settings.oidc_issuer or ""
        try:
            yield _Client(
                FrameworkIntegration("provider"),
                client_id=settings.oidc_client_id,
                client_secret=secret and secret.get_secret_value(),
                # Authlib refuses this document if it names another issuer.
                server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
                client_kwargs={
                    "scope": " ".join(dict.fromkeys(["openid", *settings.oidc_scopes.split()])),
                    "code_challenge_method": "S256",
                },
            )
        except requests.RequestException as error:
            log.warning("sign_on.failed", error=error)
            raise _unavailable() from None
        except (AuthlibBaseError, ValueError, RuntimeError) as error:
            log.warning("sign_on.failed", error=error)
            raise refused(str(error)) from None
        finally:
            self._places.release()


def refused(cause: str) -> UnauthorizedError:
    return UnauthorizedError(
        message("sign_on_refused", "The sign-on was not accepted: {cause}", cause=excerpt(cause))
    )


def _unavailable() -> UnavailableError:
    return UnavailableError(
        message(
            "provider_unavailable",
            "The sign-on provider does not answer. A user with a password can still sign in.",
        )
    )
