"""Settings: the defaults, then a TOML file, then `PIPSERVER_*` variables. `config.example.toml` explains each."""

import difflib
import ipaddress
import logging
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import msgspec
import platformdirs
from msgspec import Meta

from pipserver.errors import Invalid, Refusal

PREFIX = "PIPSERVER_"
_NOT_SETTINGS = {"config", "token", "url"}  # the settings file, and what scripts that call the API tend to export
# Plain HTTP only on this machine.
_SAFE_ISSUER = r"^(https://[^?#@\s]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/[^?#\s]*)?)$"
MAIL_ADDRESS = r"^[A-Za-z0-9.!#$%&'*+/=?^_`{|}~-]{1,64}@[A-Za-z0-9-]{1,63}(\.[A-Za-z0-9-]{1,63}){0,8}\Z"


class Settings(msgspec.Struct, kw_only=True):
    data_dir: str = msgspec.field(default_factory=lambda: platformdirs.user_data_dir("pipserver", appauthor=False))
    database_url: str = ""
    secret_key: Annotated[str, Meta(min_length=32)] | None = None

    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8000
    workers: Annotated[int, Meta(ge=1, le=256)] = 1
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    metrics_token: Annotated[str, Meta(min_length=16)] | None = None
    public_url: Annotated[str, Meta(pattern=r"^https?://[^/?#@\s]+/?$")] | None = None
    allowed_hosts: tuple[str, ...] = ()
    trusted_proxies: tuple[str, ...] = ()
    max_upload_mb: Annotated[int, Meta(ge=1, le=100_000)] = 200
    max_attachment_mb: Annotated[int, Meta(ge=1, le=1000)] = 20
    attachment_quota_mb: Annotated[int, Meta(ge=1, le=100_000)] = 500
    requests_per_minute: Annotated[int, Meta(ge=60)] = 120_000
    anonymous_requests_per_minute: Annotated[int, Meta(ge=60)] = 1_200

    login_hours: Annotated[float, Meta(gt=0, le=8760)] = 12
    idle_minutes: Annotated[float, Meta(ge=5, le=525_600)] = 60
    token_days: Annotated[int, Meta(ge=1, le=3650)] = 90

    password_sign_in: bool = True
    oidc_issuer: Annotated[str, Meta(pattern=_SAFE_ISSUER)] | None = None
    oidc_client_id: str = ""
    oidc_client_secret: str = ""
    oidc_name: str = "your organisation"
    oidc_scopes: tuple[str, ...] = ("openid", "profile", "email")
    oidc_groups_claim: str = "groups"
    oidc_admin_groups: tuple[str, ...] = ()
    oidc_supervisor_groups: tuple[str, ...] = ()
    oidc_analyst_groups: tuple[str, ...] = ()

    smtp_host: str = ""
    smtp_port: Annotated[int, Meta(ge=1, le=65535)] = 587
    smtp_security: Literal["starttls", "tls", "none"] = "starttls"
    smtp_user: str = ""
    smtp_password: str = ""
    mail_from: Annotated[str, Meta(pattern=MAIL_ADDRESS)] | None = None
    digest_hour: Annotated[int, Meta(ge=0, le=23)] = 6
    send_case_content: bool = False

    repeat_gap_items: Annotated[int, Meta(ge=1, le=1000)] = 10
    repeat_gap_hours: Annotated[float, Meta(gt=0, le=8760)] = 20

    assumed_sigma_l2: Annotated[float, Meta(gt=0, le=100)] | None = None

    def __post_init__(self) -> None:
        self.database_url = self.database_url or sqlite_url(Path(self.data_dir, "pipserver.db").expanduser())
        for proxy in self.trusted_proxies:
            try:
                ipaddress.ip_network(proxy)
            except ValueError:
                raise Invalid({"trusted_proxies": f"“{proxy}” is not an address or a network."}) from None
        if self.oidc_issuer and not (self.oidc_client_id and self.oidc_client_secret):
            raise Invalid({"oidc_issuer": "Set oidc_client_id and oidc_client_secret as well."})
        if self.oidc_issuer and not (self.oidc_admin_groups or self.oidc_supervisor_groups or self.oidc_analyst_groups):
            raise Invalid({"oidc_analyst_groups": 'Name the groups that may sign in, or "*" for everyone.'})
        if not self.password_sign_in and not self.oidc_issuer:
            raise Invalid({"password_sign_in": "Nobody could sign in. Set oidc_issuer first."})
        if self.smtp_host and not (self.mail_from and self.public_url):
            raise Invalid({"smtp_host": "Set mail_from as well, and public_url for the links in the mail."})
        if self.smtp_user and self.smtp_security == "none" and self.smtp_host not in ("localhost", "127.0.0.1", "::1"):
            raise Invalid({"smtp_security": 'The password would travel unencrypted. Choose "starttls" or "tls".'})

    @property
    def address(self) -> str:
        """Where people find the server, for the links that commands print."""
        host = "127.0.0.1" if self.host in ("0.0.0.0", "::") else self.host
        return (self.public_url or f"http://{f'[{host}]' if ':' in host else host}:{self.port}").rstrip("/")

    def but(self, **changes: Any) -> "Settings":
        return msgspec.structs.replace(self, **changes)


_TYPES = {field.name: field.type for field in msgspec.structs.fields(Settings)}


def sqlite_url(file: Path) -> str:
    """In a URL, `%` and `?` have meanings of their own."""
    return "sqlite:///" + str(file).replace("%", "%25").replace("?", "%3F")


def load_settings(path: str | Path | None = None) -> Settings:
    path = path or os.environ.get(f"{PREFIX}CONFIG")
    values, faults = {}, {}
    for name, value, source in [*(_in_file(Path(path)) if path else []), *_in_environment()]:
        if name not in _TYPES:
            meant = _near(name, 0.6)
            faults[source] = "There is no such setting." + (f" Did you mean {meant}?" if meant else "")
            continue
        try:
            values[name] = msgspec.convert(value, _TYPES[name], strict=not source.startswith(PREFIX))
        except msgspec.ValidationError as fault:
            faults[source] = f"{fault}."
    if faults:
        raise Invalid(faults)
    return Settings(**values)


def _in_file(path: Path) -> list[tuple[str, Any, str]]:
    try:
        written = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as fault:
        raise Refusal(f"Cannot read the settings in {path}: {fault}") from None
    return [(name, value, f"{name} in {path}") for name, value in written.items()]


def _in_environment() -> list[tuple[str, Any, str]]:
    found: list[tuple[str, Any, str]] = []
    for variable, text in os.environ.items():
        name = variable.removeprefix(PREFIX).lower()
        if not variable.startswith(PREFIX) or name in _NOT_SETTINGS or not text:
            continue
        if name in _TYPES or _near(name, 0.75):
            is_list = get_origin(_TYPES.get(name)) is tuple
            found.append((name, text.replace(",", " ").split() if is_list else text, variable))
        else:
            logging.getLogger(__name__).warning("%s is not a setting, and is ignored.", variable)
    return found


def _near(name: str, likeness: float) -> str | None:
    return next(iter(difflib.get_close_matches(name, _TYPES, 1, likeness)), None)
