"""People, API tokens and the log of account events."""

from typing import Any

from marshmallow import Schema, fields, validate

from pipserver.accounts import links, logins, second_factor, tokens, users
from pipserver.accounts.actors import Role
from pipserver.accounts.events import AccountEvent, list_events
from pipserver.api import Blueprint, Paging, actor, allow, db, page_of, paged, real, settings, transaction, until_reply
from pipserver.api.describing import optional, required
from pipserver.api.writing import reveals_secret
from pipserver.http.context import site_url, visitor
from pipserver.http.heavy_views import heavy, large_installation
from pipserver.notifications.mail import mail_link
from pipserver.people.renaming import merge_people, plan_merge, rename_person

blueprint = Blueprint("accounts", __name__, description="People, API tokens and the log of account events.")


class Caller(Schema):
    name = fields.String(required=True)
    role = fields.Enum(Role, by_value=True, required=True)


class PasswordChange(Schema):
    current_password = fields.String(required=True)
    password = fields.String(required=True)
    revoke_tokens = optional(fields.Boolean, "Every API token of yours ends, unless this is false.", load_default=True)


class Account(Schema):
    id = fields.Integer(required=True)
    name = fields.String(required=True)
    role = fields.String(required=True, validate=validate.OneOf([role.value for role in Role]))
    active = fields.Boolean(required=True)
    status = fields.String(required=True, validate=validate.OneOf(["active", "invited", "no login", "deactivated"]))
    single_sign_on = fields.Boolean(required=True)
    has_second_factor = fields.Boolean(required=True)
    created = fields.String(required=True)


class AccountSearch(Paging):
    q = optional(fields.String, "Part of a name.", load_default="")


class AccountChange(Schema):
    role = fields.Enum(Role, by_value=True)
    active = fields.Boolean()


class NewName(Schema):
    name = fields.String(required=True)
    reason = optional(fields.String, "For the trail of each of their scenarios.", load_default="")


class Merge(Schema):
    into = required(fields.String, "The other person's name, which is kept.")
    reason = required(fields.String, "For the trail of each of their scenarios.")


class MergeOptions(Schema):
    dry_run = optional(fields.Boolean, "Say what would happen, and store nothing.", load_default=False)


class Renamed(Schema):
    id = required(fields.Integer, "Of the account that lasts.", attribute="account.id")
    name = fields.String(required=True, attribute="new")
    effects = fields.List(fields.String(), required=True, attribute="sentences")


class SignInPolicy(Schema):
    second_factor = fields.Enum(second_factor.Required, by_value=True, required=True)


class Invitation(Schema):
    name = fields.String(required=True)
    address = optional(fields.String, "Their mail address.", load_default="")
    role = fields.Enum(Role, by_value=True)


class OneTimeLink(Schema):
    name = fields.String(required=True)
    url = fields.String(required=True)
    mailed_to = required(fields.String, "Where a link is being mailed, if one is.", allow_none=True)
    hours = required(fields.Integer, "How long it works.")


class ApiToken(Schema):
    id = fields.Integer(required=True)
    owner = fields.String(required=True)
    label = fields.String(required=True)
    created = fields.String(required=True)
    expires = fields.String(required=True)
    last_used = fields.String(required=True, allow_none=True)


class TokenFilter(Paging):
    everyone = optional(fields.Boolean, "For admins: other people's too.", load_default=False)


class TokenRequest(Schema):
    current_password = required(fields.String, "So that a stolen token cannot make another.")
    label = fields.String()
    days = fields.Integer(validate=validate.Range(1, tokens.LONGEST_DAYS))


class MadeToken(ApiToken):
    token = required(fields.String, "The secret. It cannot be had again.")


class AccountEventSchema(Schema):
    id = fields.Integer(required=True)
    time = fields.String(required=True)
    event = fields.String(required=True, validate=validate.OneOf([event.name.lower() for event in AccountEvent]))
    description = fields.String(required=True)
    actor = fields.String(required=True)
    subject = fields.String(required=True)
    detail = fields.String(required=True)


class AccountEventFilter(Paging):
    subject = optional(fields.String, "Only this person's.")


@blueprint.get("/me")
@allow.signed_in
@blueprint.response(200, Caller)
def me() -> Any:
    """Whose token this is."""
    return real(actor)._asdict()


@blueprint.put("/me/password")
@allow.signed_in
@reveals_secret
@blueprint.arguments(PasswordChange)
@blueprint.response(204)
@blueprint.alt_response(429, description="Too many wrong passwords.")
def change_password(body: dict[str, Any]) -> None:
    """Change your password, which signs out every browser and revokes your tokens."""
    logins.change_password(db, actor, address=visitor(), **body)


@blueprint.get("/users")
@allow.admin
@blueprint.arguments(AccountSearch, location="query")
@blueprint.response(200, page_of(Account))
def list_users(query: dict[str, Any]) -> Any:
    """List people."""
    with db.read() as conn:
        return paged(*users.list_users(conn, actor, query["q"], limit=query["limit"], offset=query["offset"]), query)


