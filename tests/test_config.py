import re
import stat
import tomllib
from pathlib import Path

import msgspec
import pytest

from pipserver.accounts.keys import generated_key
from pipserver.config import Settings, load_settings
from pipserver.db.migrating import open_database
from pipserver.errors import Refusal

EXAMPLE = Path(__file__).parents[1] / "config.example.toml"
OWN_EXAMPLES = {"data_dir", "database_url"}  # their defaults depend on the machine


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "settings.toml").write_text(text, "utf-8")
        return tmp_path / "settings.toml"

    return write


def test_the_example_explains_every_setting_and_shows_its_true_default():
    explained = re.findall(r"^# [A-Z].*\n(?:# .*\n)*?# ([a-z_0-9]+ = .*)$", EXAMPLE.read_text("utf-8"), re.M)
    shown = tomllib.loads("\n".join(explained))
    defaults = msgspec.json.decode(msgspec.json.encode(load_settings(EXAMPLE)))
    assert shown.keys() == defaults.keys()
    for name in defaults.keys() - OWN_EXAMPLES:
        assert defaults[name] in (None, shown[name]), name


def test_the_environment_wins_over_the_file(written, monkeypatch):
    monkeypatch.setenv("PIPSERVER_PORT", "9001")
    monkeypatch.setenv("PIPSERVER_ALLOWED_HOSTS", "a.test, b.test")
    settings = load_settings(written("port = 9000\nassumed_sigma_l2 = 0.5"))
    assert (settings.port, settings.assumed_sigma_l2, settings.allowed_hosts) == (9001, 0.5, ("a.test", "b.test"))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("prot = 1", "prot in .* Did you mean port"),
        ("[server]\nport = 1", "server in "),
        ("port = 70000\nworkers = 'two'", "(?s)port in .*workers in "),
        ("assumed_sigma_l2 = nan", "assumed_sigma_l2"),
        ("public_url = 'pip.test'", "public_url"),
        ("trusted_proxies = ['nginx']", "trusted_proxies"),
        ("password_sign_in = false", "Nobody could sign in"),
        ("oidc_issuer = 'http://id.test'", "oidc_issuer"),
        ("oidc_issuer = 'https://id.test'", "oidc_client_id"),
        ("oidc_issuer = 'https://id.test'\noidc_client_id = 'a'\noidc_client_secret = 'b'", "groups"),
        ("secret_key = 'short'", "secret_key"),
        ("port = = 1", "settings.toml.*line 1"),
    ],
)
def test_a_bad_setting_is_named(written, text, named):
    with pytest.raises(Refusal, match=named):
        load_settings(written(text))


def test_an_unrelated_variable_is_only_mentioned_but_a_near_miss_is_refused(monkeypatch, caplog):
    monkeypatch.setenv("PIPSERVER_SERVICE_HOST", "set by an orchestrator")
    assert load_settings() == Settings()
    assert "PIPSERVER_SERVICE_HOST" in caplog.text
    monkeypatch.setenv("PIPSERVER_DATABASE_URI", "sqlite:///x.db")
    with pytest.raises(Refusal, match=r"PIPSERVER_DATABASE_URI.*database_url"):
        load_settings()


def test_by_default_the_data_and_the_key_are_in_the_data_folder_for_their_owner_alone(tmp_path):
    folder = tmp_path / "new"
    db = open_database(Settings(data_dir=str(folder)).database_url)
    assert generated_key(db) == (folder / "secret.key").read_text()
    assert not [path for path in [folder, *folder.iterdir()] if stat.S_IMODE(path.stat().st_mode) & 0o077]
    db.close()


def test_servers_on_one_database_share_a_key_that_no_other_has(new_database):
    url = new_database()
    servers = [open_database(url), open_database(url), open_database(new_database())]
    first, second, other = map(generated_key, servers)
    assert first == second != other
    for db in servers:
        db.close()
