"""A page and some API routes that use the shells as real ones do, for testing the shells alone."""

import flask
import pytest
from marshmallow import Schema, fields

from pipserver import api
from pipserver.accounts.people import add_people, clean_person, find_person, spellings
from pipserver.errors import Conflict, Refusal
from pipserver.web import allow, db, uploads
from pipserver.web.forms import Form, Text, show_again
from pipserver.web.paging import Page

PAGE = """{% extends "base.html" %}{% block title %}Sample{% endblock %}{% block content %}
{{ ui.heading("Sample", "Every part of a page.") }}
{% call ui.form(name="add") %}
{{ ui.field("name", "Name", hint="Any name.", autocomplete="off") }}{{ ui.textarea("note", "Note", data_x="<") }}
{{ ui.select("size", "Size", [(1, "Small"), (2, "Large")], 1) }}{{ ui.checkbox("urgent", "Urgent", true) }}
{{ ui.choices("tags", "Tags", [("a", "A", "The first."), ("b", "B")], ["a"], many=true) }}{{ ui.button("Add") }}
{% endcall %}
{% call ui.form(name="other") %}{{ ui.field("note", "Other note", "untouched") }}{% endcall %}
{% call ui.table("Times") %}<thead><tr><th>When</th><th class="number naive">Naive</th></tr></thead>
<tbody><tr><td>{{ ui.time("2027-01-02T03:04:05.000000Z") }}</td>
<td class="number adjusted">1</td></tr></tbody>{% endcall %}
{{ ui.pages(page, 900) }}{{ ui.empty("Nothing yet", "Add something.") }}{% endblock %}"""

pages = flask.Blueprint("sample", __name__)
calls = api.Blueprint("sample", __name__, url_prefix="/sample")


def add(conn, name):
    if find_person(conn, clean_person(name)):
        raise Conflict("That name is taken.")
    add_people(conn, [name])


class AddForm(Form):
    name = Text()


@pages.get("/sample")
@allow.signed_in
def form():
    return flask.render_template_string(PAGE, page=Page(number=5, size=50, parameter="page"))


@pages.post("/sample")
@allow.signed_in
def send_form():
    try:
        with db.write() as conn:
            add(conn, AddForm.read().name)
    except Refusal as refusal:
        return show_again(refusal, form)
    flask.flash("Added.")
    return flask.redirect("/sample")


@pages.post("/sample/upload")
@allow.signed_in
@uploads
def upload():
    return str(len(flask.request.get_data()))


@pages.get("/sample/unruled")
def unruled():
    return "reached"


class Sample(Schema):
    name = fields.String(required=True)
    ratio = api.NumberText()
    count = fields.Integer()
    parts = fields.List(fields.Nested(lambda: Sample))


@calls.post("")
@allow.signed_in
@calls.arguments(Sample)
@calls.response(201, Sample)
def create(body):
    for person in (body, *body.get("parts", ())):
        add(api.transaction(), person["name"])
    return body


@calls.get("/<int:number>")
@allow.supervisor
@calls.arguments(api.Paging, location="query")
@calls.response(200, api.page_of(Sample))
def listing(paging, number):
    with db.read() as conn:
        names = sorted(spellings(conn))
    return api.paged([{"name": name} for name in names[paging["offset"] :][: paging["limit"]]], len(names), paging)


@pytest.fixture
def sample_routes(app):
    app.register_blueprint(pages)
    app.register_blueprint(calls)
