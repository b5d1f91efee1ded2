import io
import json
import math
from collections import defaultdict
from contextlib import closing, suppress
from random import Random

import pytest
from msgspec.structs import replace

from pipserver.db.migrating import open_database
from pipserver.errors import Invalid, NotFound
from pipserver.exports.document import write_document
from pipserver.imports.indicator_files import read_indicator_file
from pipserver.imports.past_imports import prepare_withdrawal
from pipserver.imports.submission import Upload
from pipserver.indicators.changing import prepare_indicators, prepare_removal
from pipserver.indicators.findings import Observations
from pipserver.indicators.stating import Stated, as_stated
from pipserver.ledger.events import Event
from pipserver.ledger.indicators import Catalogue
from pipserver.ledger.posting import Act
from pipserver.ledger.preparing import Change, prepare
from pipserver.ledger.rows import read_data
from pipserver.ledger.scenario import named
from pipserver.ledger.setup import Finding, Hypothesis, Setup
from tests.support.importing import import_text
from tests.support.indicators import FEVER, Patient
from tests.support.scenarios import SAM

HYPOTHESES = [{"name": "ill", "prior": 1}, {"name": "well", "prior": 3}]
SCAN = {"clear": {"ill": 0.1, "well": 0.7}, "unclear": {"ill": 0.3, "well": 0.25}, "shadow": {"ill": 0.6, "well": 0.05}}
INDICATORS = [
    {"name": "Fever", "sensitivity": 0.9, "specificity": 0.8},
    {"name": "Rash", "lr_positive": "3.4 (2.4 to 4.8)", "lr_negative": 0.32},
    {"name": "Scan", "results": SCAN, "cost": 40},
]
TWO = Setup(hypotheses=[Hypothesis("ill"), Hypothesis("well")])


@pytest.fixture
def other_db(new_database):
    with closing(open_database(new_database())) as db:
        yield db


def bring(db, amend=False, **keys):
    document = {"name": "Bed 4", "hypotheses": HYPOTHESES} | keys
    return import_text(db, json.dumps(document), name="bed.json", actor=SAM, amend=amend)


def withdraw(patient, batch):
    patient.change(lambda *arguments: prepare_withdrawal(*arguments).prepared, batch, "Wrong file")
    assert not patient.findings()


def exported(patient):
    file = io.BytesIO()
    patient.read(write_document, file)
    return file.getvalue()


def stated_in(*lines):
    found = read_indicator_file(Upload("table.csv", "\n".join(lines).encode()), TWO)
    return [{key: value for key, value in as_stated(TWO, one)._asdict().items() if value} for one in found.indicators]


def odds_of(db, name):
    with db.read() as conn:
        ill, well = named(conn, name).posterior().adjusted
    return math.exp(ill - well)


def test_a_document_starts_a_scenario_with_its_indicators_and_findings(db):
    text = json.dumps({"name": "New", "hypotheses": HYPOTHESES, "indicators": INDICATORS, "findings": {"Fever": True}})
    assert (
        import_text(db, text, name="new.json").headline == "Added 3 indicators and 1 finding to the new scenario “New”."
    )
    assert odds_of(db, "New") == pytest.approx(4.5 / 3)
    assert not import_text(db, text, name="new.json").changed


def test_a_document_may_group_findings_and_rate_their_source(db):
    patient, indicators = Patient(db), [INDICATORS[0], INDICATORS[1], INDICATORS[2] | {"source": "Old scanner"}]
    bring(
        db,
        indicators=indicators,
        findings={"Fever": "present", "Rash": "present", "Scan": "shadow"},
        groups=[{"label": "Skin", "data": ["Fever: present", "Rash: present"]}],
        sources=[{"name": "Old scanner", "reliability": 0.5}],
    )
    assert patient.odds("adjusted") == pytest.approx(4.5 / (0.5 / 12 + 0.5) / 3)
    assert not patient.findings()


def test_a_fault_in_a_document_names_its_place(patient):
    wrong = {"name": "X-ray", "results": SCAN | {"clear": {"ill": 0, "well": 0.7}}}
    with pytest.raises(Invalid, match="indicator “X-ray”, results, clear, ill: “0” would rule"):
        bring(patient.db, indicators=[wrong])
    with pytest.raises(Invalid, match=r"findings, Feverr: No indicator .* Did you mean “Fever”"):
        bring(patient.db, findings={"Feverr": "present"})


