import pytest

from pipserver.accounts.passwords import store_password
from tests.support.clients import PASSWORD


@pytest.fixture
def signs_in(app, db, cast):
    """Gives everyone a password, and sends the sign-in form from a new browser. Returns the browser and the answer."""
    with db.write() as conn:
        for name in cast:
            store_password(conn, name, PASSWORD)

    def send(name, password=PASSWORD, address="127.0.0.1", **fields):
        browser = app.test_client()
        browser.environ_base["REMOTE_ADDR"] = address
        return browser, browser.post("/sign-in", data={"name": name, "password": password, **fields})

    return send
