import html
import math
import re

import pytest

from pipserver.estimates.known import known_ratios
from pipserver.estimates.ratios import Given
from pipserver.estimates.saving import Answer, save_estimate
from pipserver.inference.panel import Pins
from pipserver.ledger.history import read_entries
from pipserver.ledger.rows import Kind, read_data
from pipserver.ledger.scenario import find
from pipserver.ledger.setup import Decision
from pipserver.scenarios.closing import sign_off
from pipserver.scenarios.data import Wording, add_data
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.groups import group_data
from tests.support.pages import faults, words
from tests.support.scenarios import Case

pytestmark = pytest.mark.sqlite


@pytest.fixture
def sam(login):
    return login("sam")


def rows(**given):
    """`r3=("war", "1")` fills the fourth row of hypotheses."""
    return {
        f"hypotheses.{row[1:]}.{part}": text
        for row, cells in given.items()
        for part, text in zip(("name", "prior"), cells, strict=True)
    }


@pytest.mark.parametrize(
    ("typed", "priors"),
    [
        (rows(r0=("a", ""), r1=("b", "")), [0.5, 0.5]),
        (rows(r0=("a", "1"), r3=("b", "4")), [0.2, 0.8]),
        (rows(r0=("a", "12,5%"), r1=("b", "87.5 %")), [0.125, 0.875]),
        (rows(r0=("a", "1/6"), r1=("b", "5/6")), [1 / 6, 5 / 6]),
        (rows(**{f"r{n}": (f"h{n}", "") for n in range(50)}), [0.02] * 50),
    ],
)
def test_priors_are_weights_percentages_or_blank(db, sam, typed, priors):
    assert sam.post("/scenarios/new", data={"name": "New", **typed}).status_code == 302
    with db.read() as conn:
        assert list(map(math.exp, find(conn, "New").setup.log_prior)) == pytest.approx(priors)


def test_a_refused_scenario_keeps_what_was_typed_and_names_every_field(db, sam):
    typed = rows(r0=("war", "40%"), r2=("WAR", "60"), r5=("peace", "0"), r20=("", "1e-400"), r21=("truce", ""))
    reply = sam.post("/scenarios/new", data={"name": " ", "description": "Keep me", **typed})
    assert set(faults(reply)) == {
        "name",
        *(f"hypotheses.{row}.name" for row in (2, 20)),
        *(f"hypotheses.{row}.prior" for row in (2, 5, 20, 21)),
    }
    assert "Keep me" in reply.text and 'value="1e-400"' in reply.text
    assert reply.text.count(" open>") == 2
    assert "2 to 50" in faults(sam.post("/scenarios/new", data={"name": "New", **rows(r0=("a", ""))}))["hypotheses"]
    with db.read() as conn:
        assert find(conn, "New") is None


def test_showing_the_effect_of_priors_stores_nothing_and_keeps_the_form(case, sam):
    case.rate("ann", 0, 4)
    url, typed, head = f"/scenarios/{case.id}/priors", {"priors.0": "20%", "priors.1": "80%"}, case.now.head
    reply = sam.post(url, data=typed | {"preview": "", "reason": "Half written"})
    assert "80.0% → 50.0%" in words(reply) and 'value="20%"' in reply.text and "Half written" in reply.text
    assert set(faults(sam.post(url, data=typed))) == {"reason"}
    assert case.now.head == head
    sam.post(url, data=typed | {"reason": "Base rate"})
    assert case.odds("naive") == pytest.approx(1)


def test_a_prior_left_as_shown_keeps_all_its_digits(db, sam):
    case = Case(db, priors={"a": 1 / 3, "b": 2 / 3})
    typed = dict(re.findall(r'name="(priors.\d)"[^>]*value="([^"]*)"', sam.get(f"/scenarios/{case.id}/priors").text))
    assert "Nothing has changed" in sam.post(f"/scenarios/{case.id}/priors", data=typed, follow_redirects=True).text


