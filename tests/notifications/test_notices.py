import pytest
from sqlalchemy import select

from pipserver.accounts.actors import OPERATOR
from pipserver.accounts.users import set_active
from pipserver.db.tables.accounts import users
from pipserver.db.tables.notifications import inbox, notices
from pipserver.notifications.notices import Notice, Topic, notify


def tell(case, names, but="", **changes):
    with case.db.write() as tx:
        notify(tx, Notice(Topic.MENTION, case.id, "Look.", "/")._replace(**changes), names, but=but)


def told(case):
    with case.db.read() as conn:
        query = select(users.c.name).select_from(inbox.join(users).join(notices))
        return sorted(conn.scalars(query.where(notices.c.topic == Topic.MENTION)))


def test_nobody_is_told_of_their_own_act_or_after_being_deactivated(case):
    with case.db.write() as tx:
        set_active(tx, OPERATOR, "bob", False)
    tell(case, ["ann", "bob", "sam", "a stranger"], but="sam")
    assert told(case) == ["ann"]


def test_a_notice_is_undone_with_its_event(case):
    with pytest.raises(ZeroDivisionError), case.db.write() as tx:
        notify(tx, Notice(Topic.MENTION, case.id, "Look.", "/"), ["ann"])
        raise ZeroDivisionError
    assert told(case) == []


def test_the_same_words_are_not_repeated_while_they_are_unread(case):
    tell(case, ["ann"])
    tell(case, ["ann", "bob"])
    assert told(case) == ["ann", "bob"]
    tell(case, ["ann"], path="/elsewhere")
    assert told(case) == ["ann", "ann", "bob"]


def test_a_reminder_is_given_once(case):
    tell(case, ["ann"], once="late")
    tell(case, ["ann"], once="late", text="Look again.")
    assert told(case) == ["ann"]
