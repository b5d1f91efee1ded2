"""`pipserver.analyse`: the server's figures, without a server."""

import json
import math
import os
import subprocess
import sys
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import make_dataclass
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas
import polars
import pytest
from pytest import approx

import pipserver
from pipserver import Invalid, analyse
from pipserver.exports import TABLES, Export
from pipserver.fitting.refitting import fresh_team
from pipserver.ledger.scenario import load_all, named
from pipserver.results.analysts import describe_analyst, measured
from pipserver.results.result import report
from pipserver.scenarios.closing import sign_off
from tests.support.importing import import_text
from tests.support.scenarios import SAM
from tests.support.tangled import past_cases, tangled

pytestmark = pytest.mark.sqlite

ROOT = Path(__file__).parents[2]
PRIORS = {"war": 1, "peace": 5}
ROWS = [
    {"scenario": "Border", "datum": datum, "analyst": "ann", "hypothesis": "war", "versus": "peace", "lr": lr}
    for datum, lr in (("007", 4), ('Мост, "east"', 1.125), ("=1+1", 2))
]


def odds(result, which="naive"):
    probabilities = getattr(result, which)
    return probabilities["war"] / probabilities["peace"]


def rest(names, chances):
    return {name: 1 - chance for name, chance in zip(names, chances, strict=True)}


def simulated(seed):
    """Documents with several raters, repeats, known ratios, a group, sources, indicators and resolved cases."""
    rng = np.random.default_rng(seed)
    names, size = list("abcd"[: rng.integers(2, 5)]), int(rng.integers(8, 20))
    rows = []
    for number in range(size):
        true = rng.normal(0, 1, len(names))
        about = {"datum": f"d{number}", "versus": names[-1], "source": "Defector" if number in (3, 4) else ""}
        for analyst in rng.choice(["ann", "bob", "cy"], rng.integers(1, 4), replace=False).tolist():
            for repeat in range(1, rng.integers(2, 4)):
                said = true + rng.normal(0, 0.4, len(names))
                for name, ln in zip(names[:-1], said, strict=False):
                    rows.append(about | {"analyst": analyst, "repeat": repeat, "hypothesis": name, "ln_lr": float(ln)})
        if number > size - 3:
            rows += [
                about | {"hypothesis": h, "true_lr": math.exp(ln)} for h, ln in zip(names[:-1], true, strict=False)
            ]
    document = {
        "name": "Open",
        "hypotheses": [{"name": name, "prior": float(rng.uniform(1, 9))} for name in names],
        "decisions": [{"hypothesis": "a", "odds": 3, "action": "Act"}],
        "groups": [{"label": "One stain", "data": ["d0", "d1", "d2"]}],
        "sources": [{"name": "Defector", "reliability": float(rng.uniform(0.3, 0.9))}],
        "indicators": [
            {"name": test, "results": {"clear": dict(zip(names, p, strict=True)), "shadow": rest(names, p)}}
            for test, p in zip(("Scan", "Swab"), rng.uniform(0.1, 0.9, (2, len(names))).tolist(), strict=True)
        ],
        "findings": {"Scan": "shadow"},
    }
    return [document, *past_cases(rng, 14)], [{"scenario": "Open"} | row for row in rows]


def without_hash(reported):
    """An entry's hash covers its time."""
    return {key: value for key, value in reported.items() if key != "hash"}


@pytest.mark.parametrize(
    ("seed", "form"), list(enumerate([list, pandas.DataFrame, partial(polars.DataFrame, infer_schema_length=None)] * 2))
)
def test_it_gives_what_an_import_and_a_report_give(db, seed, form):
    documents, rows = simulated(seed)
    whole = [documents[0] | {"estimates": rows}, *documents[1:]]
    import_text(db, json.dumps(whole), name="cases.json")

    analysis = analyse([documents, form(rows)])

    with db.read() as conn:
        assert [without_hash(one.report) for one in analysis.values()] == [
            without_hash(report(conn, scenario)) for scenario in load_all(conn)
        ]
        team, terms = fresh_team(conn, None), TABLES["data"](conn, named(conn, "Open"))
        assert analysis.analysts.rows == [describe_analyst(team, name) for name in measured(team)]
        assert [tuple(row.values()) for row in analysis["Open"].terms.rows] == next(terms.chunks)
    assert analysis["Open"].adjusted != approx(analysis["Open"].naive)
    assert analysis["Open"].report["overlap"] < 1
    assert any("Scan" in datum for datum in analysis["Open"].terms["datum"])