def test_a_proposed_hypothesis_shows_what_it_waits_for_and_can_be_reworded_and_retired(case, sam, cast):
    base = f"/scenarios/{case.id}"
    case.rate("ann", 0, 4)
    case.rate("ann", 1, 2)
    proposal = {"name": "truce", "prior": "20%", "reason": "Talks"}
    assert set(faults(sam.post(f"{base}/hypotheses/new", data=proposal | {"prior": "20"}))) == {"prior"}
    sam.post(f"{base}/hypotheses/new", data=proposal)
    case.do(save_estimate, Answer(0, [Given("truce", "peace", "1")], Kind.COMPLETION), actor=cast.ann)
    told = words(sam.get(f"{base}/setup"))
    assert "ratios for 1 of 2 counted data" in told and "My work: d1" in told
    case.do(save_estimate, Answer(1, [Given("truce", "peace", "2")], Kind.COMPLETION), actor=cast.ann)
    assert case.probabilities("naive") == pytest.approx([0.8, 0.1, 0.1])

    sam.post(f"{base}/hypotheses/2/edit", data={"name": "ceasefire", "reason": "Clearer"})
    assert "10.0% → retired" in words(sam.get(f"{base}/hypotheses/2/retire"))
    sam.post(f"{base}/hypotheses/2/retire", data={"reason": "Talks failed"})
    assert case.now.setup.names == ["war", "peace"]
    assert 'value="ceasefire"' in sam.get(f"{base}/hypotheses/new?hypothesis=2").text


def test_a_pasted_list_is_added_whole_or_refused_by_line(case, sam):
    url = f"/scenarios/{case.id}/data/new"
    reply = sam.post(url, data={"_form": "list", "lines": "new\r\n\r\nD1\r\nNEW"})
    assert re.fullmatch("Line 3: .*“D1”. Line 4: .*twice.", faults(reply)["lines"])
    assert (
        "Line 1, column time: “03/04/2026” could mean"
        in faults(sam.post(url, data={"lines": "x\t\t\t03/04/2026"}))["lines"]
    )
    assert "1,000" in faults(sam.post(url, data={"lines": "\n".join(map(str, range(1001)))}))["lines"]
    assert case.now.setup.size == 3
    sam.post(url, data={"_form": "list", "lines": "Radar echo\r\n007\r\n"})
    assert [row.name for row in case.read(read_data, [3, 4]).values()] == ["Radar echo", "007"]


def test_pasted_cells_are_shown_as_read_before_they_are_added(case, sam):
    url = f"/scenarios/{case.id}/data/new"
    seen = '007\t"Seen,\r\n""twice"""\tRadar\t2026-04-03 14:30+02:00'
    cells = f'Name\tDescription\tSource\tTime\r\n"Quoted" echo\r\n{seen}'
    shown = sam.post(url, data={"_form": "list", "lines": cells})
    assert "Add 2 data" in shown.text and case.now.setup.size == 3
    checked = {"_form": "list", "checked": re.search(r'name="checked" value="(\w+)"', shown.text)[1]}
    assert "Add 3 data" in sam.post(url, data=checked | {"lines": f"{cells}\r\nlate"}).text
    sam.post(url, data=checked | {"lines": cells})
    assert [(row.name, row.description, row.source, row.time) for row in case.read(read_data, [3, 4]).values()] == [
        ('"Quoted" echo', "", "", None),
        ("007", 'Seen,\n"twice"', "Radar", "2026-04-03T12:30:00.000000Z"),
    ]


def known(*lrs):
    return {
        f"ratios.{place}.{part}": text
        for place, (name, lr) in enumerate(zip("ab", lrs, strict=True))
        for part, text in Given(name, "c", lr)._asdict().items()
    }


def test_a_datum_and_its_known_ratio_are_stored_together_or_not_at_all(db, sam):
    case = Case(db, priors=dict.fromkeys("abc", 1), data=0)
    url, datum = f"/scenarios/{case.id}/data", {"name": "Test"}
    assert set(faults(sam.post(f"{url}/published", data=datum | known("", "0")))) == {"ratios.1.lr"}
    assert set(faults(sam.post(f"{url}/published", data=datum | known("4", "")))) == {"ratios"}
    assert set(faults(sam.post(f"{url}/published", data=datum | known("", "")))) == {"ratios.0.lr"}
    assert case.now.setup.size == 0
    sam.post(f"{url}/published", data=datum | known("4:1", "5"))
    assert case.probabilities("adjusted") == pytest.approx([0.4, 0.5, 0.1])
    assert 'value="4:1"' in sam.get(f"{url}/0/edit").text
    sam.post(f"{url}/0/edit", data={"_form": "known"} | known("", ""))
    assert case.read(known_ratios, 0) == []


