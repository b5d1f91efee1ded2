"""The tables that teams keep: what each column and row is taken for, and how the user overrules that."""

import math

import pytest
from pytest import approx

from pipserver.errors import Invalid
from pipserver.imports.mapping import Meaning
from pipserver.imports.reading import read
from pipserver.imports.reading.guessing import Known
from pipserver.imports.submission import Options, Upload
from pipserver.notation.ratings import nearest_ratings


def submitted(*lines, hypotheses=None, people=(), encoding="utf-8", **options):
    known = Known(lambda scenario: hypotheses, lambda: people)
    upload = Upload("table.csv", "\n".join(lines).encode(encoding))
    submission = read([upload], Options.from_words(**{"scenario": "S"} | options), known)
    submission.messages.refuse_if_failed()
    return submission


def said(*lines, **options):
    """Each ratio as `datum analyst hypothesis:versus ratio`."""
    rows = submitted(*lines, **options).rows
    return sorted(
        f"{rows.datum[at]} {rows.analyst[at]} {rows.hypothesis[at]}:{rows.versus[at]} {math.exp(rows.lr.ln[at]):.4g}"
        for at in rows.lr.filled.nonzero()[0]
    )


BOTH = ["d ann a:b 4", "d bob a:b 2"]


@pytest.mark.parametrize(
    "lines",
    [
        ["datum,hypothesis,versus,ann,bob", "d,a,b,4,2"],
        ["datum,hypothesis,versus,ann,bob,cy,Mean,Page", "d,a,b,4,2,NA,3,17"],
        ["Evidence;Hp;Hd;LR ann;bob (dB)", "d;a;b;4;3,0103"],
        ["datum,hypothesis,versus,LR,", ",,,ann,bob", "d,a,b,4,2"],
        [",,,log2 LR,", "datum,hypothesis,versus,ann,bob", "d,a,b,2,1"],
        ["datum,ann (a vs b),bob (a vs b)", "d,4,2"],
        ["Analyst,ann,ann,bob,bob", "Hypothesis,a,b,a,b", "d,0.8,0.2,2,1"],
        ["datum,ann,,bob,", ",a,b,a,b", "d,0.8,0.2,2,1"],
        [",ann,ann,bob,bob", "datum,a,b,a,b", "d,0.8,0.2,2,1"],
        ["Fire at the mill", "", ",ann,,bob,,Average,", "datum,a,b,a,b,a,b", "d,0.8,0.2,2,1,1.4,0.6"],
        ["datum,hypothesis,versus,ann,,bob,", ",,,lr,note,lr,note", "d,a,b,4,Sure,2,Less so"],
    ],
)
def test_each_analyst_may_have_columns_of_their_own(lines):
    assert said(*lines) == BOTH


def test_what_is_stored_tells_people_from_hypotheses():
    assert said("datum,a,,b,", ",ann,bob,ann,bob", "d,4,2,1,1", hypotheses=["a", "b"]) == BOTH
    assert said("datum,ann: a,ann: b,bob: a,bob: b", "d,4,1,2,1", people=["ann"]) == BOTH
    assert said("datum,ann,bob", "d,4,2", pair="a vs b") == BOTH
    with pytest.raises(Invalid, match="Which two hypotheses"):
        said("datum,ann,bob", "d,4,2", analyst="ann")
    assert said("datum,analyst,ann,bob", "d,cy,4,2", people=["ann", "bob"]) == ["d cy ann:bob 2"]


def test_an_analysts_own_note_stays_theirs():
    rows = submitted("datum,hypothesis,versus,ann,,bob,", ",,,lr,note,lr,note", "d,a,b,4,Sure,2,Less so").rows
    assert list(zip(rows.analyst, rows.note, strict=True)) == [("ann", "Sure"), ("bob", "Less so")]