def test_a_file_changes_a_stored_indicator_or_finding_only_if_it_amends(patient):
    patient.find(Fever="present")
    for keys in ({"findings": {"Fever": "absent"}}, {"indicators": [INDICATORS[0] | {"sensitivity": 0.6}]}):
        with pytest.raises(Invalid, match="--amend"):
            bring(patient.db, **keys)
        bring(patient.db, amend=True, **keys)
    assert patient.odds("adjusted") == pytest.approx(0.5 / 3)
    assert not patient.findings()


@pytest.mark.parametrize(
    "lines",
    [
        ["Test,Sensitivity,Specificity", "Fever,0.9 (0.85–0.94),0.8"],
        ["Table 2. Accuracy", "Finding;Sensitivity, % (95% CI);Specificity, %", "Signs;;", "Fever;90 (85-94);80"],
        ["Sign\tSens\t95% CI\tSpec\tPatients", "Fever\t90%\t85–94\t80%\t120"],
        ["indicator,sensitivity,specificity,sensitivity_low,sensitivity_high", "Fever,0.9,0.8,0.85,0.94"],
        ["Test;Sens (%);Lower 95% CI;Upper 95% CI;Spec (%)", "Fever;0,9;0,85;0,94;0,8"],
    ],
)
def test_sensitivity_and_specificity_are_read_as_papers_print_them(lines):
    assert stated_in(*lines) == [{"name": "Fever", "sensitivity": "0.9 (0.85 to 0.94)", "specificity": "0.8"}]


@pytest.mark.parametrize(
    "headings", ["LR+ (95% CI),LR− (95% CI)", "PLR,NLR", "Positive likelihood ratio,Negative LR", "+LR,-LR"]
)
def test_ratios_are_taken_where_a_table_has_both_forms(headings):
    [rash] = stated_in(f"Finding,Sensitivity,Specificity,{headings},Cost", "Rash,75,78,3.4 (2.4-4.8),0.32,5")
    assert rash == {"name": "Rash", "lr_positive": "3.4 (2.4 to 4.8)", "lr_negative": "0.32", "cost": "5"}


def test_a_small_number_under_a_percent_sign_is_a_percentage_if_others_are():
    assert stated_in("Test,Sens (%),Spec (%)", "Rare,0.5,99.9")[0]["sensitivity"] == "0.005"


def test_costs_may_have_the_sign_of_one_currency():
    stated = stated_in("Test,Sens,Spec,Cost", 'Scan,0.9,0.8,"£1,200.50"', "Swab,0.6,0.7,4 £")
    assert [one["cost"] for one in stated] == ["1200.5", "4"]
    with pytest.raises(Invalid, match="Use one currency"):
        stated_in("Test,Sens,Spec,Cost", "Scan,0.9,0.8,£40", "Swab,0.6,0.7,$4")


def test_a_fault_in_a_table_names_its_line_and_column():
    with pytest.raises(Invalid) as refusal:
        stated_in("Test,Sens,Spec", "Fever,0.9,0.8", "Rash,9,0.7", "Cough,0.5,1")
    assert list(refusal.value.fields) == ["line 3, column Sens", "line 4, column Spec"]
    with pytest.raises(Invalid, match=r"line 3, column well: .* add up to 0\.9,"):
        stated_in("indicator,result,ill,well", "Scan,clear,0.4,0.7", "Scan,shadow,0.6,0.2")


def test_the_importer_takes_short_and_full_tables_and_their_results(db):
    patient = Patient(db)
    import_text(db, "Test,LR+,LR−,Result\nRash,3.4,0.32,positive\nCough,2,0.5,", scenario="Bed 4")
    full = "indicator,result,ill,well,cost\nScan,clear,10,70,40\n,unclear,30,25,\n,shadow,60,5,"
    assert import_text(db, full, scenario="Bed 4").headline == "Added 1 indicator to “Bed 4”."
    patient.find(Scan="shadow")
    assert patient.odds("adjusted") == pytest.approx(3.4 * 12 / 3)
    assert [step.name for step in patient.next().steps] == ["Cough"]


@pytest.mark.parametrize(("scenario", "words"), [("", "Say which scenario"), ("Nowhere", "create the scenario first")])
def test_a_table_of_indicators_needs_its_scenario(db, scenario, words):
    with pytest.raises(Invalid, match=words):
        import_text(db, "Test,Sensitivity,Specificity\nFever,0.9,0.8", scenario=scenario)