def test_a_datum_is_reworded_with_a_reason_and_found_by_part_of_its_name(case, sam):
    url, typed = f"/scenarios/{case.id}/data", {"_form": "wording", "name": "100% Écho", "time": "2026-04-03"}
    assert set(faults(sam.post(f"{url}/1/edit", data=typed))) == {"reason"}
    sam.post(f"{url}/1/edit", data=typed | {"reason": "Clearer"})
    assert 'value="2026-04-03"' in sam.get(f"{url}/1/edit").text
    assert "1 datum with" in words(sam.get(url, query_string={"search": "% éCH"}))
    assert "Nothing found" in sam.get(url, query_string={"search": "d_"}).text


@pytest.mark.parametrize(
    ("path", "naive"),
    [("data/0/exclusion", 2), ("data/0/estimate-exclusion?analyst=bob", 8), ("analyst-exclusion?analyst=ANN", 9)],
)
def test_an_exclusion_does_what_its_page_showed_and_can_be_undone(case, sam, path, naive):
    for analyst, datum, ratio in [("ann", 0, 4), ("bob", 0, 9), ("ann", 1, 2)]:
        case.rate(analyst, datum, ratio)
    case.refit()
    url, adjusted = f"/scenarios/{case.id}/{path}", case.odds("adjusted")
    shown = words(sam.get(url))
    assert set(faults(sam.post(url, data={"reason": " "}))) == {"reason"}
    for _ in range(2):
        listed = sam.post(url, data={"reason": "Forged"}, follow_redirects=True)
    assert case.odds("naive") == pytest.approx(naive)
    assert f"12:1 → {naive}:1" in shown
    case.refit()
    now, foretold = re.findall(r"([\d.]+):1 → ([\d.]+):1", shown)[1]  # the second pair is the adjusted one
    assert (float(now), float(foretold)) == pytest.approx((adjusted, case.odds("adjusted")), rel=0.03)

    assert "Forged" in listed.text
    restore = html.unescape(re.search(r'href="([^"]*)">Restore', listed.text)[1])
    assert f"{naive}:1 → 12:1" in words(sam.get(restore))
    sam.post(restore, data={"reason": "Genuine", "restore": "yes"})
    assert case.odds("naive") == pytest.approx(12)


def test_an_exclusion_warns_of_the_decision_that_it_turns(case, sam):
    case.rate("ann", 0, 1000)
    case.do(set_decisions, [Decision(0, 10, "Raise the alert")])
    assert "“Raise the alert” would no longer be called for" in words(sam.get(f"/scenarios/{case.id}/data/0/exclusion"))


def test_an_analyst_with_several_estimates_of_a_datum_brings_up_the_choice(case, sam):
    case.rate("ann", 0, 4)
    case.rate("ann", 0, 9, kind=Kind.REPEAT)
    url = f"/scenarios/{case.id}/data/0/estimate-exclusion?analyst=ann"
    assert "ann, estimate 2 9 times likelier" in words(sam.get(url))
    assert sam.get(f"{url}&repeat=3").status_code == 404


def test_suggested_duplicates_can_be_grouped_and_parted_again(case, sam):
    base = f"/scenarios/{case.id}/groups"
    names = ["Troops are massing at the border", "At the border, troops massing"]
    assert "No other data are worded alike" in sam.get(base).text
    case.do(add_data, list(map(Wording, names)))
    case.rate("ann", 3, 4)
    case.rate("ann", 4, 9)
    form = html.unescape(re.search(r'href="([^"]*)">Group these', sam.get(base).text)[1])
    assert "36:1 → 9:1" in words(sam.get(form))
    typed = {"label": "Troops", "data": "\r\n".join(names), "reason": "One source"}
    assert "No datum is called “d9”" in faults(sam.post(form, data=typed | {"data": "d1\nd9"}))["data"]
    sam.post(form, data=typed | {"preview": ""})
    assert case.odds("naive") == pytest.approx(36)
    assert "Group these" not in sam.post(form, data=typed, follow_redirects=True).text
    assert case.odds("naive") == pytest.approx(9)
    assert "9:1 → 36:1" in words(sam.get(f"{base}/dissolve?label=Troops"))
    sam.post(f"{base}/dissolve?label=Troops", data={"reason": "Two sources"})
    assert case.odds("naive") == pytest.approx(36)


