"""A briefing: the verdict of the whole evidence, the few data that carry it, and what was left out.

It is one document with its sentences already written, so that the page, the command, the API and the signed report
say the same, and an issued copy reads the same for good.
"""

import numpy as np
from msgspec import Struct
from sqlalchemy import Connection

from pipserver.briefings.items import Item, describe_items
from pipserver.briefings.reader import odds_to_decide, reader_of
from pipserver.inference.briefing.selection import CONCLUSIVE_ODDS, MOST_ITEMS, Selection, select
from pipserver.inference.decisions.tolerance import ROUNDING, meets
from pipserver.inference.fit.fitting import METHOD
from pipserver.inference.panel import Floats, Ints
from pipserver.ledger.scenario import Scenario
from pipserver.notation.display import count, odds, percent, short_percent, times
from pipserver.notation.excerpts import shorten
from pipserver.results.breakdown import overlap_rests_on
from pipserver.results.facts import Facts, doubted, read_facts
from pipserver.results.result import Call, Odds, basis, calls, leading, standing
from pipserver.results.turning import has_overlap

_OTHERS_NAMED = 3


class Total(Struct, frozen=True):
    count: int
    ln_lr: float  # of the leader to its rival


class Briefing(Struct, frozen=True):
    scenario: str
    entry: int  # the point in the trail that it describes
    time: str
    verdict: str | None
    leader: str
    rival: str
    probability: float  # the leader's, on the whole evidence
    log_odds: float  # the same, against all the others
    ln_prior_odds: float  # of the leader to its rival
    headline: str
    summary: list[str]
    items: list[Item]  # for the leader, in the order to read them
    contrary: list[Item]  # for the rival
    strongest_contrary: Item | None
    opening: int  # how many of `items` it takes to stop the reader; 0 without a profile, or if none do
    shown: int
    counted: int
    total_for: Total
    total_against: Total
    rest_for: Total
    rest_against: Total
    disclosure: list[tuple[str, str]]  # a label and a sentence
    # Copies that were issued by version 0.1.0 lack the rest.
    ln_range: tuple[float, float] | None = None  # of `log_odds`
    ln_naive_odds: float | None = None
    reached: list[str] | None = None  # the actions whose thresholds are met
    ln_overlap: float = 0.0  # what overlap adds to the prior and the two totals, to give the leader's odds on its rival


def choose(scenario: Scenario, facts: Facts) -> Selection:
    setup, posterior = scenario.setup, np.array(scenario.posterior().adjusted)
    return select(setup.log_prior, facts.adjusted, facts.variance, reader_of(setup), posterior)


def brief(conn: Connection, scenario: Scenario) -> Briefing:
    facts = read_facts(conn, scenario)
    chosen = choose(scenario, facts)
    leader, rival = scenario.setup.names[chosen.leader], scenario.setup.names[chosen.rival]
    every = standing(scenario)
    ahead, decided = every[chosen.leader], calls(scenario, every)
    shown = np.concatenate([chosen.supporting, chosen.contrary])
    described = describe_items(conn, scenario, facts, chosen, shown)
    items, contrary = described[: len(chosen.supporting)], described[len(chosen.supporting) :]
    (total_for, total_against), rest = _totals(chosen.evidence), _totals(np.delete(chosen.evidence, shown))
    stopping, overlap = chosen.stopping, _overlap(scenario, chosen)
    naively = "Taking every estimate as exact" + (", with no overlap," if has_overlap(scenario.setup) else "")
    return Briefing(
        scenario=scenario.name,
        entry=scenario.head,
        time=scenario.changed,
        verdict=leader if chosen.conclusive else None,
        leader=leader,
        rival=rival,
        probability=float(np.exp(scenario.posterior().adjusted[chosen.leader])),
        log_odds=ahead.adjusted,
        ln_prior_odds=chosen.prior,
        headline=_headline(chosen, leader),
        summary=[
            *_figures(chosen, every, naively),
            *_grounds(chosen, every, overlap),
            *(_decisions(decided, naively) or _readers_risk(scenario, chosen, ahead)),
        ],
        items=items,
        contrary=contrary,
        strongest_contrary=contrary[0] if contrary else None,
        opening=len(stopping) if stopping is not None and len(stopping) <= MOST_ITEMS else 0,
        shown=len(shown),
        counted=len(chosen.evidence),
        total_for=total_for,
        total_against=total_against,
        rest_for=rest[0],
        rest_against=rest[1],
        disclosure=[*_disclosure(scenario, facts, chosen, shown), *_caveats(conn, scenario)],
        ln_range=(ahead.low, ahead.high),
        ln_naive_odds=ahead.naive,
        reached=[call.decision.action for call in decided if call.adjusted_met],
        ln_overlap=overlap,
    )


