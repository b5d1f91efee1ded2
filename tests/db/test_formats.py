"""Each file in tests/formats is a database as some release left it. scripts/store_format.py writes them."""

import json
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from pipserver.accounts.actors import OPERATOR
from pipserver.accounts.logins import sign_in
from pipserver.db.database import connect
from pipserver.db.migrating import open_database, stored_format
from pipserver.fitting.refitting import refit
from pipserver.imports.importing import import_files
from pipserver.imports.submission import Upload
from pipserver.inference.fit.fitting import METHOD
from pipserver.ledger.events import Event
from pipserver.ledger.history import read_entry
from pipserver.ledger.rows import Kind
from pipserver.ledger.scenario import load_all
from pipserver.ledger.verification.verifying import verify
from tests.support import stored
from tests.support.scenarios import Case

FILES = sorted((Path(__file__).parents[1] / "formats").glob("*.json"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_stored_database_opens_with_the_same_posteriors_and_a_valid_trail(file, empty_url):
    kept = json.loads(file.read_text())
    stored.load(empty_url, kept["tables"], file.stem)
    with closing(open_database(empty_url)) as db:
        with db.read() as conn:
            assert verify(conn, hashes=[scenario["hash"] for scenario in kept["posteriors"].values()]).findings == []
            found = stored.posteriors(conn)
        assert found.keys() == kept["posteriors"].keys()
        for name, scenario in kept["posteriors"].items():
            assert found[name]["logs"] == [pytest.approx(step, rel=1e-12, abs=1e-12) for step in scenario["logs"]]

        assert sign_in(db, "ann", stored.PASSWORD, "127.0.0.1", hours=1)
        later = Case(db, "Later")
        later.rate("ann", 0, 2)
        assert refit(db)
        assert later.findings() == []


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_exported_documents_arrive_whole_and_closed_ones_keep_their_figures(file, db):
    kept = json.loads(file.read_text())["posteriors"]
    import_files(db, OPERATOR, [Upload("old.json", (file.parent / "documents" / file.name).read_bytes())])
    with db.read() as conn:
        assert verify(conn, hashes=[scenario["hash"] for scenario in kept.values()]).findings == []
        found = stored.posteriors(conn)
        closed = [scenario.name for scenario in load_all(conn) if scenario.setup.status != "open"]
    for name, scenario in kept.items():
        assert found[name]["logs"][: len(scenario["logs"])] == [pytest.approx(step) for step in scenario["logs"]]
    assert closed
    assert [found[name]["hash"] for name in closed] == [kept[name]["hash"] for name in closed]


@pytest.fixture
def first_release(empty_url, run):
    """`run`, on a database that the first release left and that nothing has opened since."""
    stored.load(empty_url, json.loads(FILES[0].read_text())["tables"], FILES[0].stem)
    return partial(run, env={"PIPSERVER_DATABASE_URL": empty_url})


@pytest.mark.parametrize(
    "command",
    [["report"], ["brief", "1", "--issue-to", "The duty officer"], ["user", "rename", "ann", "anna"]],
    ids=lambda command: command[0],
)
def test_with_commands_alone_open_scenarios_take_up_the_method_and_closed_ones_stay(first_release, empty_url, command):
    kept = json.loads(FILES[0].read_text())["posteriors"]
    assert first_release(*command).exit_code == 0
    with closing(open_database(empty_url)) as db, db.read() as conn:
        assert verify(conn, hashes=[scenario["hash"] for scenario in kept.values()]).findings == []
        scenarios = load_all(conn)
        assert {scenario.setup.status for scenario in scenarios} > {"open"}
        for scenario in scenarios:
            old_logs, now = kept[scenario.name]["logs"], scenario.posterior()
            if scenario.setup.status == "open":
                first_new = read_entry(conn, scenario, len(old_logs) + 1)
                assert (first_new.event, first_new.reason) == (Event.ADOPTED, "The method of fitting has changed.")
                assert scenario.setup.fit.method == METHOD
            else:
                assert now.naive + now.adjusted == pytest.approx(old_logs[-1], rel=1e-12)


def test_verifying_backing_up_and_moving_leave_an_older_database_as_it_is(
    first_release, empty_url, run, new_database, tmp_path
):
    backup = tmp_path / "old.backup"
    for command in (["verify"], ["backup", backup], ["move", new_database()]):
        result = first_release(*command)
        assert result.exit_code == 0, result.output
    for url in (empty_url, f"sqlite:///{backup}"):
        with closing(connect(url)) as db:
            assert stored_format(db) == FILES[0].stem
    assert first_release("verify").stdout in run("restore", backup).stdout


def test_the_newest_stored_database_has_every_kind_of_row_and_event():
    tables = json.loads(FILES[-1].read_text())["tables"]

    def values(table, column):
        names, *rows = tables[table]
        return {row[names.index(column)] for row in rows}

    assert [name for name, rows in tables.items() if len(rows) == 1] == ["shared_key"]  # a secret, and only that
    assert values("entries", "event") == set(Event)
    assert values("estimates", "kind") == set(Kind)