def test_pins_do_what_their_page_showed(case, sam):
    case.rate("ann", 0, 4)
    case.rate("bob", 0, 9)
    url, typed = f"/scenarios/{case.id}/parameters", {"_form": "pins", "sigma_h2": "0,5", "sigma_l2": "0.1", "mu": ""}
    assert set(faults(sam.post(url, data=typed | {"sigma_l2": "-1", "sigma_h2": "0"}))) == {"sigma_l2", "sigma_h2"}
    assert "→ 5.1:1" in words(sam.post(url, data=typed | {"preview": ""}))
    sam.post(url, data=typed | {"reason": "Agreed"})
    assert (case.now.setup.pins, case.odds("adjusted")) == (Pins(None, 0.5, 0.1), pytest.approx(5.098, abs=1e-3))
    sam.post(url, data={"_form": "pins", "reason": "No longer"})
    assert case.now.setup.pins == Pins()


def test_the_latest_fit_is_adopted_on_request_and_once(case, sam):
    case.rate("ann", 0, 4)
    url = f"/scenarios/{case.id}/parameters"
    assert "Adopted a new fit" in sam.post(url, data={"_form": "adopt"}, follow_redirects=True).text
    assert "Nothing has changed" in sam.post(url, data={"_form": "adopt"}, follow_redirects=True).text
    assert [(entry.event, entry.actor) for entry in case.read(read_entries, newest=1)] == [("adopted", "sam")]


def test_members_are_picked_invited_and_removed(case, sam, client):
    url = f"/scenarios/{case.id}/members"
    sam.post(url, data={"_form": "add", "name": ["otto", "ada"], "role": "supervisor"})
    sam.post(url, data={"_form": "row", "name": "bob", "role": "none"})
    assert set(faults(sam.post(url, data={"_form": "add", "name": "bob", "role": "supervisor"}))) == {"role"}
    assert set(faults(sam.post(url, data={"_form": "invite", "name": "Bob"}))) == {"name"}
    link = re.search(r"/welcome/[\w-]+", sam.post(url, data={"_form": "invite", "name": "cy"}).text)[0]
    assert client.get(link).status_code == 200 and link not in sam.get(url).text
    members = case.now.setup.members
    assert (sorted(members), members["otto"], members["cy"]) == (
        ["ada", "ann", "cy", "otto", "sam"],
        "supervisor",
        "analyst",
    )


def test_a_signed_scenario_says_why_it_cannot_change(case, sam):
    case.do(sign_off)
    reply = sam.post(f"/scenarios/{case.id}/data/new", data={"_form": "one", "name": "Late"})
    assert (reply.status_code, case.now.setup.size) == (409, 3)
    assert "signed off" in reply.text and 'value="Late"' in reply.text


def test_a_published_ratio_keeps_its_interval_on_the_page_and_in_the_api(case, sam, api):
    url, row = f"/scenarios/{case.id}/data", {"name": "Fever", "ratios.0.hypothesis": "war", "ratios.0.versus": "peace"}

    def add(lr, low, high):
        typed = {"ratios.0.lr": lr, "ratios.0.low": low, "ratios.0.high": high}
        return sam.post(f"{url}/published", data=row | typed, follow_redirects=True)

    assert set(faults(add("3.4", "2.4", ""))) == {"ratios.0.high"}
    assert set(faults(add("3.4", "4", "5"))) == {"ratios.0.low"}
    assert set(faults(add("", "2.4", "4.8"))) == {"ratios.0.lr"}
    assert "(95% interval 2.4 to 4.8)" in words(add("3.4", "2.4", "4.8"))
    assert case.odds("adjusted") == pytest.approx(3.4)
    assert 'value="4.8"' in sam.get(f"{url}/3/edit").text
    [ratio] = api("sam").get(f"/api/v1{url}/3/known").json["ratios"]
    assert (ratio["typed"], ratio["low"], ratio["high"]) == ("3.4", 2.4, 4.8)
    changed = {"hypothesis": "war", "versus": "peace", "lr": 2, "low": "1/2", "high": 8}
    assert api("sam").put(f"/api/v1{url}/3/known", json={"ratios": [changed]}).json["ratios"][0]["low"] == 0.5