@pytest.mark.parametrize(
    "rows", [("CC,I,N", "C,II,NA"), ("++,-,0", "+,--,0"), ("2,-1,0", "+1,−2,0"), ("cc,Inconsistent,n", "c,ii,N/A")]
)
def test_an_ach_matrix_is_read_through_the_scale_however_it_is_marked(rows):
    lines = "Evidence,Type,a,b,c", f"d,Report,{rows[0]}", f"e,Photo,{rows[1]}", "Inconsistency score,,0,-3,0"
    assert said(*lines, analyst="ann") == ["d ann a:c 4", "d ann b:c 0.5", "e ann a:c 2", "e ann b:c 0.25"]


def test_the_scale_is_stated_and_can_be_changed_and_credibility_becomes_reliability():
    lines = "Evidence,Credibility,Relevance,a,b", "d,High,Low,CC,N", "e,Low,High,I,-"
    submission = submitted(*lines, analyst="ann", scale=["CC=10,low=0.4"])
    assert (submission.rows.reliability.tolist(), submission.rows.lr.typed.tolist()) == ([0.95, 0.4], ["10", ""])
    assert "CC = 10, C = 2" in submission.readings[0] and "Low = 0.4" in submission.readings[1]
    with pytest.raises(Invalid, match="line 3, column b: “CI” is no rating"):
        submitted(*lines[:2], "e,Low,High,I,CI", analyst="ann")


def test_ratings_that_are_exported_give_back_the_ratios_of_the_scale():
    assert nearest_ratings([math.log(4), math.log(0.5), math.log(2)]) == ["CC", "I", "C"]
    assert nearest_ratings([7.0, 7.1]) == ["N", "N"]
    assert nearest_ratings([0, 50]) == ["II", "CC"]


@pytest.mark.parametrize(
    "heading", ["Weight", "Page no.", "Credibility", "Likelihood ratio", "log LR", "a/b", "Weight (1-5)", "#", "Total"]
)
def test_numbers_under_a_heading_for_bookkeeping_are_no_hypothesis(heading):
    assert said(f"datum,a,b,{heading}", "d,2,1,2", analyst="ann") == ["d ann a:b 2"]


@pytest.mark.parametrize("third", [("8", "0.5", "3"), ("9.03", "-3.01", "4.77"), ("12", "40", "7"), ("1", "2", "3")])
def test_numbers_that_look_unlike_likelihoods_are_asked_about(third):
    lines = "datum,a,b,Mystery", f"d,0.8,0.1,{third[0]}", f"e,0.2,0.4,{third[1]}", f"f,0.9,0.3,{third[2]}"
    with pytest.raises(Invalid, match=r'column Mystery: .*Is it a hypothesis\?.*"Mystery=ignore"'):
        submitted(*lines, analyst="ann")
    assert said(*lines, analyst="ann", column=["mystery=ignore"]) == ["d ann a:b 8", "e ann a:b 0.5", "f ann a:b 3"]


def test_a_row_of_priors_gives_the_priors_and_totals_at_the_foot_are_left_out():
    lines = (
        "datum,a,b",
        "Prior odds,1,9",
        "Prior conviction,4,1",
        "Total loss claimed,2,1",
        "Product,8,9",
        "Posterior,47%,53%",
    )
    submission = submitted(*lines, analyst="ann")
    assert submission.rows.datum.tolist() == ["Prior conviction", "Total loss claimed"]
    a, b = submission.documents[0].hypotheses
    assert b["prior"] / a["prior"] == approx(9)
    assert "line 5, “Product”" in submission.readings[0] and "line 2, “Prior odds”" in submission.readings[1]


@pytest.mark.parametrize(
    "lines",
    [
        ["datum,a,b", "Result,3,1", "d,4,1"],
        ["datum,a,b", "d,4,1", "e,2,3", "f,3,1", "Alles,24,3"],
        ["datum,a,b", "d,1,9", "e,4,1", "f,2,1", "Alles,8,9"],
        ["datum,a,b", "d,4,2", "e,3,5", "Danach,0.55,0.45"],
        ["datum,a,b", "d,4,1", "e,2,1", "Producto,8,1", "f,3,1"],
        ["datum,analyst,hypothesis,versus,lr", "d,ann,a,b,4", "Total,ann,a,b,4"],
    ],
)
def test_a_row_that_may_or_may_not_be_evidence_is_asked_about(lines):
    with pytest.raises(Invalid, match=r"Is “(\w+)” evidence\?") as asked:
        submitted(*lines, analyst="ann")
    name = str(asked.value).split("“")[1].split("”")[0]
    assert len(said(*lines, analyst="ann", row=[f"{name}=evidence"])) == len(lines) - 1
    assert len(said(*lines, analyst="ann", leave_out=[name])) == len(lines) - 2