def _overlap(scenario: Scenario, chosen: Selection) -> float:
    if not has_overlap(scenario.setup):
        return 0.0
    posterior = scenario.posterior().adjusted
    return float(posterior[chosen.leader] - posterior[chosen.rival] - chosen.prior - chosen.evidence.sum())


def _quoted(name: str) -> str:
    return f"“{shorten(name, 60)}”"


def _totals(evidence: Floats) -> tuple[Total, Total]:
    supporting, contrary = (
        Total(len(side), float(side.sum())) for side in (evidence[evidence > 0], evidence[evidence < 0])
    )
    return supporting, contrary


def _headline(chosen: Selection, leader: str) -> str:
    if not chosen.conclusive:
        return "Inconclusive"
    if chosen.evidence.sum() > ROUNDING:
        return f"The evidence points to “{leader}”"
    return f"“{leader}” is likeliest, but not because of the evidence"


def _figures(chosen: Selection, every: list[Odds], naively: str) -> list[str]:
    """The posterior with its range, and the naive figure where that would lead to another verdict."""
    leader, rival = every[chosen.leader], every[chosen.rival]
    name, chance, low, high = _quoted(leader.name), percent(leader.adjusted), percent(leader.low), percent(leader.high)
    within = f", in a range of {low} to {high}" if low != high else ""
    if chosen.tied:
        said = [f"{name} and {_quoted(rival.name)} are tied, at {chance} each{within}."]
    else:
        said = [
            f"Taking everything into account, the probability of {name} is {chance}{within}.",
            f"Its strongest rival, {_quoted(rival.name)}, has {percent(rival.adjusted)}.",
        ]
    if others := [every[place] for place in leading(every) if place not in (chosen.leader, chosen.rival)]:
        named = ", ".join(f"{_quoted(one.name)} ({percent(one.adjusted)})" for one in others[:_OTHERS_NAMED])
        said.append(f"Also considered: {named}{_and_more(len(others) - _OTHERS_NAMED)}.")
    if not chosen.conclusive:
        said.append("A verdict takes 90%.")
    elif not meets(leader.low, CONCLUSIVE_ODDS):
        said.append("The range reaches below the 90% that a verdict takes.")

    naive_leader = max(every, key=lambda one: one.naive)
    if meets(naive_leader.naive, CONCLUSIVE_ODDS):
        if not (chosen.conclusive and naive_leader == leader):
            figure = f"{_quoted(naive_leader.name)}, at {percent(naive_leader.naive)}"
            said.append(f"{naively} would give a verdict for {figure}.")
    elif chosen.conclusive:
        said.append(f"{naively} would give it {percent(leader.naive)}, and no verdict.")
    return said


def _grounds(chosen: Selection, every: list[Odds], overlap: float) -> list[str]:
    """A warning where the result owes little or nothing to the data."""
    leader, rival, net = _quoted(every[chosen.leader].name), _quoted(every[chosen.rival].name), chosen.evidence.sum()
    if not len(chosen.evidence):
        return ["No data count yet, so these are only the starting odds."]
    if not chosen.evidence.any():
        return [f"None of the data tell {leader} from {rival}."]
    if net < -ROUNDING:
        outcome = "just cancel them" if chosen.tied else "outweigh them"
        return [f"On balance the data favour {rival}, but the starting odds {outcome}."]
    if net <= ROUNDING:
        return ["The data on the two sides cancel out."]
    if chosen.conclusive and chosen.prior > net + overlap:
        return ["This owes more to the starting odds than to the data."]
    return []


def _decisions(decided: list[Call], naively: str) -> list[str]:
    """The levels that are reached, and the first that the naive figure would settle the other way."""
    said = []
    if met := [call for call in decided if call.adjusted_met]:
        doubt = ", though the range reaches below it" if met[0].spanned else ""
        actions = _quoted(met[0].decision.action) + _and_more(len(met) - 1)
        said.append(f"The odds have reached the level set for {actions}{doubt}.")
    elif decided:
        nearest = min(decided, key=lambda call: call.threshold - call.on.adjusted)
        needed = f"{short_percent(nearest.threshold)} on {_quoted(nearest.on.name)}"
        said.append(f"The level set for {_quoted(nearest.decision.action)}, {needed}, is not reached.")
    if call := next((call for call in decided if call.verdict == "reversed"), None):
        figure = f"{_quoted(call.on.name)} {percent(call.on.naive)}"
        side = "enough" if call.naive_met else "too little"
        said.append(f"{naively} would give {figure}: {side} for {_quoted(call.decision.action)}.")
    return said


