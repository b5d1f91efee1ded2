"""Making playbooks, changing them, and moving cases between their versions."""

import io
import json

import pytest

from pipserver.errors import Conflict, Forbidden, Invalid
from pipserver.imports.playbook_files import read_playbook
from pipserver.imports.submission import Upload
from pipserver.indicators.changing import prepare_indicator
from pipserver.indicators.stating import Stated
from pipserver.playbooks.cases import start_case
from pipserver.playbooks.moving import move_all
from pipserver.playbooks.typed import with_hypotheses_by_name
from pipserver.playbooks.versions import create_from_scenario, delete_playbook, load_playbook, revise_playbook
from pipserver.scenarios.changing import at_once
from pipserver.scenarios.closing import sign_off
from pipserver.scenarios.data import Wording, add_data
from pipserver.scenarios.groups import group_data
from pipserver.scenarios.hypotheses import set_priors
from tests.playbooks.clinic import FEVER, RASH, SCAN, Clinic, as_contents, past_cases
from tests.support.scenarios import SAM

SHARPER = [FEVER | {"specificity": 0.99}, RASH, SCAN]
THREE = {
    "hypotheses": [{"name": "ill"}, {"name": "well"}, {"name": "cold"}],
    "indicators": [
        {
            "name": "Fever",
            "results": {
                "present": {"ill": 0.9, "well": 0.2, "cold": 0.5},
                "absent": {"ill": 0.1, "well": 0.8, "cold": 0.5},
            },
        }
    ],
}


def test_a_case_starts_with_the_priors_decisions_and_indicators(clinic):
    case = clinic.start("Bed 4", Fever="present", Rash="absent")
    assert clinic.odds("Bed 4") == pytest.approx(1 / 3 * 4.5 * 0.32)
    assert [decision.action for decision in case.setup.decisions] == ["Treat"]
    assert clinic.damage() == []


def test_a_case_keeps_its_version_until_it_is_moved(clinic):
    clinic.start("Bed 4", Fever="present")
    clinic.revise(indicators=SHARPER)
    clinic.start("Bed 5", Fever="present")
    assert (clinic.odds("Bed 4"), clinic.odds("Bed 5")) == pytest.approx((1.5, 30))
    assert clinic.move("Bed 4").setup.playbook.version == 2
    assert clinic.odds("Bed 4") == pytest.approx(30)
    clinic.move("Bed 4", 1)
    assert clinic.odds("Bed 4") == pytest.approx(1.5)
    assert clinic.damage() == []


def test_saving_the_same_makes_no_version(clinic):
    assert clinic.revise().latest == 1


def test_a_change_that_was_drawn_on_an_older_version_is_refused(clinic, db):
    clinic.revise(indicators=SHARPER)
    with pytest.raises(Conflict, match="sam made version 2 meanwhile"), db.write() as tx:
        revise_playbook(tx, SAM, clinic.id, lambda old: old.but(description="Mine"), seen=1)


def test_hypotheses_are_matched_by_name_when_their_order_changes(clinic, db):
    clinic.start("Bed 4", Fever="present", Rash="present")
    with db.write() as tx:
        revise_playbook(tx, SAM, clinic.id, lambda old: with_hypotheses_by_name(old, [("well", "1"), ("ill", "1")]))
    clinic.start("Bed 5", Fever="present", Rash="present")
    moved = clinic.move("Bed 4")
    assert (clinic.odds("Bed 4"), 1 / clinic.odds("Bed 5")) == pytest.approx((4.5 * 3.4,) * 2)
    assert moved.setup.names[moved.setup.decisions[0].hypothesis] == "ill"
    assert moved.interval()[0][0] == pytest.approx(clinic.case("Bed 5").interval()[0][1])


def test_moving_keeps_what_a_case_has_of_its_own(clinic):
    clinic.start("Bed 4", Fever="present")
    clinic.do("Bed 4", set_priors, {0: 3}, "A contact was ill.")
    clinic.do("Bed 4", at_once(prepare_indicator), Stated("Cough", "0.8", "0.6"))
    clinic.record("Bed 4", Cough="present")
    clinic.revise(indicators=SHARPER, hypotheses=[{"name": "ill", "prior": 1}, {"name": "well", "prior": 9}])
    clinic.move("Bed 4")
    assert clinic.odds("Bed 4") == pytest.approx(1 * 90 * 2)


def test_a_finding_that_the_new_version_lacks_is_taken_back(clinic):
    clinic.start("Bed 4", Fever="present", Scan="shadow")
    clinic.revise(indicators=[SCAN])
    clinic.move("Bed 4")
    assert (clinic.found("Bed 4"), clinic.odds("Bed 4")) == ({"Scan": "shadow"}, pytest.approx(4))


