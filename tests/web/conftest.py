import shutil
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright

from plotcam.hub.analysis.ranking import ranking_of
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.store import Store
from plotcam.hub.web import create_app, serving
from tests.support.pages import NOW
from tests.support.trial import simulate_trial

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
PATIENCE_MS = 60_000
CHROMIUM_OPTIONS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
    "--no-proxy-server",
    # Unlike localhost, such a name is no secure context: just as on a field's network.
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "hub", now=lambda: NOW) as store:
        yield store


@pytest.fixture(scope="session")
def grown_trial(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("trial"), now=lambda: NOW) as store:
        trial = simulate_trial(store, patches=True)
        ranking_of(store)
        yield store, trial


@pytest.fixture
def trial(grown_trial, store):
    """Fills `store` with 8 genotypes in 3 blocks, over 3 days."""
    source, trial = grown_trial
    original, copy = source.connect(), store.connect()
    original.backup(copy)
    original.close()
    copy.close()
    return trial


@pytest.fixture
def client(store):
    """Before each request it remakes the stale days, as a running hub would within moments."""
    client = TestClient(create_app(store), "http://127.0.0.1")
    client.event_hooks["request"].append(lambda _: refresh_days(store))
    return client


@pytest.fixture(scope="package")
def browser():
    """Shared by these tests only, since Playwright keeps an event loop running in this thread."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_OPTIONS)


@pytest.fixture
def visit(browser, store):
    """Serve the store, and open a page of it on a phone. Script errors and CSP reports fail."""
    complaints = []

    def on_console(message):
        is_expected = "status of 4" in message.text or "net::ERR_" in message.text
        if message.type == "error" and not is_expected:
            complaints.append(message.text)

    def open_page(path, access=None, device=PHONE):
        url = stack.enter_context(serving(store, 0, access)).replace(
            "127.0.0.1", "hub.test" if access else "127.0.0.1"
        )
        page = stack.enter_context(browser.new_context(base_url=url, **device)).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", complaints.append)
        page.on("console", on_console)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(path)
        return page

    with ExitStack() as stack:
        yield open_page
    assert complaints == []
