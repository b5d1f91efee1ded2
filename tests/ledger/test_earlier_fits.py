"""A fit of the first release is shown with the figures that release gave, which a report may have been signed with."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from pipserver.db.migrating import open_database
from pipserver.exports.report import write_report
from pipserver.fitting.refitting import refit
from pipserver.ledger.earlier_fits import EarlierFit
from pipserver.ledger.history import as_of, read_entry
from pipserver.ledger.scenario import load
from pipserver.results.analysts import errors_in_use
from pipserver.results.result import basis
from pipserver.trail.signings import reported
from tests.support import stored

# As release 0.1.0 gave them for the stored scenario Border: σ_L², its interval, ψ² and β.
REPORTED = {
    "ann": (0.15808695939456965, 0.06159631203179056, 0.9509429177213138, 5.396106932697353, 0.9983914074823653),
    "bob": (0.1872635773919431, 0.06722023081968519, 1.5462956540531672, 5.295114470040434, 1.0016737050486213),
}


def test_analysts_keep_the_figures_that_were_reported(empty_url):
    kept = json.loads((Path(__file__).parents[1] / "formats" / "0004.json").read_text())
    stored.load(empty_url, kept["tables"], "0004")
    head = len(kept["posteriors"]["Border (simulated)"]["logs"])
    with closing(open_database(empty_url)) as db:
        refit(db)
        with db.read() as conn:
            now = load(conn, 1)
            assert "can move the naive posterior" in read_entry(conn, now, head + 1).summary
            for name, error in errors_in_use(conn, as_of(conn, now, head), REPORTED):
                shown = error.sigma_l2, error.low, error.high, error.stable_error, error.scale
                assert (shown, error.basis) == (pytest.approx(REPORTED[name]), "assumed")
            report = write_report(conn, reported(conn, now, head))
            assert "0.0616 to 0.951" in report and "0.0672 to 1.55" in report
            assert basis(conn, as_of(conn, now, 1)) == "assumed"  # before its first fit


@pytest.mark.parametrize(("df", "compared", "said"), [(0, 0, "assumed"), (1, 2.5, "assumed"), (1, 3, "measured")])
def test_error_counted_as_measured_from_four_degrees_of_freedom(df, compared, said):
    assert EarlierFit(json.dumps({"df": df, "compared": compared})).basis == said
