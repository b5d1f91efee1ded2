import pytest

from pipserver.imports.past_imports import withdraw_import
from pipserver.results.search import MOST_FOUND
from pipserver.scenarios.data import Wording, add_data, reword_datum
from pipserver.scenarios.members import set_member
from tests.support.importing import import_text
from tests.support.pages import words
from tests.support.scenarios import SAM, Case


@pytest.fixture
def river(db):
    case = Case(db, "River Ärle", data=0, analysts=["ann"])
    ammonia = Wording("Ammonia high", "Twenty times the usual level, said Änne.", "Öko laboratory")
    case.do(add_data, [ammonia, Wording("100% dead", source="öko  Laboratory"), Wording("River smells")])
    return case


@pytest.fixture
def find(api):
    def names(query, who="sam"):
        found = api(who).get("/api/v1/search", query_string={"q": query}).json
        kinds = {"scenarios": "scenario", "data": "datum", "sources": "source"}
        return [one[name] for kind, name in kinds.items() for one in found[kind]]

    return names


def test_every_word_must_be_there_in_any_order_or_case(river, find):
    assert find("RIVER") == ["River Ärle", "River smells"]
    assert find("ärle river") == ["River Ärle"]
    assert find("usual ammonia") == find("änne") == ["Ammonia high"]
    assert find("usual river") == find(" ") == []


def test_a_source_is_found_once_however_it_is_spelt(river, find):
    assert len(find("ÖKO lab")) == 1


def test_wildcards_are_plain_text(river, find):
    assert find("%") == ["100% dead"]
    assert find("_") == find("\\") == []


def test_only_members_and_admins_find_anything(river, find):
    assert [len(find("r", who)) for who in ("sam", "ann", "ada", "bob", "otto")] == [3, 3, 3, 0, 0]


def test_a_wording_that_was_replaced_is_not_found(river, find):
    river.do(reword_datum, 2, Wording("Odour", source="Walker"), "Clearer")
    river.do(reword_datum, 2, Wording("Odour", source="Angler"), "Wrong person")
    assert (find("smells"), find("walker"), find("odour"), find("angler")) == ([], [], ["Odour"], ["Angler"])


def test_an_analyst_is_led_to_pages_that_are_open_to_them_and_show_no_answer(river, login):
    river.rate("ann", 0, 7.25)
    ann = login("ann")
    page = ann.get("/search?q=ammonia").text
    own_list = f"/scenarios/{river.id}/answers?q=Ammonia+high"
    assert own_list in page and "/data/" not in page
    assert "Ammonia high" in words(ann.get(own_list)) and "7.25" not in page + words(ann.get(own_list))


def test_a_long_list_is_cut_and_says_so(db, api, login):
    Case(db, data=MOST_FOUND + 1)
    found = api("sam").get("/api/v1/search?q=d").json
    assert (len(found["data"]), found["more"]) == (MOST_FOUND, True)
    assert "Add a word" in words(login("sam").get("/search?q=d"))


@pytest.mark.parametrize("query", ["x" * 201, "a " * 21])
def test_a_query_past_the_limits_is_refused(api, query):
    assert api("sam").get("/api/v1/search", query_string={"q": query}).status_code == 422


def test_a_reader_finds_the_scenario_and_none_of_its_data(river, find):
    river.do(set_member, "bob", "reader")
    assert find("r", "bob") == ["River Ärle"]


def test_what_a_withdrawn_import_brought_is_not_found(river, find):
    rows = "scenario,datum,source,analyst,hypothesis,versus,lr\nRiver Ärle,Foam,Walker,ann,war,peace,2"
    import_text(river.db, rows, actor=SAM)
    assert (find("foam"), find("walker")) == (["Foam"], ["Walker"])
    river.do(withdraw_import, 1, "The wrong file")
    assert find("foam") == find("walker") == []