def test_a_scenario_is_made_to_stand_alone_and_to_learn_again(case, sam, api):
    url = f"/scenarios/{case.id}"
    for _ in range(2):
        reply = sam.post(f"{url}/parameters", data={"_form": "alone", "stands_alone": "yes"}, follow_redirects=True)
    assert "Nothing has changed" in reply.text and api("sam").get(f"/api/v1{url}").json["stands_alone"]
    assert api("sam").patch(f"/api/v1{url}", json={"name": "Renamed"}).json["stands_alone"]
    assert not api("sam").patch(f"/api/v1{url}", json={"stands_alone": False}).json["stands_alone"]


def test_a_datum_leaves_its_group_and_the_last_but_one_ends_it(case, sam, api):
    for datum in range(3):
        case.rate("ann", datum, 4)
    case.do(group_data, "One fact", [0, 1, 2], "One witness")
    url = f"/scenarios/{case.id}/groups"
    assert "4:1 → 16:1" in words(sam.get(f"{url}/leave/2"))
    sam.post(f"{url}/leave/2", data={"reason": "Another witness"})
    assert (case.now.setup.groups, case.odds("naive")) == ({0: "One fact", 1: "One fact"}, pytest.approx(16))
    api("sam").post(f"/api/v1{url}/departures", json={"datum": 0, "reason": "A third"})
    assert (case.now.setup.groups, case.odds("naive"), case.findings()) == ({}, pytest.approx(64), [])


def test_a_time_is_typed_in_the_readers_zone_and_keeps_its_seconds_when_left_alone(case, sam):
    url = f"/scenarios/{case.id}/data"
    sam.set_cookie("pipserver-zone", "Europe/Berlin")
    sam.post(f"{url}/new", data={"_form": "one", "name": "Echo", "time": "2026-04-03 14:30:15"})
    assert 'value="2026-04-03 14:30"' in sam.get(f"{url}/3/edit").text
    sam.post(f"{url}/3/edit", data={"_form": "wording", "name": "Blip", "time": "2026-04-03 14:30", "reason": "Name"})
    assert case.read(read_data, [3])[3].time == "2026-04-03T12:30:15.000000Z"


def test_pinned_overlap_scales_the_evidence_and_leaves_the_priors(db, sam):
    case = Case(db, priors={"war": 1, "peace": 5})
    case.rate("ann", 0, 100)
    url, typed = f"/scenarios/{case.id}/parameters", {"_form": "pins", "reason": "Agreed"}
    assert set(faults(sam.post(url, data=typed | {"overlap": "2"}))) == {"overlap"}
    assert "Pinned τ = 0.5" in words(sam.post(url, data=typed | {"overlap": "50%"}, follow_redirects=True))
    assert (case.odds("naive"), case.odds("adjusted")) == pytest.approx((100 / 5, 10 / 5))


def test_a_scenario_that_stands_alone_is_not_corrected_by_error_measured_elsewhere(db, case, sam):
    elsewhere = Case(db, "Elsewhere", data=20)
    for datum in range(20):
        elsewhere.rate("ann", datum, 2 + datum % 5)
        elsewhere.rate("bob", datum, 1 / (1 + datum % 3))
    case.rate("ann", 0, 20)
    case.refit()
    assert case.odds("adjusted") < 18
    sam.post(f"/scenarios/{case.id}/parameters", data={"_form": "alone", "stands_alone": "yes"})
    case.refit()
    assert case.odds("adjusted") == pytest.approx(20)