def test_a_finding_counts_under_the_priors_that_are_given():
    fever = {"name": "Fever", "sensitivity": 0.9, "specificity": 0.8}
    bed = {"name": "Bed 4", "hypotheses": ["ill", "well"], "indicators": [fever], "findings": {"Fever": "present"}}
    assert analyse(bed, {"well": 3, "ill": 1}).only().adjusted["ill"] == approx(0.9 / (0.9 + 3 * 0.2))


@pytest.mark.parametrize(
    "form",
    [
        list,
        iter,
        pandas.DataFrame,
        lambda rows: pandas.DataFrame(rows).convert_dtypes().set_index(["scenario", "datum"]),
        lambda rows: pandas.DataFrame(rows, index=[7, 3, 5]).astype({"analyst": "category"}),
        lambda rows: pandas.DataFrame(rows).itertuples(index=False),
        lambda rows: [make_dataclass("Row", row)(**row) for row in rows],
        lambda rows: [row | {"lr": np.float64(row["lr"]), "note": pandas.NA, "time": pandas.NaT} for row in rows],
        lambda rows: [list(rows[0]), *(tuple(row.values()) for row in rows)],
        lambda rows: analyse(rows).only().estimates,
        polars.DataFrame,
        polars.LazyFrame,
    ],
)
def test_every_form_of_a_table_is_read_alike(form):
    result = analyse(form(ROWS), PRIORS)["Border"]
    assert odds(result) == approx(9 / 5)
    assert result.terms["datum"] == [row["datum"] for row in ROWS]
    assert set(result.estimates["note"]) <= {None, ""}


def test_a_gap_in_a_column_of_whole_numbers_changes_nothing():
    frame = pandas.DataFrame(ROWS).assign(repeat=[1, None, 1], datum=[1.0, 2.0, 3.0])
    assert analyse(frame).only().terms["datum"] == ["1", "2", "3"]


def test_a_wide_frame_needs_only_priors_and_its_total_is_not_evidence():
    frame = pandas.DataFrame({"war": [0.8, 0.3, 0.24], "peace": [0.2, 0.6, 0.12]}, index=["d1", "d2", "Product"])
    analysis = analyse(frame, PRIORS, analyst="ann")
    assert odds(analysis.only()) == approx(2 / 5)
    assert "Product" in " ".join(analysis.notices)


def test_two_rows_of_headings_give_each_analyst_their_columns():
    headings = pandas.MultiIndex.from_product([["ann", "bob"], ["war", "peace"]])
    frame = pandas.DataFrame([[0.8, 0.1, 0.4, 0.2]], pandas.Index(["d1"], name="datum"), headings)
    result = analyse(frame, PRIORS).only()
    assert (odds(result), result.analysts["name"]) == (approx(4 / 5), ["ann", "bob"])


def test_a_table_without_a_scenario_joins_the_document_beside_it_or_takes_its_files_name(tmp_path):
    frame = pandas.DataFrame(ROWS).drop(columns="scenario")
    frame.to_csv(tmp_path / "Frontier.csv", index=False)
    assert list(analyse(tmp_path / "Frontier.csv")) == ["Frontier"]
    document = {"name": "Border", "hypotheses": [{"name": name, "prior": prior} for name, prior in PRIORS.items()]}
    assert odds(analyse([document, frame])["border"]) == approx(9 / 5)


def test_priors_replace_the_sources_and_may_differ_by_scenario():
    document = {"name": "Coast", "hypotheses": [{"name": "war", "prior": 9}, {"name": "peace", "prior": 1}]}
    assert [odds(one) for one in analyse([document, ROWS], PRIORS).values()] == approx([1 / 5, 9 / 5])
    assert "takes the place" in repr(analyse(document, pandas.Series(PRIORS)))
    assert "equal priors, unless you pass your own" in repr(analyse(ROWS))
    analysis = analyse([document, ROWS], {"border": {"Peace": "75%", "War": "25%"}})
    assert (odds(analysis["Coast"]), analysis["Border"].naive["War"]) == approx((9, 0.75))


