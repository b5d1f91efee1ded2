"""One transaction for each writing call, which also stores the reply under the call's `Idempotency-Key`."""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import wraps
from typing import Any, TypeVar

from flask import Response, g, make_response, request
from sqlalchemy import Connection, bindparam, delete, insert, select
from sqlalchemy.exc import IntegrityError

from pipserver.db.stamps import now
from pipserver.db.tables.accounts import replies
from pipserver.errors import Invalid, Refusal
from pipserver.http import actor, db
from pipserver.http.allow import View

KEPT_HOURS = 24
KEY_PATTERN = "^[!-~]{1,200}$"
T = TypeVar("T")

_STORED = select(replies).where(
    replies.c.caller == bindparam("caller"), replies.c.key == bindparam("key"), replies.c.created >= bindparam("since")
)
_FORGET = delete(replies).where(replies.c.created < bindparam("since"))
_STORE = insert(replies)


def transaction() -> Connection:
    """This call's write transaction. It commits once the reply is built, and rolls back if the view raises."""
    if "transaction" not in g:
        until_reply(db.write())
    return g.transaction


def until_reply(manager: AbstractContextManager[T]) -> AbstractContextManager[T]:
    """The `hold` for a use case that makes its own transactions. Its last one becomes this call's."""
    entered = g.writing.enter_context(manager)
    if isinstance(entered, Connection):
        g.transaction = entered
    return nullcontext(entered)


def reveals_secret(view: View) -> View:
    """The request or its reply holds a secret that must not be stored, so the view ignores `Idempotency-Key`."""
    vars(view)["reveals_secret"] = True
    return view


def committing(view: Callable[..., Any]) -> Callable[..., Response]:
    @wraps(view)
    def commit(**values: Any) -> Response:
        key = None if hasattr(view, "reveals_secret") else request.headers.get("Idempotency-Key")
        once = None if key is None else _Once(key)
        if once and (reply := once.earlier_reply()):
            return reply
        try:
            with ExitStack() as g.writing:
                reply = make_response(view(**values))
                if once and reply.status_code < 400:
                    once.store(reply)
        except (Refusal, IntegrityError):
            # A twin of this call may have committed while this one waited for its turn.
            if once and (reply := once.earlier_reply()):
                return reply
            raise
        return reply

    return commit


class _Once:
    def __init__(self, key: str) -> None:
        if not re.fullmatch(KEY_PATTERN, key):
            raise Invalid({"Idempotency-Key": "Use 1 to 200 ASCII characters and no spaces, such as a UUID."})
        self.which = {"caller": actor.name, "key": key}
        self.digest = _request_digest()

    def earlier_reply(self) -> Response | None:
        with db.read() as conn:
            row = conn.execute(_STORED, {**self.which, "since": now(hours=-KEPT_HOURS)}).first()
        if row is None:
            return None
        if row.request_digest != self.digest:
            raise Invalid({"Idempotency-Key": "This key was used for a different request. Use a new one."})
        return Response(row.body, row.status, {**json.loads(row.headers), "Idempotent-Replayed": "true"})

    def store(self, reply: Response) -> None:
        conn = transaction()
        conn.execute(_FORGET, {"since": now(hours=-KEPT_HOURS)})
        answer = {"status": reply.status_code, "headers": json.dumps(dict(reply.headers)), "body": reply.get_data()}
        conn.execute(_STORE, {**self.which, **answer, "request_digest": self.digest, "created": now()})


def _request_digest() -> str:
    parts: list[object] = [request.method, request.full_path]
    if request.mimetype == "multipart/form-data":  # its boundary differs from one try to the next
        parts += request.form.items(multi=True)
        for name, file in request.files.items(multi=True):
            parts += [name, file.filename, hashlib.file_digest(file.stream, "sha256").digest()]  # type: ignore[call-overload]
            file.stream.seek(0)
    else:
        parts.append(hashlib.file_digest(g.body, "sha256").digest())
        g.body.seek(0)
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
