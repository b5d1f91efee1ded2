"""Keeping playbooks. Every change makes a new version, and any supervisor may read them or add one."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from pipserver.accounts.actors import Actor
from pipserver.db import bulk
from pipserver.db.stamps import now
from pipserver.db.tables.ledger import scenarios
from pipserver.db.tables.playbooks import playbook_versions as versions
from pipserver.db.tables.playbooks import playbooks
from pipserver.errors import Conflict, Invalid, NotFound
from pipserver.ledger.indicators import Catalogue, catalogue_of, keep_catalogues
from pipserver.ledger.scenario import load_as_supervisor, supervised_by
from pipserver.ledger.setup import Setup, read_setup, to_json
from pipserver.notation.display import count
from pipserver.notation.excerpts import shorten
from pipserver.notation.names import clean_name, name_key
from pipserver.playbooks.contents import Contents, describe_differences, like_scenario


class Version(NamedTuple):
    number: int
    time: str
    actor: str
    summary: str


class Playbook(NamedTuple):
    """One version of a playbook."""

    id: int
    latest: int  # the number of its newest version
    version: Version
    contents: Contents

    @property
    def name(self) -> str:
        return self.contents.mark.name

    @property
    def setup(self) -> Setup:
        return self.contents.setup

    @property
    def catalogue(self) -> Catalogue:
        return self.contents.catalogue

    def file_name(self, what: str, format: str) -> str:
        """Only letters, digits and hyphens of its name, which are safe on any system and in any shell."""
        stem = re.sub(r"[\W_]+", "-", self.name)[:50].strip("-") or str(self.id)
        return f"{stem}-{what}.{format}"

    @property
    def its_cases(self) -> ColumnElement[bool]:
        """A condition on scenarios, for the cases of any of its versions."""
        return scenarios.c.playbook == name_key(self.name)


_ABOUT = versions.c["version", "time", "actor", "summary"]
_HELD = versions.c["setup", "learned_from"]
_ALL = select(playbooks.c.id, playbooks.c.latest, *_HELD, *_ABOUT).join_from(playbooks, versions)
_LATEST = _ALL.where(versions.c.version == playbooks.c.latest)


def _playbook(conn: Connection, row: Any) -> Playbook:
    playbook_id, latest, text, learned_from, *about = row
    setup = read_setup(text)
    contents = Contents(setup, catalogue_of(conn, setup), learned_from or b"")
    return Playbook(playbook_id, latest, Version(*about), contents)


def _first(conn: Connection, which: ColumnElement[bool], version: int | None) -> Playbook | None:
    query = _LATEST if version is None else _ALL.where(versions.c.version == version)
    row = conn.execute(query.where(which)).first()
    return _playbook(conn, row) if row else None


def load_playbook(
    conn: Connection, actor: Actor, playbook_id: int, version: int | None = None, *, lock: bool = False
) -> Playbook:
    """By default its latest version. Whoever means to change it, or to add a case to it, must `lock`."""
    actor.must_be_supervisor()
    if lock:
        conn.execute(select(playbooks.c.id).where(playbooks.c.id == playbook_id).with_for_update())
    if not (playbook := _first(conn, playbooks.c.id == playbook_id, version)):
        raise NotFound("There is no such playbook." if version is None else "There is no such playbook or version.")
    return playbook


def find_playbook(conn: Connection, name: str, version: int | None = None) -> Playbook | None:
    return _first(conn, playbooks.c.key == name_key(name), version)


def playbook_named(conn: Connection, actor: Actor, name: str, version: int | None = None) -> Playbook:
    actor.must_be_supervisor()
    if not (latest := find_playbook(conn, name := clean_name(name, "playbook"))):
        raise NotFound(f"No playbook is called “{name}”.")
    return latest if version is None else load_playbook(conn, actor, latest.id, version)


def list_playbooks(conn: Connection, actor: Actor, offset: int, limit: int) -> tuple[list[Playbook], int]:
    """A page of them in order of name, and how many there are."""
    actor.must_be_supervisor()
    rows = conn.execute(_LATEST.order_by(playbooks.c.key).offset(offset).limit(limit)).all()
    return [_playbook(conn, row) for row in rows], conn.scalars(select(func.count()).select_from(playbooks)).one()


def list_versions(conn: Connection, playbook: Playbook, offset: int, limit: int) -> list[Version]:
    """The newest first."""
    query = select(*_ABOUT).where(versions.c.playbook_id == playbook.id).order_by(versions.c.version.desc())
    return list(map(Version._make, conn.execute(query.offset(offset).limit(limit))))


def count_cases(conn: Connection, actor: Actor, playbook: Playbook) -> dict[str, int]:
    """Of those that the actor supervises, by status."""
    theirs = scenarios.c.visible, playbook.its_cases, supervised_by(actor)
    found = bulk.fetch(conn, select(scenarios.c.status, func.count()).where(*theirs).group_by(scenarios.c.status))
    return {"open": 0, "signed": 0, "resolved": 0} | dict(found)


def create_playbook(tx: Connection, actor: Actor, contents: Contents, how: str = "by hand") -> Playbook:
    actor.must_be_supervisor()
    try:
        playbook_id = bulk.insert_one(tx, playbooks, {"key": name_key(contents.mark.name), "latest": 1})
    except IntegrityError:
        raise Invalid({"name": "Another playbook has this name. Choose a different one."}) from None
    summary = f"Made {how}, with {count(len(contents.catalogue.indicators), 'indicator')}."
    return _store(tx, playbook_id, Version(1, now(), actor.name, summary), contents)


def revise_playbook(
    tx: Connection,
    actor: Actor,
    playbook_id: int,
    edit: Callable[[Contents], Contents],
    how: str = "",
    seen: int | None = None,
) -> Playbook:
    """Stores what `edit` makes of the latest version, unless that is the same. No case changes.

    `seen` is the version that the editor was shown, so that nobody undoes a colleague's change unawares.
    """
    old = load_playbook(tx, actor, playbook_id, lock=True)
    if seen not in (None, old.latest):
        raise Conflict(
            f"{old.version.actor} made version {old.latest} meanwhile, so nothing was saved. "
            f"{shorten(old.version.summary, 300)} If you still mean it, send this again."
        )
    new = edit(old.contents)
    new = new.but(playbook=replace(old.contents.mark, held_out=new.mark.held_out))
    if new.mark.held_out == old.contents.mark.held_out:  # as when its own file comes back, which names no case
        new = new._replace(learned_from=new.learned_from or old.contents.learned_from)
    if new == old.contents:
        return old
    told = describe_differences(old.contents, new) or ["Changed the wording or the order."]
    summary = " ".join([f"Made {how}.", *told] if how else told)
    tx.execute(update(playbooks).where(playbooks.c.id == playbook_id).values(latest=old.latest + 1))
    return _store(tx, playbook_id, Version(old.latest + 1, now(), actor.name, summary), new)


def create_from_scenario(tx: Connection, actor: Actor, name: str, scenario_id: int) -> Playbook:
    """Other supervisors will see the playbook, so it does not say which scenario it came from."""
    setup = load_as_supervisor(tx, actor, scenario_id).setup
    return create_playbook(tx, actor, like_scenario(name, setup, catalogue_of(tx, setup)), "from a scenario")


def _store(tx: Connection, playbook_id: int, version: Version, contents: Contents) -> Playbook:
    contents = contents.but(playbook=replace(contents.mark, version=version.number))
    keep_catalogues(tx, [contents.catalogue])
    about = {"time": version.time, "actor": version.actor, "summary": version.summary}
    place = {"playbook_id": playbook_id, "version": version.number}
    held = {"setup": to_json(contents.setup), "learned_from": contents.learned_from or None}
    tx.execute(insert(versions), place | about | held)
    return Playbook(playbook_id, version.number, version, contents)


def delete_playbook(tx: Connection, actor: Actor, playbook_id: int) -> None:
    playbook = load_playbook(tx, actor, playbook_id, lock=True)
    if tx.scalar(select(scenarios.c.id).where(playbook.its_cases).limit(1)):
        raise Conflict(f"“{playbook.name}” has cases, so it is kept as part of their record.")
    tx.execute(delete(versions).where(versions.c.playbook_id == playbook_id))
    tx.execute(delete(playbooks).where(playbooks.c.id == playbook_id))
