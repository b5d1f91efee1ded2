"""The application, a small fixed cast, and clients that act as its members on pages, the API and the command line."""

import os

import pytest
from argon2 import PasswordHasher
from click.testing import CliRunner
from flask.testing import FlaskClient
from jinja2 import FileSystemBytecodeCache

from pipserver.accounts import passwords
from pipserver.accounts.actors import Actor, Role
from pipserver.accounts.credentials import Credential, issue
from pipserver.accounts.people import add_people, find_person
from pipserver.app import create_app
from pipserver.cli import main
from pipserver.config import Settings
from pipserver.web.cookies import COOKIE, form_token

PASSWORD = "marble kettle drifts north"
ROLES = {"ada": Role.ADMIN, "sam": Role.SUPERVISOR, "ann": Role.ANALYST, "bob": Role.ANALYST, "otto": Role.SUPERVISOR}


class Cast(dict):
    """Actors, as `cast.ann` or `cast["ann"]`. By custom otto is a member of no scenario."""

    __getattr__ = dict.__getitem__


class FormClient(FlaskClient):
    """Sends the form token as a page would. `csrf=False` leaves it out."""

    def open(self, *args, csrf=True, **options):
        if csrf and options.get("method", "GET") != "GET":
            if not self.get_cookie(COOKIE):
                self.set_cookie(COOKIE, "visitor")
            token = form_token(self.application.secret_key, self.get_cookie(COOKIE).value)
            options["headers"] = {"X-CSRF-Token": token, **options.get("headers", {})}
        return super().open(*args, **options)


def credential(db, kind, name):
    with db.write() as conn:
        return issue(conn, kind, name, issuer=name, hours=1)


@pytest.fixture(autouse=True)
def _away_from_real_settings(monkeypatch, tmp_path_factory):
    for variable in [name for name in os.environ if name.startswith("PIPSERVER_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.getbasetemp() / "data"))


@pytest.fixture(autouse=True)
def _quick_hashing(monkeypatch):
    monkeypatch.setattr(passwords, "hasher", PasswordHasher(time_cost=1, memory_cost=8, parallelism=1))


@pytest.fixture
def cast(db):
    with db.write() as conn:
        for name, role in ROLES.items():
            if not find_person(conn, name):
                add_people(conn, [name], role)
    return Cast({name: Actor(name, role) for name, role in ROLES.items()})


@pytest.fixture
def settings(database_url, tmp_path):
    return Settings(database_url=database_url, data_dir=str(tmp_path))


@pytest.fixture(scope="session")
def compiled_templates(tmp_path_factory):
    return FileSystemBytecodeCache(str(tmp_path_factory.mktemp("templates")))


@pytest.fixture
def app(settings, compiled_templates):
    app = create_app(settings)
    app.jinja_env.bytecode_cache = compiled_templates
    app.testing = True
    app.test_client_class = FormClient
    yield app
    app.extensions["heavy_work"].close()
    app.extensions["db"].close()


@pytest.fixture
def client(app):
    """Nobody is signed in."""
    return app.test_client()


@pytest.fixture
def login(app, db, cast):
    def signed_in(name):
        client = app.test_client()
        client.set_cookie(COOKIE, credential(db, Credential.LOGIN, name))
        return client

    return signed_in


@pytest.fixture
def api(app, db, cast):
    def with_token(name):
        client = FlaskClient(app, app.response_class, use_cookies=False)
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {credential(db, Credential.TOKEN, name)}"
        return client

    return with_token


@pytest.fixture
def run(database_url):
    """Runs a command. The result has `exit_code`, `stdout` and `stderr`."""

    def command(*arguments, input=None, env=None):
        env = {"PIPSERVER_DATABASE_URL": database_url, **(env or {})}
        return CliRunner().invoke(main, list(map(str, arguments)), input=input, env=env, catch_exceptions=False)

    return command