def test_withdrawing_an_import_takes_its_indicators_and_findings_but_not_what_rests_on_them(db):
    patient = Patient(db)
    bring(db, indicators=INDICATORS, findings={"Fever": "present"})
    patient.find(Scan="shadow")
    withdraw(patient, 1)
    assert ([one.name for one in patient.catalogue.indicators], patient.results) == (["Scan"], {"Scan": "shadow"})
    assert patient.odds("adjusted") == pytest.approx(12 / 3)


def test_withdrawing_an_amendment_puts_back_what_it_replaced(patient):
    patient.find(Fever="present", Scan="clear")
    catalogue, weaker = patient.catalogue, INDICATORS[1] | {"lr_positive": 2}
    bring(patient.db, amend=True, indicators=[weaker], findings={"Fever": "absent", "Scan": "not done"})
    patient.find(Rash="present")
    assert patient.odds("adjusted") == pytest.approx(2 / 8 / 3)
    withdraw(patient, 1)
    assert (patient.catalogue, patient.results) == (catalogue, {"Fever": "present", "Rash": "present", "Scan": "clear"})
    assert patient.odds("adjusted") == pytest.approx(4.5 * 3.4 / 7 / 3)


def test_an_imported_finding_goes_with_its_import_even_if_its_indicator_was_changed_since(patient):
    bring(patient.db, findings={"Fever": "present"})
    patient.change(prepare_indicators, [FEVER._replace(specificity="0.9")], "Newer")
    withdraw(patient, 1)
    assert (patient.results, patient.now.setup.withdrawn_data) == ({}, [(0, 1)])
    assert patient.odds("adjusted") == pytest.approx(1 / 3)


def test_what_was_taken_back_stays_so_when_an_import_is_withdrawn(patient):
    patient.find(Fever="present")
    patient.rate("ann", 0, 6)
    bring(patient.db, amend=True, findings={"Fever": "absent"})
    patient.find(Fever="")
    withdraw(patient, 1)
    assert patient.results == {}
    assert patient.odds("naive") == pytest.approx(1 / 3)


def test_a_finding_that_a_later_file_gave_too_outlasts_the_first(db):
    patient = Patient(db)
    bring(db, indicators=INDICATORS, findings={"Fever": "present", "Rash": "present"})
    bring(db, findings={"Fever": "present", "Scan": "shadow"})
    withdraw(patient, 1)
    assert patient.results == {"Fever": "present", "Scan": "shadow"}
    assert patient.odds("adjusted") == pytest.approx(4.5 * 12 / 3)


def test_a_draft_with_a_finding_taken_out_is_recorded_once_and_outlasts_the_draft(patient):
    bring(patient.db, findings={"Fever": "present", "Rash": "present"})
    for _ in range(2):
        bring(patient.db, findings={"Fever": "present"})
    assert patient.now.setup.imports == 2
    withdraw(patient, 1)
    assert patient.results == {"Fever": "present"}
    assert patient.odds("adjusted") == pytest.approx(4.5 / 3)


def test_an_exported_scenario_moves_with_its_indicators_and_a_copy_keeps_them_too(patient, other_db):
    patient.find(Fever="absent", Rash="present")
    patient.find(Fever="present")
    document = json.loads(exported(patient))
    assert (document["indicators"], document["findings"]) == (INDICATORS, {"Fever": "present", "Rash": "present"})

    import_text(other_db, json.dumps(document, sort_keys=True), name="bed.json")
    import_text(other_db, json.dumps(document), name="bed.json", scenario="Copy")
    for name in ("Bed 4", "Copy"):
        there = Patient.__new__(Patient)
        with other_db.read() as conn:
            there.db, there.id = other_db, named(conn, name).id
        assert (there.catalogue, there.results) == (patient.catalogue, patient.results)
        assert there.odds("adjusted") == pytest.approx(4.5 * 3.4 / 3)
        assert not there.findings()


def forged(patient, change):
    """An export whose hashes all follow, with one last entry that no use case would make."""

    def forge(conn, actor, _):
        act = Act(actor, Event.INDICATORS, "Changed.")
        observations = Observations(patient.now.setup, Catalogue.of([change(patient.catalogue.indicators[0])]))
        return prepare(conn, patient.now, observations.as_change(patient.now, act))

    patient.change(forge)
    return exported(patient)


def with_first(indicator, **changes):
    return replace(indicator, results=[replace(indicator.results[0], **changes), indicator.results[1]])