def test_a_row_that_is_left_out_is_not_checked():
    assert said("datum,a,b", "d,4,1", "e,zero,0", "f,#REF!,1", analyst="ann", leave_out=["3-4"]) == BOTH[:1]


@pytest.mark.parametrize(
    ("headings", "value"),
    [
        ("Evidence,Assessor,Hp,Hd,Bayes factor", "4x"),
        ("Finding,Examiner,Prosecution hypothesis,Defence hypothesis,Log10(LR)", "0.60206"),
        ("Observation,Rater,H₁,H₀,BF₁₀", "four times"),
        ("Item,Expert,Numerator,Denominator,log2 LR", "2"),
        ("Befund,analyst,for,against,Weight of evidence (dB)", "6.0206"),
    ],
)
def test_other_trades_headings_are_understood(headings, value):
    assert said(headings, f"d,ann,a,b,{value}") == BOTH[:1]


def test_over_numbers_hp_and_hd_are_the_hypotheses():
    for headings in ("Evidence,Hp,Hd,LR", "Evidence,P(E|Hp),Pr(E | Hd),LR"):
        assert said(headings, "d,1,1 in 200,200", analyst="ann") == ["d ann Hp:Hd 200"]


@pytest.mark.parametrize(
    "headings", ["Test,Sensitivity,Specificity", "datum,LR+,LR−", "Sign,Sens (%),Spec (%)", "x,PLR,NLR", "x,Se,Sp"]
)
def test_a_table_of_tests_gives_indicators_and_no_evidence(headings):
    submission = submitted(headings, "Fever,0.9,0.8", analyst="ann")
    assert [given.stated.name for document in submission.documents for given in document.indicators] == ["Fever"]
    assert not len(submission.rows)


def test_any_heading_can_be_given_any_meaning():
    lines = "Was;Wer;Brand;Unfall", "d;ann;0,8;0,2"
    chosen = ["Wer=analyst", "Brand=likelihood of a", "#4=likelihood of b"]
    assert said(*lines, column=chosen) == BOTH[:1]
    with pytest.raises(Invalid, match="There is no column “wem”"):
        submitted(*lines, column=[*chosen, "Wem=ignore"])


@pytest.mark.parametrize("names", [("a", "b", "ann"), ("killed by spouse", 'the "other" vs us', "Joan of Arc")])
def test_a_meaning_reads_back_from_its_words(names):
    meaning = Meaning("db", *names)
    assert Meaning.parse(meaning.words) == meaning


def test_rows_are_read_back_with_the_strongest_first():
    [table] = submitted("datum,a,b,c", "d,2,1,1", "e,10,0.1,1", "f,1,,20", analyst="ann").tables
    assert [row.line for row in table.read_back] == [3, 4, 2]
    assert table.read_back[1].sentence == "ann says that “f” is 20 times likelier if c than if a."


def test_a_row_may_not_mix_percentages_with_numbers_that_look_like_them():
    with pytest.raises(Invalid, match="line 2: This row mixes percentages"):
        submitted("datum,a,b", "d,80,20%", analyst="ann")


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1250", "Příliš žluťoučký kůň u dveří"),
        ("cp1251", "Следы взлома на двери"),
        ("gbk", "仓库的门被强行打开"),
        ("shift_jis", "倉庫のドアがこじ開けられた"),
    ],
)
def test_names_come_through_in_the_encodings_that_spreadsheets_save(encoding, name):
    assert submitted("datum,analyst,a,b", f"{name},ann,4,1", encoding=encoding).rows.datum[0] == name