@blueprint.post("/users")
@allow.supervisor
@reveals_secret
@blueprint.arguments(Invitation)
@blueprint.response(201, OneTimeLink)
def invite(body: dict[str, Any]) -> Any:
    """Invite someone. A supervisor can invite new analysts only."""
    return _handed_over(links.invite(transaction(), actor, body["name"], body.get("role")), body["address"])


@blueprint.get("/users/<int:user_id>")
@allow.admin
@blueprint.response(200, Account)
def get_user(user_id: int) -> Any:
    """Read one person's account."""
    with db.read() as conn:
        return users.get_user(conn, actor, user_id)


@blueprint.patch("/users/<int:user_id>")
@allow.admin
@blueprint.arguments(AccountChange)
@blueprint.response(200, Account)
def change_user(body: dict[str, Any], user_id: int) -> Any:
    """Change a role, deactivate or reactivate."""
    if "role" in body:
        users.set_role(transaction(), actor, user_id, body["role"])
    if "active" in body:
        users.set_active(transaction(), actor, user_id, body["active"])
    return users.get_user(transaction(), actor, user_id)


@blueprint.post("/users/<int:user_id>/rename")
@allow.admin
@heavy("Renaming", when=large_installation)
@blueprint.arguments(NewName)
@blueprint.response(200, Renamed)
def rename(body: dict[str, Any], user_id: int) -> Any:
    """Give someone another name. Their estimates, scenarios and tokens follow."""
    return rename_person(db, real(actor), user_id, **body, hold=until_reply)


@blueprint.post("/users/<int:user_id>/merge")
@allow.admin
@heavy("Working out the merge", when=large_installation)
@blueprint.arguments(Merge)
@blueprint.arguments(MergeOptions, location="query")
@blueprint.response(200, Renamed)
def merge(body: dict[str, Any], query: dict[str, Any], user_id: int) -> Any:
    """Make this person and another one. It cannot be undone."""
    if query["dry_run"]:
        with db.read() as conn:
            return plan_merge(conn, real(actor), user_id, **body)
    return merge_people(db, real(actor), user_id, **body, hold=until_reply)


@blueprint.post("/users/<int:user_id>/link")
@allow.admin
@reveals_secret
@blueprint.response(201, OneTimeLink)
def reset_link(user_id: int) -> Any:
    """Make a one-time link to set a password. It cancels any earlier link."""
    return _handed_over(links.reset_link(transaction(), actor, user_id))


def _handed_over(link: links.Link, address: str = "") -> dict[str, Any]:
    mailed_to = mail_link(transaction(), actor, settings, link, address)
    return {**link._asdict(), "url": site_url() + link.path, "mailed_to": mailed_to or None}


@blueprint.delete("/users/<int:user_id>/second-factor")
@allow.admin
@blueprint.response(204)
def remove_second_factor(user_id: int) -> None:
    """Remove the second factor of someone who has lost it, which signs them out."""
    second_factor.remove_lost(transaction(), actor, users.get_user(transaction(), actor, user_id).name)


@blueprint.get("/sign-in-policy")
@allow.admin
@blueprint.response(200, SignInPolicy)
def sign_in_policy() -> Any:
    """Read who must have a second factor."""
    with db.read() as conn:
        return {"second_factor": second_factor.required_of(conn)}


@blueprint.put("/sign-in-policy")
@allow.admin
@blueprint.arguments(SignInPolicy)
@blueprint.response(200, SignInPolicy)
def set_sign_in_policy(body: dict[str, Any]) -> Any:
    """Choose who must have a second factor. Those who lack one are signed out."""
    second_factor.require(transaction(), actor, body["second_factor"])
    return body


@blueprint.get("/tokens")
@allow.signed_in
@blueprint.arguments(TokenFilter, location="query")
@blueprint.response(200, page_of(ApiToken))
def list_tokens(query: dict[str, Any]) -> Any:
    """List your tokens that are in force."""
    owner = None if query.pop("everyone") else actor.name
    with db.read() as conn:
        return paged(*tokens.list_tokens(conn, actor, owner, **query), query)


@blueprint.post("/tokens")
@allow.signed_in
@reveals_secret
@blueprint.arguments(TokenRequest)
@blueprint.response(201, MadeToken)
@blueprint.alt_response(429, description="Too many wrong passwords.")
def create_token(body: dict[str, Any]) -> Any:
    """Make a token of your own. With single sign-on there is no password, so use your account page."""
    logins.confirm_password(db, actor, body.pop("current_password"), visitor())
    asked = {"days": settings.token_days, **body}
    token, secret = tokens.create_token(transaction(), actor, usual_days=settings.token_days, **asked)
    return {**token._asdict(), "token": secret}


@blueprint.delete("/tokens/<int:token_id>")
@allow.signed_in
@blueprint.response(204)
def revoke_token(token_id: int) -> None:
    """Revoke one of your tokens. An admin can revoke anyone's."""
    tokens.revoke_token(transaction(), actor, token_id)


@blueprint.get("/account-events")
@allow.admin
@blueprint.arguments(AccountEventFilter, location="query")
@blueprint.response(200, page_of(AccountEventSchema))
def account_events(query: dict[str, Any]) -> Any:
    """Read the log of account events, newest first."""
    with db.read() as conn:
        return paged(*list_events(conn, actor, **query), query)
