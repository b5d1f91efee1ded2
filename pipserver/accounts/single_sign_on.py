"""Which account belongs to someone whom the provider vouches for.

Accounts are matched by issuer and subject, never by name: people can often choose their name at the provider.
An account has a password or a provider's identity, never both, so leaving the organisation leaves no way in.
"""

from sqlalchemy import Connection, select, update

from pipserver.accounts import links, second_factor
from pipserver.accounts.actors import SERVER, Role
from pipserver.accounts.credentials import Credential, revoke
from pipserver.accounts.events import AccountEvent, log_event
from pipserver.accounts.logins import start_login
from pipserver.accounts.people import add_people, clean_person, new_name
from pipserver.accounts.provider import Identity
from pipserver.accounts.users import find_user, get_user, set_role
from pipserver.config import Settings
from pipserver.db.database import Database
from pipserver.db.tables.accounts import credentials, users
from pipserver.errors import Conflict, Forbidden, Invalid


def sign_in(
    db: Database, settings: Settings, identity: Identity, address: str, *, link: str = "", joining: str = ""
) -> str:
    """The secret of a new login. Someone new gets an account, and everyone gets the role that their groups give.

    To take over an account that exists, they hold its one-time `link`, or are `joining` it with its password.
    """
    role = _role_of(settings, identity)
    if role is None:
        _turn_away(db, identity, address)
        raise Forbidden(f"At {settings.oidc_name}, you are in no group that may use this server. Ask an admin.")
    with db.write() as conn:
        name = name_of(conn, identity)
        claimed = _spend(conn, link) if link else joining
        if name and claimed and name != claimed:
            raise Conflict(f"You already sign in here as “{name}”, so you cannot also be “{claimed}”.")
        if name is None:
            name = claimed or _new_account(conn, identity, role)
            _connect(conn, name, identity)
        if not get_user(conn, SERVER, name).active:
            raise Forbidden("Your account here is deactivated. Ask an admin.")
        set_role(conn, SERVER, name, role)
        return start_login(conn, name, address, settings.login_hours)


def name_of(conn: Connection, identity: Identity) -> str | None:
    theirs = users.c.sso_issuer == identity.issuer, users.c.sso_subject == identity.subject
    return conn.scalar(select(users.c.name).where(*theirs))


def _role_of(settings: Settings, identity: Identity) -> Role | None:
    highest_first = {
        Role.ADMIN: settings.oidc_admin_groups,
        Role.SUPERVISOR: settings.oidc_supervisor_groups,
        Role.ANALYST: settings.oidc_analyst_groups,
    }
    return next((role for role, groups in highest_first.items() if {"*", *identity.groups} & set(groups)), None)


def _turn_away(db: Database, identity: Identity, address: str) -> None:
    """Someone who has left the groups keeps no login and no token."""
    with db.write() as conn:
        if name := name_of(conn, identity):
            revoke(conn, credentials.c.owner == name)
        log_event(conn, AccountEvent.IN_NO_GROUP, "", name or "", f"{identity.name[:200]!r} from {address}")


def _spend(conn: Connection, link: str) -> str:
    owner = links.spend(conn, link)
    if owner is None:
        raise Conflict("With single sign-on, the groups decide who is an admin. Just sign in.")
    if get_user(conn, SERVER, owner).has_second_factor:  # a link alone must not get round it
        raise Conflict("This account has a second factor. Ask an admin to remove it, then open the link again.")
    return owner


def _new_account(conn: Connection, identity: Identity, role: Role) -> str:
    try:
        if known := find_user(conn, clean_person(identity.name)):
            raise Conflict(
                f"Someone here is already called “{known.name}”. Ask an admin for a link. "
                "If that account is yours and you know its password, you can also connect it on its account page."
            )
        name = new_name(conn, identity.name)
    except Invalid as fault:
        raise Conflict(f"Your name cannot be used here. {fault.fields['name']} Ask an admin for a link.") from None
    add_people(conn, [name], role)
    return name


def _connect(conn: Connection, name: str, identity: Identity) -> None:
    values = {"sso_issuer": identity.issuer, "sso_subject": identity.subject, "password_hash": None}
    conn.execute(update(users).where(users.c.name == name).values(values))
    second_factor.remove(conn, SERVER, name)  # that is the provider's business now
    revoke(conn, credentials.c.owner == name, credentials.c.kind != Credential.TOKEN)
    log_event(conn, AccountEvent.PROVIDER_CONNECTED, name, name, identity.issuer)