def _readers_risk(scenario: Scenario, chosen: Selection, leader: Odds) -> list[str]:
    """Where the risk that the reader accepts leads elsewhere than the verdict, and so does the overview's advice."""
    needed = odds_to_decide(scenario.setup)
    if not scenario.totals.counted or meets(leader.adjusted, needed) == chosen.conclusive:
        return []
    reached = "not reached" if chosen.conclusive else "reached"
    return [
        f"The reader's risk of a false alarm allows deciding at {short_percent(np.log(needed))}, which is {reached}."
    ]


def _and_more(number: int) -> str:
    return f" and {number} more" if number > 0 else ""


def _disclosure(scenario: Scenario, facts: Facts, chosen: Selection, shown: Ints) -> list[tuple[str, str]]:
    setup, evidence = scenario.setup, chosen.evidence
    leader, rival = (_quoted(setup.names[place]) for place in (chosen.leader, chosen.rival))

    def together(total: Total, name: str) -> str:
        amount = count(total.count, "datum", "data")
        return f"{amount}, together {odds(abs(total.ln_lr))} for {name}." if total.count else "No data."

    rest = np.delete(evidence, shown)
    sides = zip(_totals(rest), ("for", "against"), strict=True)
    left = [f"{total.count:,} {side} (together {odds(abs(total.ln_lr))})" for total, side in sides if total.count]
    if neutral := np.count_nonzero(rest == 0):
        left.append(f"{neutral:,} neutral")
    withdrawn = sum(stop - start for start, stop in setup.withdrawn_data)
    sizes = np.diff(facts.starts)
    is_doubted = doubted(setup, facts.data[facts.starts[:-1]])
    uncounted = {
        "excluded by a supervisor": scenario.totals.excluded - withdrawn,
        "not yet rated": setup.size - scenario.totals.excluded - scenario.totals.counted,
        "repeating another report": int((sizes[~is_doubted] - 1).sum()),
    }
    not_counted = [f"{count(number, 'datum', 'data')} {why}" for why, number in uncounted.items() if number > 0]
    if setup.excluded_analysts:
        not_counted.append(f"the estimates of {count(len(setup.excluded_analysts), 'analyst')}")
    if setup.excluded_estimates:
        not_counted.append(count(len(setup.excluded_estimates), "excluded estimate"))
    as_one = ", taking a doubted source's reports as one" if (sizes[is_doubted] > 1).any() else ""
    for_leader, for_rival = _totals(evidence)
    lines = [
        ("Shown here", f"{len(shown):,} of {count(len(evidence), 'datum', 'data')}{as_one}."),
        ("Starting odds", f"{odds(chosen.prior)} for {leader} against {rival}, before any data."),
        ("Total for", together(for_leader, leader)),
        ("Total against", together(for_rival, rival)),
        ("Overlap", _overlap_in_words(scenario, chosen) if has_overlap(setup) else ""),
        ("Counted, not shown", ", ".join(left) + "." if left else ""),
        ("Not counted", ", ".join(not_counted) + "." if not_counted else ""),
        ("Assumption", "" if setup.pins.mu is None else "A supervisor has fixed μ, which tilts every datum one way."),
    ]
    return [(label, sentence) for label, sentence in lines if sentence]


def _overlap_in_words(scenario: Scenario, chosen: Selection) -> str:
    change = _overlap(scenario, chosen)
    leader, rival = (_quoted(scenario.setup.names[place]) for place in (chosen.leader, chosen.rival))
    return (
        f"Allowing for data that repeat each other ({overlap_rests_on(scenario.setup)}) "
        f"{'divides' if change < 0 else 'multiplies'} the odds by {times(change)}. "
        f"That leaves {odds(chosen.prior + chosen.evidence.sum() + change)} for {leader} against {rival}."
    )


def _caveats(conn: Connection, scenario: Scenario) -> list[tuple[str, str]]:
    """What the reader should know of the method."""
    setup, kind = scenario.setup, basis(conn, scenario)
    lines = []
    if kind == "assumed" and scenario.totals.counted:
        lines.append(("Error", "The analysts' error was assumed, and not measured."))
    if kind == "none" and scenario.totals.ratings:
        lines.append(("Error", "The analysts' error has not been measured, so their ratios stand as they gave them."))
    if not setup.follows(METHOD):
        lines.append(("Range", "By an earlier method, which leaves out the errors in the ratios themselves."))
    return lines