@pytest.mark.parametrize("headings", ["Yes,No", "P,Q", "No fire,Fire", "Cost,Quality", "Suspect 1,Suspect 2"])
def test_ordinary_hypotheses_are_not_taken_for_bookkeeping(headings):
    assert said(f"datum,{headings}", "d,4,1", analyst="ann") == [f"d ann {headings.replace(',', ':')} 4"]


@pytest.mark.parametrize(
    ("headings", "asked"),
    [("a,b,Strength", "Strength"), ("a,b,My own weight", "My own weight"), ("Tief,Hoch,LR", "LR")],
)
def test_a_heading_that_could_be_read_two_ways_is_asked_about(headings, asked):
    with pytest.raises(Invalid, match=f"^line 1, column {asked}: "):
        submitted(f"datum,{headings}", "d,2,9,3", analyst="ann")


def test_priors_with_a_number_missing_are_refused():
    with pytest.raises(Invalid, match="line 2: Priors need a number under every hypothesis"):
        submitted("datum,a,b", "Prior,,9", "d,4,1", analyst="ann")


def test_a_blank_total_and_a_rule_under_the_table_are_no_data():
    assert submitted("datum,a,b", "d,4,1", "Total", "-----", analyst="ann").rows.datum.tolist() == ["d"]


def test_footnotes_are_no_data_but_a_datum_that_is_yet_to_be_rated_is():
    lines = "datum,a,b", "d,4,1", "Note left at the scene", "* A rough guess", "", "Source: the fire brigade"
    assert submitted(*lines, analyst="ann").rows.datum.tolist() == ["d", "Note left at the scene"]


@pytest.mark.parametrize("name", ["Result 2", "Product X", "Test result", "Priory key", "Mean temperature"])
def test_a_datum_whose_name_only_resembles_a_total_is_evidence(name):
    assert len(said("datum,a,b", "d,4,1", f"{name},2,1", analyst="ann")) == 2


def test_the_last_row_of_an_estimate_table_is_evidence_whatever_its_number():
    rows = [f"d{n},ann,a,b,{lr}" for n, lr in enumerate([2, 3, 2, 5, 2, 120])]
    assert len(said("datum,analyst,hypothesis,versus,lr", *rows)) == 6


def test_priors_and_posteriors_may_be_written_as_symbols():
    [table] = submitted("datum,a,b", "P(H),0.1,0.9", "d,4,1", "P(H|E),0.3,0.7", analyst="ann").tables
    assert [row.role for row in table.set_aside] == ["priors", "ignore"]


def test_other_numbers_beside_ratings_in_numbers_are_asked_about():
    with pytest.raises(Invalid, match=r"^line 1, column Cred: .*Is this a hypothesis too"):
        submitted("Evidence,Cred,a,b", "d,3,1,-1", "e,5,2,0", analyst="ann")


@pytest.mark.parametrize(
    ("heading", "first", "second"),
    [("Yhteensä", 6.5, 5), ("Zespół", 6, 4), ("Hajonta", 3.54, 4.24), ("Final LR", 7, 3), ("Hours spent", 3, 4)],
)
def test_a_column_that_sums_up_the_analysts_or_has_no_persons_name_is_asked_about(heading, first, second):
    with pytest.raises(Invalid, match=f"^line 1, column {heading}: Are these one analyst's"):
        submitted(f"datum,hypothesis,versus,ann,bob,{heading}", f"d,a,b,4,9,{first}", f"e,a,b,2,8,{second}")


@pytest.mark.parametrize("heading", ["Assigned LR", "2 ln BF"])
def test_one_column_of_ratios_under_an_unknown_heading_invents_no_analyst(heading):
    with pytest.raises(Invalid, match="Are these the ratios"):
        submitted(f"datum,hypothesis,versus,{heading}", "d,a,b,4", analyst="ann")


