"""Schemathesis makes calls from the API's own description, and holds each answer to it."""

from contextlib import closing

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from pipserver.accounts.credentials import Credential
from pipserver.scenarios.members import set_member
from tests.support.clients import credential
from tests.support.walking import KNOWN

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
EXAMPLES = 6


@pytest.mark.sqlite
@pytest.mark.parametrize("mode", schemathesis.GenerationMode, ids=lambda mode: mode.value)
def test_every_answer_is_as_the_description_says(app, db, marked_case, mode, subtests):
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", closing_its_answers(app))
    operations = [found.ok() for found in schema.get_all_operations()]
    marked_case.do(set_member, "ada", "supervisor")
    for operation in sorted(operations, key=in_turn):
        with subtests.test(operation.label):
            try_out(operation, mode, credential(db, Credential.TOKEN, "ada"))


def in_turn(operation):
    """Reading comes first, and last comes the call that may take the name from ada, who makes them all."""
    return operation.path.endswith("/rename"), operation.method.upper() != "GET"


def closing_its_answers(app):
    """As a real server does. Schemathesis would leave a download's file open."""

    def application(environ, start_response):
        with closing(app(environ, start_response)) as body:
            return list(body)

    return application


def try_out(operation, mode, token):
    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(operation.as_strategy(generation_mode=mode))
    def call(case):
        # A random id would name nothing, and every answer would be 404.
        case.path_parameters = {name: KNOWN.get(name, 1) for name in case.path_parameters or {}}
        case.call_and_validate(headers={"Authorization": f"Bearer {token}"}, checks=CHECKS)

    call()
