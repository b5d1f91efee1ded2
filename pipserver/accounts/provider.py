"""Talking to an OpenID Connect provider: the authorization code flow, with PKCE. Nothing here touches the database."""

import logging
import secrets
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from pipserver.config import Settings
from pipserver.errors import Forbidden, Unavailable

PATIENCE = 5.0  # seconds, for each answer
_CLOCKS_MAY_DIFFER = 120  # seconds
_LATELY = 300  # seconds
_SIGNATURES = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]

_log = logging.getLogger(__name__)
# A provider that hangs must not take the threads that people who are signed in need.
_calling = threading.BoundedSemaphore(2)


class Attempt(NamedTuple):
    """The random values that tie the provider's answer to the browser that asked for it."""

    state: str
    nonce: str
    verifier: str

    @classmethod
    def new(cls) -> Self:
        return cls(*(secrets.token_urlsafe(32) for _ in cls._fields))


class Identity(NamedTuple):
    """Whom the provider vouches for. Only the issuer and the subject together identify them."""

    issuer: str
    subject: str
    name: str
    groups: frozenset[str]
    checked: float | None = None  # when the provider last had them prove it, in Unix time, if it says

    @property
    def was_only_remembered(self) -> bool:
        """A provider may ignore the request to ask again, and whoever is at the browser can take it out."""
        return self.checked is not None and self.checked < time.time() - _LATELY


def address_to_visit(settings: Settings, attempt: Attempt, back_to: str, *, ask_again: bool = False) -> str:
    """With `ask_again`, the provider is told to check the person even if it remembers them."""
    with _conversation(settings, back_to) as (client, described):
        address, _ = client.create_authorization_url(
            described["authorization_endpoint"],
            state=attempt.state,
            nonce=attempt.nonce,
            code_verifier=attempt.verifier,
            **({"prompt": "login", "max_age": "0"} if ask_again else {}),
        )
    return str(address)


def identify(settings: Settings, attempt: Attempt, back_to: str, code: str) -> Identity:
    """Exchanges the code that the browser brought back, and checks what the provider says."""
    from authlib.oidc.core import CodeIDToken
    from joserfc import jwk, jwt

    with _conversation(settings, back_to) as (client, described):
        tokens = client.fetch_token(described["token_endpoint"], code=code, code_verifier=attempt.verifier)
        keys = jwk.KeySet.import_key_set(_json(client.get(described["jwks_uri"], withhold_token=True)))
        signed = jwt.decode(tokens["id_token"], keys, algorithms=_SIGNATURES)
        ours = {"iss": [described["issuer"]], "aud": [settings.oidc_client_id]}
        expected: Any = {claim: {"essential": True, "values": values} for claim, values in ours.items()}
        known = {"nonce": attempt.nonce, "client_id": settings.oidc_client_id, "access_token": tokens["access_token"]}
        CodeIDToken(signed.claims, signed.header, expected, known).validate(leeway=_CLOCKS_MAY_DIFFER)
        claims = dict(signed.claims)
        # Some providers keep the token small, and give groups and names only when asked.
        if not (_groups(claims, settings.oidc_groups_claim) and _name(claims)) and "userinfo_endpoint" in described:
            more = _json(client.get(described["userinfo_endpoint"]))
            claims = more | claims if more["sub"] == claims["sub"] else claims
        subject, groups = str(claims["sub"]), _groups(claims, settings.oidc_groups_claim)
        return Identity(claims["iss"], subject, _name(claims) or subject, groups, signed.claims.get("auth_time"))


@contextmanager
def _conversation(settings: Settings, back_to: str) -> Iterator[tuple[Any, dict[str, Any]]]:
    """A client, and the provider's description of itself. Whatever goes wrong becomes a refusal, and is logged."""
    # Imported late: they are slow to load, and most servers have no provider.
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.requests_client import OAuth2Session
    from joserfc.errors import JoseError
    from requests import RequestException

    away = Unavailable(f"The sign-in service of {settings.oidc_name} is not answering. Try again in a moment.")
    if not _calling.acquire(timeout=1):
        raise away
    try:
        with OAuth2Session(
            settings.oidc_client_id,
            settings.oidc_client_secret,
            scope=" ".join(dict.fromkeys(("openid", *settings.oidc_scopes))),
            redirect_uri=back_to,
            code_challenge_method="S256",
            default_timeout=PATIENCE,
        ) as client:
            issuer = str(settings.oidc_issuer).rstrip("/")
            described = _json(client.request("GET", f"{issuer}/.well-known/openid-configuration", withhold_token=True))
            if described["issuer"].rstrip("/") != issuer:
                raise ValueError(f"The provider calls itself {described['issuer']}, but oidc_issuer is {issuer}.")
            yield client, described
    except (AuthlibBaseError, JoseError, ValueError, LookupError, TypeError, AttributeError) as fault:
        _log.warning("The OpenID Connect provider's answer was refused: %r", fault)
        raise Forbidden(
            f"The answer from {settings.oidc_name} could not be accepted, so you are not signed in. "
            "Try again. If it goes on, an admin will find the cause in the server's log."
        ) from None
    except RequestException as fault:
        _log.warning("The OpenID Connect provider did not answer: %r", fault)
        raise away from None
    finally:
        _calling.release()


def _json(response: Any) -> Any:
    response.raise_for_status()
    return response.json()


def _name(claims: Mapping[str, Any]) -> str:
    return str(claims.get("preferred_username") or claims.get("email") or claims.get("name") or "")


def _groups(claims: Mapping[str, Any], claim: str) -> frozenset[str]:
    """`claim` is a claim's whole name, which may be an address with dots in it, or else a path of nested names."""
    found: Any = claims
    for part in [claim] if claim in claims else claim.split("."):
        found = found.get(part) if isinstance(found, Mapping) else None
    return frozenset([found] if isinstance(found, str) else map(str, found or ()))
