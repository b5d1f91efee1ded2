"""A real Chromium on a live server. A test fails on any script error, CSP violation or request off the server."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from werkzeug.serving import WSGIRequestHandler, make_server

from pipserver.accounts.credentials import Credential
from pipserver.fitting.refitting import refit
from pipserver.ledger.verification.verifying import verify
from pipserver.web.cookies import COOKIE
from tests.support.clients import credential
from tests.support.outside import lacking

WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]


class QuietHandler(WSGIRequestHandler):
    def log_request(self, *_):
        pass


@pytest.fixture
def live_server(app):
    """The server's address."""
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=QuietHandler)
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
    thread.join()


@pytest.fixture
def refitter(db):
    """Refits beside the test, as a server does but far more often. A refit that fails, fails the test."""
    stop = threading.Event()

    def keep_fitting():
        while not stop.wait(0.1):
            refit(db)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(keep_fitting)
        yield
        stop.set()
        running.result()
    with db.read() as conn:
        assert verify(conn).findings == []


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        places = ["chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path]
        program = next(filter(None, map(shutil.which, places)), None) or lacking("Chromium")
        browser = playwright.chromium.launch(executable_path=Path(program))
        yield browser
        browser.close()


@pytest.fixture
def new_page(browser, live_server):
    """Opens a page in a browser of its own. Options are Playwright's, such as `java_script_enabled=False`.

    A test that cuts the network on purpose says `unreliable=True`.
    """
    contexts, faults, failed_loads = [], [], []

    def on_console(message, unreliable):
        if message.type == "error":
            fault = f"{message.text} at {message.location['url']}"
            if "Failed to load resource" not in message.text:
                faults.append(fault)
            elif not unreliable:
                failed_loads.append((message.location["url"], fault))

    def on_request(request):
        if request.is_navigation_request():
            documents.add(request.url)
        if not request.url.startswith((f"{live_server}/", "data:", "blob:")):
            faults.append(f"a request to {request.url}")

    def open_page(unreliable=False, **options):
        context = browser.new_context(base_url=live_server, **options)
        contexts.append(context)
        context.on("console", lambda message: on_console(message, unreliable))
        context.on("request", on_request)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("response", lambda reply: reply.status == 500 and faults.append(f"status 500 at {reply.url}"))
        return context.new_page()

    documents = set()
    yield open_page
    for context in contexts:
        context.close()
    # Chromium also reports a page that is itself a refusal, such as a form that comes back with status 422.
    faults += [fault for url, fault in failed_loads if url not in documents]
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def sign_in(db, cast, live_server):
    """`sign_in(page, "ann")`, without the form."""

    def as_person(page, name):
        page.context.add_cookies(
            [{"name": COOKIE, "value": credential(db, Credential.LOGIN, name), "url": live_server}]
        )
        return page

    return as_person


def assert_accessible(page):
    """No breach of WCAG 2.2 AA that axe can find, and no sideways scrolling."""
    from axe_playwright_python.sync_playwright import Axe

    found = Axe().run(page, options={"runOnly": WCAG, "resultTypes": ["violations"], "preload": False})
    assert not found.violations_count, found.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{page.url} is wider than the window"