@pytest.mark.parametrize(
    ("source", "arguments", "where", "words"),
    [
        ([ROWS[0], ROWS[1] | {"lr": 0}], {}, "line 3, column lr", "0"),
        ([ROWS[0] | {"lr": math.inf}], {}, "line 2, column lr", "inf"),
        (ROWS, {"priors": {"war": 1, "piece": 5}}, "line 2, column versus", "piece"),
        (ROWS, {"priors": {"war": 1, "peace": -5}}, "priors.peace", ""),
        (ROWS, {"priors": {"war": "10%", "peace": "50%"}}, "priors.war", "60%"),
        (ROWS, {"priors": {"war": 1}}, "priors", "two"),
        (ROWS, {"priors": [1, 5]}, "priors", "by its name"),
        (ROWS, {"priors": {"Boarder": PRIORS}}, "priors", "Border"),
        ({"name": "S", "hypotheses": ["a", "b"]}, {"priors": PRIORS}, "priors", "“a”, “b”"),
        ([{"datum": "d", "lr": 2, "analyst": "ann"}], {}, "line 1", "the option pair="),
        ([], {}, "source", "empty"),
        ({"datum": ["d1", "d2"], "lr": [2]}, {}, "source", "one length"),
        (7, {}, "source", "int"),
        ([ROWS[0], "file.csv"], {}, "source", "mixes"),
    ],
)
def test_bad_input_is_refused_by_its_place(source, arguments, where, words):
    with pytest.raises(Invalid) as refusal:
        analyse(source, **arguments)
    assert words in refusal.value.fields[where]


def test_options_are_those_of_the_command():
    rows = [{"datum": "d1", "mine": 4, "lr": 7}, {"datum": "d2", "mine": 100, "lr": 7}]
    options = {"column": {"mine": "lr", "lr": "ignore"}, "leave_out": "d2", "pair": ("war", "peace"), "analyst": "ann"}
    analysis = analyse(rows, **options)
    assert (odds(analysis.only()), analysis.columns["meaning"]) == (approx(4), ["datum", "lr", "ignore"])
    with pytest.raises(TypeError, match="no option prior"):
        analyse(ROWS, prior=PRIORS)


@pytest.mark.parametrize("frame", [pandas.DataFrame, polars.DataFrame])
def test_every_table_goes_straight_into_a_frame(frame):
    documents, rows = simulated(0)
    analysis = analyse([documents, rows])
    result = analysis["Open"]
    tables = [analysis.posteriors, analysis.analysts, analysis.columns, result.breakdown("b")]
    tables += [getattr(result, name) for name in ("posteriors", "decisions", "terms", "estimates", "trail", "analysts")]
    for table in tables:
        assert frame(table).shape == (len(table.rows), len(table))
        assert table.rows and list(table)[1] in repr(table) and list(table)[1] in table._repr_html_()
    assert sum(result.breakdown("b")["ln_odds"]) == approx(math.log(result.adjusted["b"] / (1 - result.adjusted["b"])))


def test_a_notebook_shows_figures_and_charts_and_names_stay_text():
    name = "<img src=x>&"
    analysis = analyse([row | {"hypothesis": name, "scenario": name, "datum": name} for row in ROWS[:1]])
    page = analysis._repr_html_() + analysis.only().terms._repr_html_()
    assert name not in page
    assert "80.0%" in page and "80.0%" in repr(analysis)
    images = [part.partition('"')[0] for part in page.split("base64,")[1:]]
    for drawing in [*map(b64decode, images), analysis.only().over_time_chart()._repr_svg_()]:
        assert name in "".join(ElementTree.fromstring(drawing).itertext())
    assert len(images) == 2


def test_analyses_share_nothing_even_between_threads():
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda lr: analyse([ROWS[0] | {"lr": lr}]).only(), range(2, 10)))
    assert [odds(result) for result in results] == approx(list(range(2, 10)))


def exported(db, name, folder):
    with db.read() as conn, (folder / "export.json").open("wb") as file:
        scenario = named(conn, name)
        Export.of("json").write(conn, scenario, file)
        return folder / "export.json", report(conn, scenario)


