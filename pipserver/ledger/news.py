"""Whom a change to a scenario concerns. Every commit asks here, so no use case has to remember to."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from pipserver.inference.decisions.tolerance import meets
from pipserver.inference.posterior import log_odds
from pipserver.ledger.events import Event
from pipserver.ledger.format import Entry
from pipserver.ledger.history import posterior_after
from pipserver.ledger.preparing import Prepared
from pipserver.ledger.scenario import Posterior, Scenario
from pipserver.ledger.setup import Decision, Setup
from pipserver.ledger.supervising import supervisors
from pipserver.notifications.notices import Notice, Topic, notify

MOST_NOTICES = 20  # on one topic from one commit. More, as from a large import, are summed up in one
_SUMMED_UP = {
    Topic.WORK: ("There is new work in one or more of your scenarios.", "/work"),
    Topic.THRESHOLD: ("A decision's threshold was crossed in one or more of your scenarios.", "/attention"),
}


class News(NamedTuple):
    notice: Notice
    names: Collection[str]


def announce(tx: Connection, stored: Iterable[Prepared]) -> None:
    by_topic = defaultdict(list)
    for one in stored:
        for news in _news_of(tx, one):
            by_topic[news.notice.topic].append(news)
    for topic, each in by_topic.items():
        if len(each) > MOST_NOTICES and topic in _SUMMED_UP:
            each = [News(Notice(topic, None, *_SUMMED_UP[topic]), {name for news in each for name in news.names})]
        for news in each:
            notify(tx, news.notice, news.names)


def tell_of_work(tx: Connection, scenario: Scenario, names: Collection[str], *, but: str = "") -> None:
    """For work that is asked of some people only."""
    notify(tx, _work_in(scenario), names, but=but)


def _news_of(conn: Connection, change: Prepared) -> Iterator[News]:
    before, after = change.before, change.after
    if after.setup.live_decisions and _crosses_a_threshold(change):
        # Which threshold, and which way, would tell a supervisor who also estimates more than blindness allows.
        text = f"The odds have crossed a decision's threshold in “{after.name}”."
        path = f"/scenarios/{after.id}/decisions?at={after.head}"
        yield News(Notice(Topic.THRESHOLD, after.id, text, path), supervisors(conn, after.setup))
    if after.setup is before.setup:  # as after a plain save
        return
    entries = [posting.entry for posting in change.postings]
    if _brings_work(before, after):
        yield News(_work_in(after), _estimators(after.setup) - {entry.actor for entry in entries})
    for entry in entries:
        for notice, names in _news_of_entry(entry, before.setup, after):
            yield News(notice, set(names) - {entry.actor})


def _news_of_entry(entry: Entry, before: Setup, scenario: Scenario) -> Iterator[News]:
    setup, name = scenario.setup, f"“{scenario.name}”"
    if entry.event == Event.MEMBERS and entry.analyst in setup.members and entry.analyst not in before.members:
        path = "/work" if setup.members[entry.analyst] == "analyst" else f"/scenarios/{scenario.id}"
        text = f"{entry.actor} made you a member of {name}."
        yield News(Notice(Topic.MEMBERSHIP, scenario.id, text, path), [entry.analyst])
    elif entry.event == Event.SIGNED or (entry.event == Event.REOPENED and before.signed):
        text = f"{entry.actor} {'signed off' if entry.event == Event.SIGNED else 'reopened'} {name}."
        path = f"/signed/{scenario.id}#entry-{entry.seq}"  # the entry keeps each sign-off's news apart
        yield News(Notice(Topic.SIGN_OFF, scenario.id, text, path), setup.members)
    elif entry.event == Event.DISCUSSION and setup.discussion and not before.discussion:
        text = f"{entry.actor} opened a discussion round in {name}."
        yield News(Notice(Topic.ROUND, scenario.id, text, f"/scenarios/{scenario.id}/rounds"), _estimators(setup))


def _work_in(scenario: Scenario) -> Notice:
    return Notice(Topic.WORK, scenario.id, f"There is new work in “{scenario.name}”.", "/work")


def _brings_work(before: Scenario, after: Scenario) -> bool:
    """New data that came without ratios, or a new hypothesis to judge the old data by."""
    old, new = before.setup, after.setup
    if new.status != "open" or new.archived:
        return False
    if new.size > old.size and _unjudged(after) > _unjudged(before):
        return True
    return not set(new.numbers("proposed")) <= set(old.numbers("proposed"))


def _unjudged(scenario: Scenario) -> int:
    return scenario.setup.size - scenario.totals.counted - scenario.totals.excluded


def _crosses_a_threshold(change: Prepared) -> bool:
    """By the adjusted odds, either way. Setting a threshold that is already met crosses nothing."""
    before, after = change.before, change.after
    kept = [decision for decision in after.setup.live_decisions if decision in before.setup.live_decisions]
    return bool(kept) and _met(before.posterior(), kept) != _met(posterior_after(change.postings[-1].entry), kept)


def _met(posterior: Posterior, decisions: list[Decision]) -> list[bool]:
    odds = dict(zip(posterior.hypotheses, log_odds(np.array(posterior.adjusted)).tolist(), strict=True))
    return [bool(meets(odds[decision.hypothesis], decision.odds)) for decision in decisions]


def _estimators(setup: Setup) -> set[str]:
    return {name for name, role in setup.members.items() if role != "reader"} - setup.excluded_analysts.keys()
