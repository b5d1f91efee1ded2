import base64
import io
import json
import math
import zlib
from contextlib import closing, suppress

import msgspec
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipserver.accounts.actors import OPERATOR, Actor, Role
from pipserver.accounts.people import add_people, find_person
from pipserver.db.migrating import open_database
from pipserver.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from pipserver.estimates.known import set_known
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Answer, save_estimate
from pipserver.exports import Export, estimates
from pipserver.fitting.pins import pin
from pipserver.imports import limits, moving
from pipserver.imports.importing import import_files
from pipserver.imports.past_imports import withdraw_import
from pipserver.imports.submission import Options, Upload
from pipserver.inference.panel import Pins
from pipserver.ledger import fits
from pipserver.ledger.events import Event
from pipserver.ledger.history import as_of, read_entries
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, prepare
from pipserver.ledger.recording import commit, record
from pipserver.ledger.rows import EstimateRow, Kind, Ratio, pack, read_estimates, read_wordings
from pipserver.ledger.scenario import load_all
from pipserver.ledger.setup import Adoption, Hypothesis
from pipserver.ledger.terms import read_terms
from pipserver.ledger.verification.verifying import verify
from pipserver.scenarios import hypotheses
from pipserver.scenarios.closing import reopen, sign_off
from pipserver.scenarios.data import Wording, reword_datum
from pipserver.scenarios.defining import describe_scenario
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.groups import group_data
from pipserver.scenarios.members import set_member
from tests.support.scenarios import SAM, Case

OTTO = Actor("otto", Role.SUPERVISOR)


def exported(case, format="json"):
    file = io.BytesIO()
    case.read(Export.of(format).write, file)
    return file.getvalue()


def bring(db, content, actor=OPERATOR, dry_run=False, **options):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    fits._recent.clear()  # another server has not seen the fits that came with it
    return import_files(db, actor, [Upload("moved", content)], Options(**options), dry_run=dry_run)


def scenarios(db):
    with db.read() as conn:
        assert verify(conn).findings == []
        return load_all(conn)


def everything(db, head):
    with db.read() as conn:
        scenario = as_of(conn, load_all(conn)[0], head)
        rows = [reader(conn, scenario) for reader in (read_wordings, read_estimates, read_entries)]
        return scenario.setup, scenario.head_hash, rows, read_terms(conn, scenario).tobytes()


@pytest.fixture
def elsewhere(new_database):
    with closing(open_database(new_database())) as db:
        yield db


@pytest.fixture
def signed(case):
    for datum, ratio in enumerate([4, "1/3", 9]):
        case.rate("ann", datum, ratio)
    case.rate("ann", 0, 6, kind=Kind.REPEAT)
    bring(case.db, b"scenario,datum,analyst,hypothesis,versus,lr\nBorder,d3,bob,war,peace,2\n")
    case.do(sign_off, "Agreed")
    return case