@pytest.mark.parametrize("signed", [True, False])
def test_an_export_gives_the_figures_that_it_learned_from_absent_scenarios(db, tmp_path, signed):
    case = tangled(db)
    if signed:
        with db.write() as tx:
            sign_off(tx, SAM, case.id, "It stands.")
    path, there = exported(db, "Tangled", tmp_path)
    result = analyse(path).only()
    assert result.checked and there["overlap"] < 1
    assert result.report | {"id": there["id"]} == there
    assert (result.signed and (result.signed.statement, result.signed.hash)) == (
        ("It stands.", there["hash"]) if signed else None
    )
    assert there["hash"] in repr(result)

    with pytest.raises(Invalid, match="as it stood"):
        analyse(path, dict.fromkeys("abc", 1))
    copy = analyse(path, dict.fromkeys("abc", 1), scenario="Copy").only()
    assert (copy.checked, copy.signed, copy.prior["a"]) == (False, None, approx(1 / 3))


@pytest.mark.parametrize(("old", "new"), [('"d3"', '"d33"'), ('"head_hash":"', '"head_hash":"0')])
def test_an_export_that_was_edited_is_refused(db, tmp_path, old, new):
    tangled(db, cases=0)
    path, _ = exported(db, "Tangled", tmp_path)
    text = path.read_text().replace('": "', '":"')
    assert old in text
    path.write_text(text.replace(old, new))
    with pytest.raises(Invalid, match=r"edited|damaged"):
        analyse(path)


@pytest.mark.parametrize(("old", "new", "options"), [('"d3"', '"d33"', {"amend": True}), ('"Tangled"', '"Other"', {})])
def test_what_leaves_its_trail_behind_is_not_called_checked(db, tmp_path, old, new, options):
    tangled(db, cases=0)
    path, _ = exported(db, "Tangled", tmp_path)
    path.write_text(path.read_text().replace(old, new, -1 if options else 1))
    analysis = analyse(path, **options)
    assert not analysis.only().checked
    assert "left behind" in repr(analysis)


def test_exports_of_the_first_release_keep_their_figures_and_hashes():
    kept = json.loads((ROOT / "tests/formats/0004.json").read_text())["posteriors"]
    analysis = analyse(ROOT / "tests/formats/documents/0004.json")
    assert set(analysis) == set(kept)
    for name, result in analysis.items():
        assert result.report["hash"] == kept[name]["hash"]
        assert [*result.posteriors["ln_naive"], *result.posteriors["ln_adjusted"]] == approx(kept[name]["logs"][-1])
        assert "earlier method" in repr(result)
    reopened = analysis["Outage (simulated)"]
    [signing] = [entry for entry in reopened.trail.rows if entry["event"] == "signed"]
    then = reopened.at(signing["entry"])
    assert (reopened.signed, then.signed.hash) == (None, signing["hash"])
    assert then.posteriors["ln_adjusted"] == approx([signing[f"ln_adjusted[{name}]"] for name in then.adjusted])


def run(code, folder, **environment):
    environment = {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1"} | environment
    command = [sys.executable, "-W", "error", "-c", code]
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_it_uses_no_setting_and_touches_no_folder(tmp_path):
    places = dict.fromkeys(("HOME", "XDG_DATA_HOME", "TMPDIR", "PIPSERVER_DATA_DIR"), str(tmp_path))
    settings = {"PIPSERVER_ASSUMED_SIGMA_L2": "5", "PIPSERVER_CONFIG": "absent.toml", "PIPSERVER_DATABASE_URL": "x"}
    untouched = tmp_path.stat().st_mtime_ns
    code = f"import pipserver; r = pipserver.analyse({ROWS}).only(); r._repr_html_(); print(r.adjusted['war'])"
    assert float(run(code, tmp_path, **places, **settings)) == approx(0.9)
    assert (list(tmp_path.iterdir()), tmp_path.stat().st_mtime_ns) == ([], untouched)


@pytest.mark.parametrize(
    ("use", "unwanted"),
    [
        ("pipserver", "numpy scipy sqlalchemy flask requests msgspec pandas polars"),
        ("pipserver.Client", "numpy scipy sqlalchemy flask pandas polars"),
        (f"pipserver.analyse({ROWS})", "flask alembic requests pandas polars"),
    ],
    ids=["import", "client", "analyse"],
)
def test_only_what_is_used_is_loaded(tmp_path, use, unwanted):
    loaded = run(f"import pipserver, sys; {use}; print(*sys.modules)", tmp_path).split()
    assert set(unwanted.split()) & set(loaded) == set()


def test_the_package_lists_its_names():
    assert all(name in dir(pipserver) and getattr(pipserver, name) for name in pipserver.__all__)
    assert not hasattr(pipserver, "analyze_")
