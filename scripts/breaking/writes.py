"""The kinds of write that are killed. Each sets the scene in new scenarios, and returns its call to the API.

The name of every scenario and person that it makes begins with its `mark`, which is how its effects are found.
"""

import io
import json
import random
from typing import NamedTuple
from urllib.parse import urlencode

from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from pipserver.accounts.users import find_user
from pipserver.casefile.submitting import suggest_hypothesis
from pipserver.imports.importing import import_files
from pipserver.imports.playbook_files import read_playbook
from pipserver.imports.submission import Options, Upload
from pipserver.playbooks.versions import create_playbook, revise_playbook
from pipserver.scenarios.data import Wording, add_data
from tests.support.case_file import ANN, file, submit
from tests.support.crowd import write_table
from tests.support.indicators import FEVER, RASH, Patient
from tests.support.scenarios import SAM, Case

FILE_BYTES = 1_500_000  # takes two transactions to write


class Call(NamedTuple):
    who: str
    path: str
    body: bytes
    content_type: str
    in_parts: bool = False  # it is not meant to be all or nothing, and repeating it does what is left


def _json(who, path, **body):
    return Call(who, f"/api/v1{path}", json.dumps(body).encode(), "application/json")


def _with_a_file(who, path, mark, **fields):
    upload = FileStorage(io.BytesIO(random.Random(mark).randbytes(FILE_BYTES)), "report.bin")
    boundary, body = encode_multipart(fields | {"files": upload})
    return Call(who, f"/api/v1{path}", body, f"multipart/form-data; boundary={boundary}")


def _rated(site, name, analysts=("ann",)):
    case = Case(site.db, name, analysts=analysts)
    for datum, analyst in enumerate(analysts):
        case.rate(analyst, datum, 3)
    return case


def _table(site, mark, data):
    """It adds to one scenario, and creates another."""
    Case(site.db, f"{mark} old", {"h0": 1, "h1": 1}, analysts=["ann"])
    path = site.folder / "table.csv"
    write_table(path, [f"{mark} old", f"{mark} new"], data, analysts=3, hypotheses=2, seed=mark)
    return path.read_bytes()


def _playbook(mark, prior):
    document = {
        "name": mark,
        "hypotheses": [{"name": "ill", "prior": 1}, {"name": "well", "prior": prior}],
        "indicators": [{"name": "Fever", "sensitivity": 0.9, "specificity": 0.8}],
    }
    return read_playbook(Upload("playbook.json", json.dumps(document).encode()))[0]


def _cases(site, mark):
    """Returns a new playbook, and a table of cases for it."""
    with site.db.write() as tx:
        playbook = create_playbook(tx, SAM, _playbook(mark, 3), "for the test")
    return playbook, "".join(["case,Fever\n", *(f"{mark} {n},present\n" for n in range(3))]).encode()


def an_estimate(site, mark):
    ratios = [{"hypothesis": "war", "versus": "peace", "lr": 2}]
    return _json("ann", f"/scenarios/{_rated(site, mark).id}/estimates", datum="d1", ratios=ratios)


def a_sign_off(site, mark):
    return _json("sam", f"/scenarios/{_rated(site, mark).id}/sign-off")


def findings(site, mark):
    patient = Patient(site.db, FEVER, RASH, name=mark, threshold=2)  # which the findings cross
    return _json("ann", f"/scenarios/{patient.id}/findings", findings={"Fever": "present", "Rash": "present"})


def a_comment(site, mark):
    return _json("ann", f"/scenarios/{_rated(site, mark).id}/comments", datum=0, text="Is it recent, @sam?")


def a_submission(site, mark):
    return _with_a_file("ann", f"/scenarios/{_rated(site, mark).id}/submissions/datum", mark, name="Convoy")


def accepting_a_datum(site, mark):
    submission = submit(case := _rated(site, mark), "Convoy", file(b"Seen at dawn."))
    return _json("sam", f"/scenarios/{case.id}/submissions/{submission.number}/datum")


def accepting_a_hypothesis(site, mark):
    submission = (case := _rated(site, mark)).do(suggest_hypothesis, "bluff", actor=ANN)
    return _json("sam", f"/scenarios/{case.id}/submissions/{submission.number}/hypothesis", prior=1)


def an_attachment(site, mark):
    path = f"/scenarios/{_rated(site, mark).id}/data/0/attachments"
    return _with_a_file("sam", path, mark, links="https://example.org/report")


def rating_a_source(site, mark):
    (case := _rated(site, mark)).do(add_data, [Wording("Rumour", source="Informer")])
    case.rate("ann", "Rumour", 5)
    return _json("sam", f"/scenarios/{case.id}/sources", name="Informer", reliability="C", reason="Wrong before.")


def a_merge(site, mark):
    names = f"{mark} Smith", f"{mark} Smyth"
    for place in ("north", "south"):
        _rated(site, f"{mark} {place}", names)
    with site.db.read() as conn:
        return _json("ada", f"/users/{find_user(conn, names[1]).id}/merge", into=names[0], reason="One person.")


def an_import(site, mark, data=20):
    return Call("ada", "/api/v1/imports?name=table.csv", _table(site, mark, data), "text/csv")


def a_large_import(site, mark):
    """A worker hands it to a helper."""
    return an_import(site, mark, data=400)


def a_withdrawal(site, mark):
    summary = import_files(site.db, SAM, [Upload("table.csv", _table(site, mark, 20))])
    return _json("sam", f"/imports/{summary.id}/withdrawal", reason="The wrong file.")._replace(in_parts=True)


def an_import_of_cases(site, mark):
    return Call("sam", f"/api/v1/imports?{urlencode({'playbook': mark})}", _cases(site, mark)[1], "text/csv")


def moving_cases(site, mark):
    playbook, table = _cases(site, mark)
    import_files(site.db, SAM, [Upload("cases.csv", table)], Options(playbook=mark))
    with site.db.write() as tx:
        revise_playbook(tx, SAM, playbook.id, lambda _: _playbook(mark, 5))
    return _json("sam", f"/playbooks/{playbook.id}/cases/move", reason="New priors.")._replace(in_parts=True)


WRITES = [
    an_estimate,
    a_sign_off,
    findings,
    a_comment,
    a_submission,
    accepting_a_datum,
    accepting_a_hypothesis,
    an_attachment,
    rating_a_source,
    a_merge,
    an_import,
    a_withdrawal,
    an_import_of_cases,
    moving_cases,
]
