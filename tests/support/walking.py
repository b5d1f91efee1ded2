"""Finds every route, page and form of the application by itself, in a scenario whose every text is markup."""

import re
from collections import deque
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
from sqlalchemy import select
from werkzeug.routing import AnyConverter, IntegerConverter

from pipserver.accounts.actors import Actor, Role
from pipserver.accounts.people import add_people
from pipserver.accounts.tokens import create_token
from pipserver.casefile import comments
from pipserver.casefile.attaching import Offered
from pipserver.casefile.submitting import decline
from pipserver.db.tables import metadata
from pipserver.indicators.changing import prepare_indicators
from pipserver.indicators.findings import prepare_findings
from pipserver.indicators.stating import Stated, clean_indicators
from pipserver.ledger.rows import Kind
from pipserver.ledger.setup import Decision, Hypothesis
from pipserver.playbooks.cases import start_case
from pipserver.playbooks.contents import Contents
from pipserver.playbooks.versions import create_playbook, revise_playbook
from pipserver.scenarios.changing import at_once
from pipserver.scenarios.closing import reopen, resolve
from pipserver.scenarios.data import Wording, add_data
from pipserver.scenarios.decisions import set_decisions
from pipserver.scenarios.defining import describe_scenario
from pipserver.scenarios.exclusions import Subject, exclude
from pipserver.scenarios.groups import group_data
from pipserver.scenarios.members import set_member
from tests.support.case_file import attach_to, file, png, submit
from tests.support.importing import import_text
from tests.support.scenarios import SAM, Case

# Harmless, but it leaves an element or an attribute called "planted" wherever it is not escaped.
MARKUP = "\"'><planted planted=1>&lt;{{7*7}}%s\\/é"
CONFIDENTIAL = "Zqxjvk"  # in every text that belongs to the scenario
ANALYST = f"eve{MARKUP}"
# Values for the parameters of paths. Any other integer is 1.
KNOWN = {"scenario_id": 1, "datum": 0, "seq": 2, "name": ANALYST, "analyst": ANALYST}


def marked(word):
    return f"{CONFIDENTIAL}{word}{MARKUP}"


@pytest.fixture
def marked_case(db, cast):
    """Besides its analysts it has sue, a supervisor by role who is only an analyst here."""
    names = [marked(word) for word in ("war", "peace", "truce")]
    case = Case(db, priors=dict.fromkeys(names, 1), data=0, analysts=("ann", "bob", ANALYST))
    Case(db, "Another", analysts=())
    case.do(describe_scenario, marked("name"), marked("about"))
    case.do(add_data, [Wording(marked(f"datum{n}"), marked("text"), marked("source")) for n in range(6)])
    case.do(set_decisions, [Decision(0, 3, marked("action"))], marked("why"))
    for datum in range(5):
        case.rate(ANALYST, datum, 4 + datum, 0.5 + datum, note=marked("note"))
        case.rate("bob", datum, 3, 2)
    case.rate("ann", 0, 3, 1, note=marked("note"))
    case.rate(ANALYST, 0, 5, 1, kind=Kind.REPEAT)
    case.rate(ANALYST, 1, 6, 2, kind=Kind.CORRECTION, reason=marked("why"))
    case.do(group_data, marked("group"), [2, 3], marked("why"))
    case.do(exclude, Subject(4), marked("why"))
    with db.write() as conn:
        add_people(conn, ["sue"], Role.SUPERVISOR)
        create_token(conn, Actor(ANALYST, Role.ANALYST), days=1, label=MARKUP)
    case.do(set_member, "sue", "analyst")
    row = [marked("name"), marked("imported"), "bob", *names[:2], "2", marked("note")]
    quoted = ",".join('"{}"'.format(cell.replace('"', '""')) for cell in row)
    import_text(
        db, f"scenario,datum,analyst,hypothesis,versus,lr,note\n{quoted}", actor=SAM, name=marked("file") + ".csv"
    )
    link = Offered.link("https://example.org/" + MARKUP.replace(" ", "").replace("\\", ""), marked("title"))
    attach_to(case, 0, link, file(png(), marked("photo").replace("\\/", "")))
    eve = Actor(ANALYST, Role.ANALYST)
    submit(case, marked("sent"), link, actor=eve, note=marked("note"), description=marked("text"))
    case.do(decline, submit(case, marked("declined"), actor=eve).number, marked("why"))
    for datum in (0, None):
        case.do(comments.ask, datum, marked("question"), actor=eve)
        case.do(comments.clarify, datum, marked("clarification"))
        case.do(comments.comment, datum, f"{marked('comment')} @{ANALYST}", actor=eve)
    table = {marked(result): dict.fromkeys(names, "0.5") for result in ("seen", "unseen")}
    details = {field: marked(field) for field in ("description", "source", "group")}
    case.do(at_once(prepare_indicators), [Stated(marked(name), results=table, **details) for name in ("sign", "test")])
    case.do(at_once(prepare_findings), {marked("sign"): marked("seen")})
    _add_playbook(db)
    case.refit()
    return case