def test_moving_can_add_a_hypothesis_and_drop_it_again(clinic):
    clinic.start("Bed 4", Fever="present")
    clinic.revise(**THREE)
    assert clinic.move("Bed 4").posterior().adjusted == pytest.approx(
        clinic.start("Bed 5", Fever="present").posterior().adjusted
    )
    clinic.move("Bed 4", 1)
    assert (clinic.case("Bed 4").setup.names, clinic.odds("Bed 4")) == (["ill", "well"], pytest.approx(1.5))
    assert clinic.damage() == []


def test_a_new_hypothesis_is_refused_where_other_evidence_lacks_its_ratios(clinic):
    clinic.start("Bed 4")
    clinic.do("Bed 4", add_data, [Wording("A rumour")])
    clinic.revise(**THREE)
    with pytest.raises(Conflict, match="adds “cold”"):
        clinic.move("Bed 4")


def test_a_version_brings_its_groups_and_sources(clinic):
    clinic.start("Bed 4", Fever="present", Rash="present")
    clinic.revise(indicators=[FEVER | {"group": "Skin"}, RASH | {"group": "Skin"}])
    clinic.move("Bed 4")
    assert clinic.odds("Bed 4") == pytest.approx(4.5 / 3)
    clinic.revise(indicators=[FEVER | {"source": "Nurse"}], sources=[{"name": "Nurse", "reliability": 0.5}])
    clinic.move("Bed 4")
    assert clinic.odds("Bed 4") == pytest.approx(1 / (0.5 / 4.5 + 0.5) / 3)
    assert clinic.damage() == []


def test_moving_all_tells_whose_decisions_change_and_leaves_signed_cases(clinic, db):
    for name, fever in (("a", "present"), ("b", "absent"), ("c", "present")):
        clinic.start(name, Fever=fever)
    clinic.do("c", sign_off)
    latest = clinic.revise(indicators=SHARPER)
    preview = move_all(db, SAM, latest, "", dry_run=True)
    assert clinic.odds("a") == pytest.approx(1.5)
    assert preview == move_all(db, SAM, latest, "New figures.")
    assert (preview.moved, [one[1:] for one in preview.turned]) == (
        2,
        [("a", "The decision goes from none to “Treat”.")],
    )
    assert (clinic.odds("a"), clinic.odds("c")) == pytest.approx((30, 1.5))


def test_an_exported_playbook_reads_back_the_same(db, cast):
    learned = Clinic.learned(db, past_cases(60, copies=2)).playbook.contents
    for contents in (as_contents(sources=[{"name": "Lab", "reliability": "B"}]), learned):
        contents.write(file := io.BytesIO())
        again, notices = read_playbook(Upload("upload", file.getvalue()))
        assert (again.catalogue, again.mark.held_out, notices) == (contents.catalogue, contents.mark.held_out, [])
        assert again.setup.but(playbook=None) == contents.setup.but(playbook=None)


@pytest.mark.parametrize(
    ("changes", "where"),
    [
        ({"held_out": {"cases": 5, "support": [0]}}, "held_out, support"),
        ({"indicators": [FEVER | {"sensitivity": 1}]}, "indicator “Fever”, sensitivity"),
        ({"indicators": [FEVER | {"name": "Outcome"}]}, "name"),
        ({"decisions": [{"hypothesis": "dead", "odds": 2, "action": "Stop"}]}, "decisions, item 1"),
        ({"hypotheses": ["one"]}, "hypotheses"),
    ],
)
def test_a_fault_in_a_document_is_named_by_its_place(changes, where):
    with pytest.raises(Invalid) as refusal:
        as_contents(**changes)
    assert list(refusal.value.fields) == [where]


def test_a_playbook_from_a_scenario_takes_its_groups_and_none_of_its_findings(clinic, db):
    case = clinic.start("Bed 4", Fever="present", Rash="present")
    clinic.do("Bed 4", group_data, "Skin", [0, 1], "One cause.")
    with db.write() as tx:
        made = create_from_scenario(tx, SAM, "Ward", case.id)
        fresh = start_case(tx, SAM, made.id, "Bed 5")
    assert [one.group for one in made.catalogue.indicators] == ["Skin", "Skin", ""]
    assert (fresh.setup.size, fresh.setup.playbook.name, fresh.setup.decisions) == (0, "Ward", case.setup.decisions)
    assert "Bed 4" not in json.dumps([made.contents.as_document(), made.version])


def test_only_a_playbook_without_cases_can_be_deleted(clinic, db):
    spare = Clinic(db, as_contents(name="Spare"))
    clinic.start("Bed 4")
    with db.write() as tx:
        delete_playbook(tx, SAM, spare.id)
    with pytest.raises(Conflict, match="has cases"), db.write() as tx:
        delete_playbook(tx, SAM, clinic.id)


def test_two_playbooks_cannot_share_a_name(clinic, db):
    with pytest.raises(Invalid, match="Another playbook"):
        Clinic(db, as_contents(name=" CLINIC"))


def test_an_analyst_cannot_read_a_playbooks_priors(clinic, db, cast):
    with pytest.raises(Forbidden), db.read() as conn:
        load_playbook(conn, cast.ann, clinic.id)