@pytest.mark.parametrize(
    "change",
    [
        lambda one: with_first(one, chances={0: 0.5, 1: 0.2}),
        lambda one: with_first(one, intervals={0: (0.95, 0.99)}),
        lambda one: with_first(one, name="absent"),
        lambda one: replace(
            one, results=[replace(r, chances={0: float(n), 1: 0.5}) for n, r in enumerate(one.results)]
        ),
        lambda one: replace(one, results=[replace(r, chances={0: 0.5, 7: 0.5}) for r in one.results]),
        lambda one: replace(one, cost=-1.0),
        lambda one: replace(one, repeats={"Rash": 2.0}),
    ],
)
def test_a_record_with_an_impossible_indicator_is_refused(db, other_db, change):
    with pytest.raises(Invalid, match="indicator"):
        import_text(other_db, forged(Patient(db, FEVER), change), name="bed.json")


def test_a_record_with_a_finding_of_no_datum_is_refused(patient, other_db):
    setup = patient.now.setup.but(findings={0: Finding(0, 5)})
    patient.change(lambda conn, *_: prepare(conn, patient.now, Change(Act(SAM, Event.FINDING, "Found."), setup)))
    with pytest.raises(Invalid, match="do not belong together"):
        import_text(other_db, exported(patient), name="bed.json")


@pytest.mark.sqlite
@pytest.mark.parametrize("seed", [0, 21, 79, 240])
def test_after_any_history_the_posterior_is_that_of_the_findings_that_stand(db, other_db, seed):
    patient, random = Patient(db), Random(seed)

    def indicator():
        details = {"sensitivity": random.choice(["0.6", "0.9"]), "group": random.choice(["", "g"])}
        return {"name": random.choice("abc"), "specificity": "0.8"} | details

    def results():
        return {random.choice("abc"): random.choice(["present", "absent", "not done"]) for _ in range(2)}

    steps = [
        lambda: patient.find(**results()),
        lambda: patient.find(**results()),
        lambda: patient.change(prepare_indicators, [Stated(**indicator())], "Newer"),
        lambda: patient.change(prepare_removal, random.choice("abc"), "Unreliable"),
        lambda: bring(db, amend=True, indicators=[indicator()]),
        lambda: bring(db, amend=True, indicators=[indicator()], findings=results()),
        lambda: bring(db, amend=True, findings=results()),
        lambda: withdraw(patient, random.randint(1, patient.now.setup.imports or 1)),
    ]
    for _ in range(60):
        with suppress(Invalid, NotFound):
            random.choice(steps)()
        ratios = defaultdict(list)
        for number, finding in patient.now.setup.findings.items():
            one = patient.catalogue.indicators[number]
            ill, well = one.results[finding.result].chances.values()
            ratios[one.group or one.name].append(ill / well)
        expected = math.prod(max(1, *group) * min(1, *group) for group in ratios.values())
        assert patient.odds("adjusted") == pytest.approx(expected / 3)
    assert import_text(other_db, exported(patient), name="bed.json").changed


@pytest.mark.sqlite
@pytest.mark.parametrize("seed", range(3))
def test_withdrawing_imports_leaves_what_the_same_history_gives_without_them(db, other_db, seed):
    random, signs = Random(seed), [Stated(name, sensitivity="0.7", specificity="0.8") for name in "ab"]
    with_them, without = Patient(db, *signs), Patient(other_db, *signs)
    mistaken = []
    for _ in range(10):
        sign = {"name": random.choice("ab"), "specificity": "0.8", "sensitivity": random.choice(["0.6", "0.9"])}
        sign |= {"group": random.choice(["", "g"]), "source": random.choice(["", "Lab"])}
        said = {"findings": {random.choice("ab"): random.choice(["present", "absent", "not done"])}}
        said |= random.choice([{}, {"indicators": [sign]}])
        before = with_them.now.setup.imports
        bring(db, amend=True, **said)
        if with_them.now.setup.imports == before:  # it said nothing new, and left no entry
            continue
        if random.random() < 0.5:
            mistaken.append(before + 1)
        else:
            bring(other_db, amend=True, **said)
    for batch in random.sample(mistaken, len(mistaken)):
        withdraw(with_them, batch)

    def sources(patient):
        data = patient.read(read_data, [one.datum for one in patient.now.setup.findings.values()])
        return {row.name: row.source for row in data.values()}

    assert (with_them.catalogue, with_them.results) == (without.catalogue, without.results)
    assert sources(with_them) == sources(without)
    assert with_them.odds("adjusted") == pytest.approx(without.odds("adjusted"))
    assert not with_them.findings()
