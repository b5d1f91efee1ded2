import pytest
from sqlalchemy import bindparam, select, update

from pipserver.db.raw import RawStatement
from pipserver.db.tables.accounts import users

AFTER = select(users.c.name).where(users.c.name > bindparam("after"), users.c.role != "admin").order_by("name").limit(2)
NAMES = RawStatement(AFTER)
PROMOTE = RawStatement(update(users).where(users.c.name == bindparam("who")).values(role="admin"))


def test_a_raw_statement_gives_what_the_plain_one_does(db, cast):
    with db.read() as conn:
        for after in ["", "ann", "z", "100%'"]:
            assert NAMES.rows(conn, {"after": after}) == [tuple(row) for row in conn.execute(AFTER, {"after": after})]


def test_a_raw_write_is_part_of_its_transaction(db, cast):
    with db.write() as conn:
        PROMOTE.rows(conn, {"who": "ann"})
    with pytest.raises(ZeroDivisionError), db.write() as conn:
        PROMOTE.rows(conn, {"who": "bob"})
        raise ZeroDivisionError
    with db.read() as conn:
        assert NAMES.rows(conn, {"after": ""}) == [("bob",), ("otto",)]