def _add_playbook(db):
    """Playbook 1, in two versions, with an open case and a resolved one. Every supervisor may read a playbook."""
    sign, seen, ill, well = (word + MARKUP for word in ("sign", "seen", "ill", "well"))
    hypotheses, results = (
        [Hypothesis(ill), Hypothesis(well)],
        {seen: {ill: ".8", well: ".3"}, "no": {ill: ".2", well: ".7"}},
    )
    contents = Contents.new(f"playbook{MARKUP}", hypotheses, MARKUP)
    contents = contents.with_indicators(clean_indicators(contents.setup, [Stated(sign, results=results, group=MARKUP)]))
    with db.write() as tx:
        playbook = create_playbook(tx, SAM, contents)
        _, closed = (start_case(tx, SAM, playbook.id, marked(name)).id for name in ("open case", "closed case"))
        at_once(prepare_findings)(tx, SAM, closed, {sign: seen})
        resolve(tx, SAM, closed, 0)
        revise_playbook(tx, SAM, playbook.id, lambda old: old.but(decisions=[Decision(0, 1, f"act{MARKUP}")]))


class Route(NamedTuple):
    method: str
    url: str
    rule: object
    pattern: str

    @property
    def is_api(self):
        return self.url.startswith("/api/")

    def __str__(self):
        return f"{self.method} {self.pattern}"


def routes(app):
    """Every method of every route, with its address filled in so that it names something that exists."""
    addresses = app.url_map.bind("localhost")
    for rule in app.url_map.iter_rules():
        values = {name: KNOWN.get(name, _any_value(converter)) for name, converter in rule._converters.items()}
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
            url = addresses.build(rule.endpoint, values, method)
            yield Route(method, url, getattr(app.view_functions[rule.endpoint], "rule", None), rule.rule)


def _any_value(converter):
    if isinstance(converter, AnyConverter):
        return min(converter.items)
    return 1 if isinstance(converter, IntegerConverter) else "x"


def operation_of(document, route):
    """The route's entry in the API's description."""
    return document["paths"].get(re.sub("<(?:.*?:)?(.*?)>", r"{\1}", route.pattern), {}).get(route.method.lower(), {})


def valid_request(document, route):
    """The least that the API's description accepts, so that a call gets past validation to the use case."""

    def example(schema):
        if "$ref" in schema:
            return example(document["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
        if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            return example(choices[0])
        if given := schema.get("enum") or schema.get("examples"):
            return given[0]
        kind = schema.get("type", "string")
        match kind if isinstance(kind, str) else kind[0]:
            case "object":
                return {name: example(schema["properties"][name]) for name in schema.get("required", [])}
            case "array":
                return [example(schema["items"])] * schema.get("minItems", 1)
            case "integer" | "number":
                low = max(schema.get("minimum", 0), 0.25 if kind == "number" else 0)
                return min(low, schema.get("maximum", low))
            case "boolean":
                return True
        return "2027-01-01T00:00:00Z" if schema.get("format") == "date-time" else "x"

    operation = operation_of(document, route)
    needed = [one for one in operation.get("parameters", []) if one["in"] == "query" and one.get("required")]
    request = {"query_string": {one["name"]: example(one["schema"]) for one in needed}}
    if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
        request["json"] = example(body["schema"])
    return request


class Form(NamedTuple):
    method: str
    url: str
    fields: dict


class Page(HTMLParser):
    def __init__(self, url, answer):
        super().__init__()
        self.url, self.answer = url, answer
        self.elements, self.links, self.forms, self.words = [], [], [], []
        self.select = None  # the name of the one being read; a list of suggestions has options too
        if answer.mimetype in ("text/html", "image/svg+xml"):
            self.feed(answer.get_data(as_text=True))

    def handle_data(self, data):
        self.words.append(data)

    def handle_endtag(self, tag):
        if tag == "select":
            self.select = None

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.elements.append((tag, attributes))
        name = attributes.get("name")
        if tag in ("a", "img"):
            self.links.append(urljoin(self.url, attributes.get("href") or attributes.get("src") or ""))
        elif tag == "form":
            self.forms.append(
                Form(attributes.get("method", "get").upper(), urljoin(self.url, attributes.get("action")), {})
            )
        elif not self.forms:
            return
        elif tag == "select":
            self.select = name
        elif tag == "option" and self.select:
            self.forms[-1].fields.setdefault(self.select, attributes.get("value", ""))
        elif tag in ("input", "textarea", "button") and name and name != "csrf_token":
            self.forms[-1].fields.setdefault(name, attributes.get("value") or "")


def shape(url):
    """Alike for addresses that differ only in their numbers or in the values of their query."""
    parts = urlsplit(url)
    return re.sub(r"/\d+", "/0", parts.path), *sorted(parse_qs(parts.query))


def crawl(client, app, each=1):
    """Every page that has a route or that a link leads to: `each` of every shape."""
    waiting = deque(route.url for route in routes(app) if route.method == "GET" and not route.is_api)
    seen = {}
    while waiting:
        url = waiting.popleft().partition("#")[0]
        alike = seen.setdefault(shape(url), set())
        if url.startswith("/") and url not in alike and len(alike) < each:
            alike.add(url)
            page = Page(url, client.get(url, buffered=True))
            waiting += [*page.links, urljoin(url, page.answer.location)]
            yield page


def keep_open(case):
    """A form that closed the scenario would make every later one a plain refusal."""
    if case.now.setup.status != "open":
        case.do(reopen, marked("why"))


def everything_stored(db):
    """Apart from notes of when a credential was last used and of what a supervisor has seen."""
    with db.read() as conn:
        tables = [table for name, table in metadata.tables.items() if name not in ("credentials", "sightings")]
        return {table.name: sorted(map(repr, conn.execute(select(table)))) for table in tables}