@pytest.mark.parametrize(
    "lines",
    [
        ["datum,P(E|a),P(E|b),P(a|E)", "d,0.8,0.2,0.8"],
        ["datum,a,b,P(a),P(b)", "d,4,1,0.8,0.2"],
        ["Item,Hp,Hd,LR (Hp/Hd)", "d,a,b,4"],
        ["Item,LR a/b", "d,4"],
        ["Item,a,b,LR (a/b)", "d,4,1,4"],
        ["Indiz;Gewicht;Seite;a;b", "d;3;12;4;1", "Summe;;;4;1"],
        ["Улика;Вес;a;b", "d;3;4;1", "Итого;;4;1"],
        ["No,Evidence,a,b", "1,d,4,1", "Total,,4,1"],
        ["Evidence,a,b", "d,4,1", "Evidence,a,b"],
        ["Case:,Mill fire,Analyst:,Bob", "Evidence,a,b", "d,4,1"],
        ["Day of visit,What we saw,a,b", "03/04/2026,d,4,1"],
        ["Where,What we saw,a,b", "Mill,d,4,1", "Mill,e,,"],
        ["Evidence,a,b,Checked", "d,CC,N,N", "e,,,Y"],
        ["datum,hypothesis,versus,lr", "Prior odds of a,a,b,1/9", "d,a,b,4", "Posterior odds of a,a,b,4/9"],
    ],
)
def test_what_an_office_keeps_round_its_estimates_is_no_estimate(lines):
    assert said(*lines, analyst="ann") == BOTH[:1]


@pytest.mark.parametrize(
    ("lines", "asked"),
    [
        (["Evidence,Hp,Hd,LR,Supports", "d,a,b,4,Hp", "e,a,b,2,Hd"], "line 1, column Supports: Every row counts"),
        (["Evidence,a,b,Include?", "d,4,1,yes", "e,9,1,no"], "line 1, column Include?: Every row counts"),
        (["Evidence,log10 a,log10 b", "d,-1,-2"], "line 1, column log10 a: This heading speaks of logs"),
        (["Test,TPR,FPR", "d,0.9,0.2"], "line 1, column TPR: A table of tests"),
        (["Evidence,a,b,,Key", "d,CC,N,,CC", "e,C,I,,C"], "line 1, column Key: An empty column"),
        (["datum,Paino,a,b", "d,.9,.8,.2", "e,.5,.3,.7", "f,.7,.4,.6"], "line 1, column Paino: The other columns add"),
        (["datum,a,b,c", "d,0.8,0.2,~0.1"], "line 2, column c: “~0.1” is not a number"),
        (["datum,a,b,c", "d,C,I,C (weak)"], "line 2, column c: “C (weak)” is no rating"),
    ],
)
def test_a_column_that_would_change_the_result_is_never_passed_over(lines, asked):
    with pytest.raises(Invalid) as refusal:
        submitted(*lines, analyst="ann")
    assert str(refusal.value).startswith(asked)


def test_levels_are_hypotheses_and_dev_is_a_person():
    assert len(said("datum,Low,Medium,High", "d,4,2,1", analyst="ann")) == 2
    assert said("datum,hypothesis,versus,Dev,ann,Std dev", "d,a,b,2,4,1.4") == ["d Dev a:b 2", "d ann a:b 4"]


@pytest.mark.parametrize("line", ["Prior,0.1,0.9", "All values are log10"])
def test_numbers_and_units_above_the_headings_are_pointed_out(line):
    notices = submitted(line, "datum,a,b", "d,4,1", analyst="ann").messages.notices
    assert notices == ["Numbers and units above the headings are not read, as in line 1."]


@pytest.mark.parametrize(
    ("lines", "answer"),
    [
        (["datum,Hp,Hd,ann log LR,bob log LR", "d,a,b,2,2"], "ann log LR=log10_lr by ann"),
        (["datum,Kim - a,Kim - b,Lee - a,Lee - b", "d,4,1,9,1"], "Kim - a=likelihood of a by Kim"),
    ],
)
def test_the_question_about_a_heading_of_two_parts_suggests_both(lines, answer):
    with pytest.raises(Invalid, match=f'--column "{answer}"'):
        submitted(*lines)


def test_a_stored_hypothesis_is_found_after_if_or_given():
    assert said("datum,Likelihood if a,Given b", "d,4,1", analyst="ann", hypotheses=["a", "b"]) == BOTH[:1]
