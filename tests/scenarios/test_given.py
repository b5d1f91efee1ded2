import pytest

from pipserver.errors import Invalid
from pipserver.scenarios.data import Wording, reword_datum
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.given import doubts_about_given, set_given
from pipserver.scenarios.groups import group_data
from tests.support.forms import opened
from tests.support.importing import import_text
from tests.support.pages import faults, words


def test_a_datum_judged_given_another_multiplies_with_it(case, login):
    login("sam").post(f"/scenarios/{case.id}/data/1/given", data={"given": ["d0"]})
    case.rate("ann", 0, 10)
    case.rate("ann", 1, 2)
    assert (case.now.setup.given, case.odds("naive")) == ({1: [0]}, pytest.approx(20))
    assert case.read(doubts_about_given) == {}


@pytest.mark.parametrize(
    ("change", "said"),
    [((exclude, Subject(0), "Forged"), "excluded"), ((reword_datum, 0, Wording("d0", "Not so"), "News"), "reworded")],
)
def test_changing_what_is_given_lists_the_datum_until_a_supervisor_confirms_it(case, login, api, change, said):
    case.do(set_given, 1, [0])
    case.do(*change)
    doubt = f"It is judged given “d0”, which has been {said}."
    assert doubt in words(login("sam").get(f"/scenarios/{case.id}/groups"))
    url = f"/api/v1/scenarios/{case.id}/data"
    assert api("sam").get(f"{url}/given-doubts").json["items"] == [{"number": 1, "doubt": doubt}]
    assert api("sam").put(f"{url}/1/given", json={"given": [0]}).json["given"] == [0]
    assert (case.read(doubts_about_given), case.findings()) == ({}, [])


def test_ratios_from_before_a_change_of_what_is_given_are_listed(case):
    case.rate("ann", 1, 10)
    for given in ([0], []):
        case.do(set_given, 1, given)
        assert "rated before" in case.read(doubts_about_given)[1]
        case.do(set_given, 1, given)
        assert case.read(doubts_about_given) == {}


def test_data_cannot_be_given_each_other_in_a_circle(case, login):
    case.do(set_given, 1, [0])
    case.do(set_given, 2, [1])
    for name, said in [("d2", "One must come first"), ("d0", "itself"), ("d9", "No datum is called")]:
        assert said in faults(login("sam").post(f"/scenarios/{case.id}/data/0/given", data={"given": name}))["given"]


def test_overlap_is_not_allowed_for_twice(case):
    case.do(set_given, 1, [0])
    with pytest.raises(Invalid, match="only for what it adds"):
        case.do(group_data, "One", [0, 1], "One fact")
    case.do(group_data, "One", [0, 2], "One fact")
    with pytest.raises(Invalid, match="in its group"):
        case.do(set_given, 2, [0])


def test_what_an_import_gave_is_watched_too_and_so_is_what_it_rewords(db, case):
    heading = "scenario,datum,analyst,hypothesis,versus,lr,given,description\n"
    import_text(db, f"{heading}Border,stain,ann,war,peace,4,,Red\nBorder,swab,ann,war,peace,2,stain,")
    assert case.now.setup.given == {4: [3]} and case.read(doubts_about_given) == {}
    import_text(db, f"{heading}Border,stain,ann,war,peace,4,,Not red", amend=True)
    assert "reworded" in case.read(doubts_about_given)[4]
    case.do(set_given, 4, [3])
    assert case.read(doubts_about_given) == {}


def test_an_answer_is_refused_if_the_givens_of_a_rated_datum_changed_while_its_form_was_open(case, login):
    case.rate("bob", 1, 10)
    form = opened(login("ann"), f"/scenarios/{case.id}/answers/1/new").filled(4, 1)
    head = case.do(set_given, 1, [0]).head
    assert "judged beside was changed" in form.send().reply.text
    assert case.now.head == head