# Each step is a use case and its arguments. One that does not fit the scenario as it stands is refused, and skipped.
DATUM, ANALYST, LR = st.integers(0, 3), st.sampled_from(["ann", "bob"]), st.sampled_from(["3", "1/7", "2,5", "-6 dB"])
TEXT = st.text("=+-@'\", ;\né😀a", max_size=5)
RATE = st.tuples(st.just("rate"), ANALYST, DATUM, st.lists(LR, min_size=1, max_size=3), st.sampled_from(Kind), TEXT)
SUBJECT = (
    st.builds(Subject, DATUM) | st.builds(Subject, analyst=ANALYST) | st.builds(Subject, DATUM, ANALYST, st.just(1))
)
STEP = st.one_of(
    *[RATE.map(tuple) for _ in range(5)],
    st.tuples(st.just("import"), ANALYST, st.integers(0, 5), LR),
    st.tuples(st.just("refit")),
    st.tuples(st.just(exclude), SUBJECT, st.just("Why")),
    st.tuples(st.just(reword_datum), DATUM, st.builds(Wording, TEXT, TEXT, TEXT), st.just("Why")),
    st.tuples(st.just(set_known), DATUM, st.sampled_from([[], [Given("a", "c", "2"), Given("b", "c", "3")]])),
    st.tuples(st.just(hypotheses.retire_hypothesis), st.integers(0, 3), st.just("Why")),
    st.tuples(st.just(hypotheses.propose_hypothesis), st.just(Hypothesis("d")), st.just("Why")),
    st.tuples(st.just(withdraw_import), st.integers(1, 2), st.just("Why")),
    st.tuples(st.just(pin), st.just(Pins(sigma_l2=0.1)), st.just("Why")),
)
BEYOND_A_TABLE = st.tuples(st.just(group_data), st.just("One"), st.just([0, 1]), st.just("Why")) | st.tuples(
    st.just(hypotheses.set_priors), st.just({0: 7}), st.just("Why")
)
SEEDED = settings(
    max_examples=12, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def lived(db, steps):
    case = Case(db, priors={"a": 1, "b": 1, "c": 1}, data=4)
    case.rate("ann", 0, 2, 3)
    for step, *arguments in steps:
        with suppress(Invalid, Conflict, NotFound):
            *others, last = [one.name for one in case.now.setup.hypotheses if one.status != "retired"]
            if step == "rate":
                analyst, datum, lrs, kind, note = arguments
                rated = any(row.analyst == analyst for row in case.read(read_estimates, [datum]))
                kind = Kind.FIRST if not rated else Kind.REPEAT if kind in (Kind.FIRST, Kind.KNOWN) else kind
                ratios = [Given(name, last, lr) for name, lr in zip(others, lrs + lrs[1:], strict=False)]
                case.do(
                    save_estimate, Answer(datum, ratios, kind, None, note, "Why"), actor=Actor(analyst, Role.ANALYST)
                )
            elif step == "import":
                analyst, datum, lr = arguments
                rows = [
                    {"datum": f"d{datum}", "analyst": analyst, "hypothesis": h, "versus": last, "lr": lr}
                    for h in others
                ]
                bring(db, rows, scenario="Border", amend=True)
            elif step == "refit":
                case.refit()
            else:
                case.do(step, *arguments)
    return case


@SEEDED
@given(st.lists(STEP | BEYOND_A_TABLE, min_size=8, max_size=25), st.booleans())
@pytest.mark.sqlite
def test_any_scenario_moves_with_its_history_and_its_hashes(new_database, monkeypatch, steps, sign):
    monkeypatch.setattr(estimates, "_PAGE", 4)
    with closing(open_database(new_database())) as here, closing(open_database(new_database())) as there:
        case = lived(here, steps)
        if sign:
            case.do(sign_off)
        bring(there, exported(case))
        [moved], original = scenarios(there), case.now
        assert everything(there, original.head) == everything(here, original.head)
        assert moved.posterior().naive == pytest.approx(original.posterior().naive, abs=1e-12)
        if sign:
            assert moved.posterior().adjusted == pytest.approx(original.posterior().adjusted, abs=1e-12)
            assert moved.head_hash == original.head_hash
        assert not bring(there, exported(case)).changed


@SEEDED
@given(st.lists(STEP, min_size=8, max_size=25), st.sampled_from(["csv", "xlsx", "json"]))
@pytest.mark.sqlite
def test_any_scenario_s_readable_estimates_give_its_naive_posterior(new_database, steps, format):
    with closing(open_database(new_database())) as here, closing(open_database(new_database())) as there:
        case = lived(here, steps)
        content, names = exported(case, format), case.now.setup.names
        if format == "json":
            content = {key: value for key, value in json.loads(content).items() if key != "record"}
        else:  # a table alone cannot name a hypothesis that no ratio mentions
            bring(there, {"name": "Border", "hypotheses": names})
        bring(there, content)
        [copy] = scenarios(there)
        assert copy.setup.names == names
        assert copy.posterior().naive == pytest.approx(case.now.posterior().naive, abs=1e-9)


def test_a_signed_scenario_stays_put_among_other_analysts_errors(signed, elsewhere):
    noisy = Case(elsewhere, "Noisy")
    for datum in range(3):
        noisy.rate("ann", datum, 100)
        noisy.rate("ann", datum, 0.01, kind=Kind.REPEAT)
    assert bring(elsewhere, exported(signed), dry_run=True).changed and len(scenarios(elsewhere)) == 1
    bring(elsewhere, exported(signed))
    moved = scenarios(elsewhere)[1]
    assert (moved.head_hash, moved.setup.status) == (signed.now.head_hash, "signed")
    assert moved.posterior().adjusted == pytest.approx(signed.now.posterior().adjusted, abs=1e-12)


def test_a_moved_scenario_can_be_worked_on(signed, elsewhere):
    bring(elsewhere, exported(signed))
    signed.db, signed.id = elsewhere, scenarios(elsewhere)[0].id
    signed.do(reopen, "New facts", actor=OPERATOR)
    signed.do(withdraw_import, 1, "Wrong file", actor=OPERATOR)
    signed.rate("bob", 1, 3)
    assert signed.odds("naive") == pytest.approx(math.sqrt(24) * 9)
    assert signed.findings() == []


@pytest.mark.sqlite
def test_a_file_confers_no_rights_and_its_importer_answers_for_it(signed, elsewhere):
    with elsewhere.write() as tx:
        add_people(tx, ["otto", "olga"], Role.SUPERVISOR)
    with pytest.raises(Forbidden):
        bring(elsewhere, exported(signed), Actor("ann", Role.ANALYST))
    assert bring(elsewhere, exported(signed), OTTO).people == ["ann", "bob", "sam"]
    [moved] = scenarios(elsewhere)
    with elsewhere.read() as conn:
        assert not moved.is_supervised_by(find_person(conn, "sam")) and moved.is_supervised_by(OTTO)
        *_, last, arrival = read_entries(conn, moved)
    assert (last.hash, arrival.actor, arrival.event) == (signed.now.head_hash, "otto", Event.MOVED)
    assert "were not made on this server" in arrival.summary
    assert not bring(elsewhere, exported(signed), OTTO).changed
    with pytest.raises(Forbidden):
        bring(elsewhere, exported(signed), Actor("olga", Role.SUPERVISOR))


@pytest.mark.sqlite
def test_a_document_is_known_again_after_a_renaming_and_is_never_joined_to_another_trail(case, elsewhere):
    case.rate("ann", 0, 4)
    first = exported(case)
    bring(elsewhere, first)
    case.rate("ann", 1, 5)
    with pytest.raises(Conflict, match="different trail"):
        bring(elsewhere, exported(case))
    assert bring(elsewhere, exported(case), amend=True).counts["estimates"] == 1
    case.do(describe_scenario, "Frontier", "")
    assert not bring(case.db, first).changed


@pytest.mark.sqlite
def test_a_name_spelt_otherwise_here_is_refused(signed, elsewhere):
    with elsewhere.write() as tx:
        add_people(tx, ["Ann"])
    with pytest.raises(Conflict, match="“ann” is spelt “Ann”"):
        bring(elsewhere, exported(signed))


@pytest.mark.sqlite
def test_reformatting_is_no_edit(signed, elsewhere):
    text = json.dumps([json.loads(exported(signed))], indent=4, sort_keys=True).replace('"lr": 4.0', '"lr": 4')
    bring(elsewhere, text.encode("utf-16"))
    assert scenarios(elsewhere)[0].head_hash == signed.now.head_hash


@pytest.mark.sqlite
def test_an_edit_to_the_readable_part_is_refused_unless_the_trail_is_given_up(signed, elsewhere):
    edits = [
        lambda document: document["hypotheses"][0].update(prior=9),
        lambda document: document["data"][0].update(source="Rumour"),
        lambda document: document["estimates"].pop(),
        lambda document: document["estimates"][0].update(ln_lr=1),
        lambda document: document.pop("model"),
        lambda document: document.update(outcome="war"),
        lambda document: document["estimates"][-1].update(lr=20),
    ]
    for edit in edits:
        edit(document := json.loads(exported(signed)))
        with pytest.raises(Invalid, match="edited after its export"):
            bring(elsewhere, document)
    assert scenarios(elsewhere) == []
    assert "left behind" in bring(elsewhere, document, amend=True).notices[0]
    [copy] = scenarios(elsewhere)
    war, peace = copy.posterior().naive
    assert (math.exp(war - peace), copy.setup.status) == (pytest.approx(10 * signed.odds("naive")), "open")


@pytest.mark.sqlite
def test_under_another_name_a_document_is_a_copy(signed):
    assert "copy of “Border”" in bring(signed.db, exported(signed), scenario="Copy").notices[0]
    bring(signed.db, json.loads(exported(signed)) | {"name": "Another"})
    assert [one.posterior().naive for one in scenarios(signed.db)] == [pytest.approx(signed.now.posterior().naive)] * 3


def repacked(record, table, change):
    rows = msgspec.msgpack.decode(zlib.decompress(base64.b64decode(record[table][0])))
    change(rows)
    record[table][0] = base64.b64encode(zlib.compress(msgspec.msgpack.encode(rows))).decode()


@pytest.mark.sqlite
def test_a_tampered_or_malformed_record_is_refused_whole(signed, elsewhere):
    tampering = [
        lambda record: record["trail"][4].update(actor="bob"),
        lambda record: record["trail"].pop(),
        lambda record: record["trail"].pop(4),
        lambda record: record["trail"][0].update(seq="1"),
        lambda record: record["trail"][0].update(change='{"size": 99999999999}'),
        lambda record: record.update(trail=[]),
        lambda record: record.update(fits=[]),
        lambda record: record.update(terms=[]),
        lambda record: record.update(data=["AAAA"]),
        lambda record: record.update(estimates=7),
        lambda record: record.pop("head_hash"),
        lambda record: repacked(record, "estimates", lambda rows: rows.pop()),
        lambda record: repacked(record, "estimates", lambda rows: rows.append(rows[-1])),
        lambda record: repacked(record, "data", lambda rows: rows[1].__setitem__(5, "Planted")),
        lambda record: repacked(record, "terms", lambda rows: rows[0].__setitem__(5, b"")),
    ]
    for tamper in tampering:
        tamper((document := json.loads(exported(signed)))["record"])
        with pytest.raises(Invalid, match="changed or damaged after its export"):
            bring(elsewhere, document)
    with pytest.raises(Invalid, match="not valid JSON"):
        bring(elsewhere, exported(signed)[:-200])
    assert scenarios(elsewhere) == []


def an_estimate(ratio, analyst="ann"):
    def forge(tx, scenario, act):
        row = EstimateRow(2, 0, scenario.head + 1, analyst, 1, "first", 1, *pack([ratio]))
        record(tx, scenario, act, estimates=[row], touches=[2])

    return forge


def forged(tx, scenario, change):
    commit(tx, prepare(tx, scenario, change, supposing=True))


def a_setup(**changes):
    return lambda tx, scenario, act: forged(tx, scenario, Change(act, scenario.setup.but(**changes)))


def terms_of_another_method(tx, scenario, act):
    terms = read_terms(tx, scenario)
    terms["naive"] *= 2
    setup = scenario.setup.but(fit=Adoption(0, scenario.setup.fit.team, {}))
    forged(tx, scenario, Change(act, setup, touches="all", terms=terms))


@pytest.mark.sqlite
@pytest.mark.parametrize(
    "forge",
    [
        an_estimate(Ratio(0, 1, 500.0, "ln 500")),
        an_estimate(Ratio(0, 1, 5.0, "2")),
        an_estimate(Ratio(0, 1, 0.0, "1"), "(server)"),
        a_setup(given={70: [0]}),
        a_setup(signed=1),
        a_setup(repeat_share=9),
        a_setup(imports=3),
        terms_of_another_method,
    ],
)
def test_hashes_that_follow_do_not_excuse_what_no_scenario_can_hold(case, elsewhere, forge):
    case.rate("ann", 0, 4)
    case.refit()
    scenario = case.now
    with case.db.write() as tx:
        forge(tx, scenario, Act(SAM, Event.ESTIMATE, "Forged."))
    with pytest.raises(Invalid, match="changed or damaged"):
        bring(elsewhere, exported(case))


@pytest.mark.sqlite
def test_a_record_that_unpacks_too_far_or_is_of_a_later_format_is_refused(signed, elsewhere, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**23)
    document = json.loads(exported(signed))
    document["record"]["data"] = [base64.b64encode(zlib.compress(bytes(2**24))).decode()]
    with pytest.raises(TooLarge):
        bring(elsewhere, document, OTTO)
    document["record"]["format"] = 99
    with pytest.raises(Invalid, match="later version"):
        bring(elsewhere, document)


@pytest.mark.sqlite
@pytest.mark.parametrize("format", ["json", "csv"])
def test_a_copy_without_the_record_keeps_sources_and_intervals(db, elsewhere, format):
    known = {"datum": "DNA", "hypothesis": "war", "versus": "peace", "true_lr": "3.4 (2.4–4.8)"}
    report = {"datum": "Tip", "analyst": "ann", "hypothesis": "war", "versus": "peace", "lr": 9, "source": "Defector"}
    sources = [{"name": "Defector", "reliability": 0.5}]
    bring(db, {"name": "S", "hypotheses": ["war", "peace"], "sources": sources, "estimates": [known, report]})
    [original], file = scenarios(db), io.BytesIO()
    with db.read() as conn:
        Export.of(format).write(conn, original, file)
    bring(elsewhere, file.getvalue(), scenario="Copy" if format == "json" else None)
    [copy] = scenarios(elsewhere)
    assert math.exp(original.totals.naive[0] - original.totals.naive[1]) == pytest.approx(3.4 * 1.8)
    assert np.array([copy.posterior().naive, *copy.interval()]) == pytest.approx(
        np.array([original.posterior().naive, *original.interval()])
    )


@pytest.mark.sqlite
def test_the_preview_of_a_move_gives_the_figures_that_are_stored(case, elsewhere):
    case.rate("ann", 0, 30)
    case.refit()
    noisy = [f"Other,d{n},ann,a,b,{lr},{repeat}" for n in range(30) for repeat, lr in ((1, 9), (2, 0.5))]
    bring(elsewhere, "\n".join(["scenario,datum,analyst,hypothesis,versus,lr,repeat", *noisy]).encode())
    [foreseen] = bring(elsewhere, exported(case), dry_run=True).outcomes
    bring(elsewhere, exported(case))
    stored = scenarios(elsewhere)[-1].posterior().adjusted
    assert foreseen.after.posterior().adjusted == pytest.approx(stored)
    assert stored != pytest.approx(case.now.posterior().adjusted, abs=0.05)


def test_an_open_scenario_arrives_where_its_fit_would_differ_only_a_little(case, elsewhere):
    for datum in range(3):
        case.rate("ann", datum, 2)
        case.rate("bob", datum, 2.1)
    case.refit()
    bring(elsewhere, b"scenario,datum,analyst,hypothesis,versus,lr\nOther,d,ann,a,b,2\nOther,d,bob,a,b,2.1")
    [arrived] = bring(elsewhere, exported(case)).outcomes
    assert arrived.after.posterior().adjusted == pytest.approx(case.now.posterior().adjusted, abs=0.05)


@pytest.mark.sqlite
def test_a_move_shows_the_hash_that_is_on_the_signed_report(case, elsewhere):
    case.rate("ann", 0, 4)
    signed = case.do(sign_off).head_hash
    case.do(set_member, "bob", None)
    assert signed in str(bring(elsewhere, exported(case), OTTO, dry_run=True).outcomes)


def test_several_documents_arrive_together_or_not_at_all(signed, elsewhere, monkeypatch):
    uploads = [Upload("a.json", exported(signed)), Upload("b.json", exported(Case(signed.db, "Second")))]
    with pytest.raises(Invalid, match="apart from other files"):
        import_files(elsewhere, OPERATOR, [*uploads, Upload("c.csv", b"scenario,datum\nBorder,d9\n")])
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(moving, "add_people", lambda *_: 1 / 0)
        import_files(elsewhere, OPERATOR, uploads)
    assert scenarios(elsewhere) == []
    import_files(elsewhere, OPERATOR, uploads)
    assert [one.name for one in scenarios(elsewhere)] == ["Border", "Second"]


@pytest.mark.sqlite
def test_a_document_moves_through_the_upload_page_and_the_api(elsewhere, db, login, api):
    for name in ("By page", "By API"):
        case = Case(elsewhere, name)
        case.rate("ann", 0, 4)
        files = {"files": (io.BytesIO(exported(case)), "moved.json")}
        if name == "By page":
            assert "all checked" in login("otto").post("/imports", data=files | {"confirm": "yes"}).text
        else:
            assert api("otto").post("/api/v1/imports", data=files).status_code == 201
    assert [(one.name, one.is_supervised_by(OTTO)) for one in scenarios(db)] == [("By page", True), ("By API", True)]
