"""The folder `awkward` through all three ways in. Every file in `same` says what `clean.csv` says."""

import html
import io
import math
import re
from pathlib import Path

import pytest
from pytest import approx

from tests.support.importing import estimates_in

pytestmark = pytest.mark.sqlite

AWKWARD = Path(__file__).parent / "awkward"
SAID = [
    ("Café fire", "Smoke, thick", "Zoë", 1, "2026-03-25T14:30", approx(2.5)),
    ("Café fire", "Smoke, thick", "Zoë", 2, "2026-04-03T09:00", approx(40)),
    ("Café fire", "007", "ann", 1, "2026-03-04T10:00", approx(0.25)),
    ("Café fire", "=1+1", "ann", 1, "2026-03-28T11:15", approx(1.125)),
]
REFUSALS = {
    "code-for-missing.csv": ["line 3, column ln_lr: .*missing"],
    "cut-short.csv": ["line 3, column lr: .*cut short"],
    "log-of-no-base.csv": ["line 1, column log_lr: Which base"],
    "march-or-april.csv": ["line 2, column time: .*2026-04-03 or 2026-03-04.*option (--)?dates"],
    "misspelt-hypothesis.json": ["estimate 1, column versus: .*mean “accident”", "estimate 2, column lr: .*range"],
    "note-over-two-lines.csv": ["line 5, column lr: "],
    "prior-of-zero.toml": ["hypotheses, item 1, prior: .*prior of zero"],
    "same-ratio-twice.csv": ["line 3, column lr: .*at line 2.*repeat"],
    "thousand-or-one.csv": ["line 3, column lr: .*1000 or 1.000.*option (--)?decimal"],
    "turned-into-dates.xlsx": ["line 4, column lr: .*1/4", "line 5, column lr: .*4:1", "line 6, column lr: .*DIV/0"],
    "unclosed-quote.csv": ["line 3: .*quote"],
    "unquoted-decimal-comma.csv": ["line 2: .*8 cells under 7"],
    "unusable-ratios.csv": [
        *(f"line {line}, column lr: " for line in range(3, 9)),
        "line 9, column lr: .*ln_lr, log10_lr or db",
        "line 10, column lr: .*date",
    ],
}


@pytest.fixture(params=["command", "page", "api"])
def send(request, run, cast):
    """Gives whether the file was taken, and what the user read."""

    def command(path):
        result = run("import", path)
        return result.exit_code == 0, result.output

    def page(path):
        client = request.getfixturevalue("login")("ada")
        reply = client.post("/imports", data={"files": (io.BytesIO(path.read_bytes()), path.name)})
        if 'name="confirm"' in reply.text:
            packed = re.search('name="packed" value="(.*?)"', reply.text)[1]
            reply = client.post("/imports", data={"packed": html.unescape(packed), "confirm": "yes"})
        return "Nothing was stored" not in reply.text, html.unescape(re.sub("<.*?>", "", reply.text))

    def api(path):  # with no file name, so the content has to tell the format
        reply = request.getfixturevalue("api")("ada").post("/api/v1/imports", data=path.read_bytes())
        return reply.status_code < 400, reply.json.get("message") or reply.json["summary"]

    return {"command": command, "page": page, "api": api}[request.param]


def stored(db):
    return [
        (scenario.name, datum, row.analyst, row.repeat, row.time[:16], math.exp(ln if hypothesis == 0 else -ln))
        for scenario, datum, row in estimates_in(db)
        for hypothesis, _, ln, _ in row.unpacked()
    ]


@pytest.mark.parametrize("path", sorted((AWKWARD / "same").iterdir()), ids=lambda path: path.name)
def test_an_awkward_file_gives_what_a_clean_one_does(db, cast, run, path):
    assert run("import", path).exit_code == 0
    assert stored(db) == SAID


def test_every_way_in_finds_all_the_spellings_already_stored(db, send):
    assert send(AWKWARD / "same" / "workbook.xlsx")[0]
    for path in (AWKWARD / "same").iterdir():
        taken, told = send(path)
        assert taken and re.search("Nothing .*change.* skipped: 4 estimates", told), path.name
    assert stored(db) == SAID


def test_every_way_in_refuses_a_bad_file_whole_by_line_and_column(db, send):
    for path in (AWKWARD / "refused").iterdir():
        taken, told = send(path)
        assert not taken, path.name
        for expected in REFUSALS[path.name]:
            assert re.search(expected, told, re.IGNORECASE), told
    assert stored(db) == []
