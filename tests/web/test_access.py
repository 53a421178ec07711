import socket
from datetime import timedelta

import httpx
import pytest
from fastapi.testclient import TestClient

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.events import events
from plotcam.hub.db.store import Store
from plotcam.hub.web import Access, create_app, serving
from plotcam.hub.web.sessions import (
    GUESS_WINDOW_S,
    MAX_GUESSES,
    SESSION_S,
    Sessions,
    TooManyGuessesError,
)
from tests.support.pages import NOW

PASSWORD = "sojabönor 42"
RAIN = {"kind": "rain", "start": "2026-08-01T12:00:00Z"}
AS_A_BROWSER = {"accept": "text/html"}


@pytest.fixture
def guarded(store):
    """A client of a hub that is open to the field's network. No socket is involved."""
    return TestClient(create_app(store, Access("0.0.0.0", PASSWORD)), "http://192.168.4.1:8000")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.168.4.1", "hub.local"])
def test_any_address_but_loopback_needs_a_password(host):
    with pytest.raises(PlotcamError, match="needs a password"):
        Access(host)


def test_a_proxy_needs_a_password_too():
    with pytest.raises(PlotcamError, match="needs a password"):
        Access(names=["hub.test"])


@pytest.mark.parametrize("password", ["", "short"])
def test_a_short_password_is_refused(password):
    with pytest.raises(PlotcamError, match="8 characters"):
        Access("0.0.0.0", password)


def test_the_hub_listens_on_loopback_and_frees_its_port(store):
    with serving(store, 0) as url:
        assert url.startswith("http://127.0.0.1:")
        port = int(url.rpartition(":")[2])
        assert httpx.get(url, trust_env=False).status_code == 200
        with pytest.raises(PlotcamError, match=f"port {port}.*in use"), serving(store, port):
            pass
    with serving(store, port) as again:
        assert again == url


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("127.0.0.1", 200),
        ("[::1]:8000", 200),
        ("rebound.test:8000", 421),
        ("127.0.0.1.rebound.test", 421),
        ("[", 421),
        ("", 421),
    ],
)
def test_a_strangers_name_gets_no_answer(client, host, status):
    assert client.get("/api/v1/plots", headers={"host": host}).status_code == status


def test_an_open_hub_answers_to_its_addresses_and_its_own_names():
    access = Access("0.0.0.0", PASSWORD, ["Hub.test"])
    for name in ("192.168.4.1:8000", "hub.test", f"{socket.gethostname()}.local:8000"):
        assert access.answers_to(name)
    assert not access.answers_to("rebound.test")


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://other.test"},
        {"origin": "http://127.0.0.1:9999"},
        {"origin": "null"},
        {"origin": "http://["},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_another_site_cannot_change_anything(client, store, headers):
    assert client.post("/api/v1/events", json=RAIN, headers=headers).status_code == 403
    assert events(store) == []


@pytest.mark.parametrize(
    "headers", [{}, {"origin": "http://127.0.0.1"}, {"sec-fetch-site": "same-origin"}]
)
def test_our_own_pages_and_scripts_can(client, store, headers):
    assert client.post("/api/v1/events", json=RAIN, headers=headers).status_code == 201
    assert len(events(store)) == 1


def test_nothing_about_the_field_is_served_without_the_password(guarded):
    for path, operations in guarded.app.openapi()["paths"].items():
        for method in operations:
            assert guarded.request(method, path).status_code == 401, path
    for path in ("/", "/setup", "/idc", "/openapi.json", "/no-such-page"):
        assert guarded.get(path, headers=AS_A_BROWSER).url.path == "/sign-in"


def test_a_script_sends_the_password_with_each_request(guarded):
    assert guarded.get("/api/v1/plots", auth=("anyone", PASSWORD)).status_code == 200
    assert guarded.get("/api/v1/plots", auth=("anyone", "a wrong one")).status_code == 401
    assert guarded.get("/api/v1/plots", headers={"authorization": "Basic x"}).status_code == 401


@pytest.mark.parametrize(
    ("then", "location"),
    [("/plot?id=007", "/plot?id=007"), ("//other.test", "/"), ("/\\other.test", "/"), ("x:", "/")],
)
def test_signing_in_leads_on_only_to_our_own_pages(guarded, then, location):
    form = {"password": PASSWORD, "then": then}
    response = guarded.post("/sign-in", data=form, follow_redirects=False)
    assert response.headers["location"] == location
    assert "HttpOnly" in response.headers["set-cookie"]
    assert guarded.get("/api/v1/plots").status_code == 200


def test_guessing_is_cut_off_on_the_form_and_the_api_alike(guarded):
    for _ in range(MAX_GUESSES):
        assert guarded.post("/sign-in", data={"password": "a wrong one"}).status_code == 403
    assert guarded.post("/sign-in", data={"password": PASSWORD}).status_code == 429
    assert guarded.get("/api/v1/plots", auth=("", PASSWORD)).status_code == 429


def test_one_guesser_locks_out_only_itself_and_only_for_a_while(store):
    sessions = Sessions(store, PASSWORD)
    for _ in range(MAX_GUESSES):
        assert not sessions.accepts_password("a wrong one", "guesser")
    with pytest.raises(TooManyGuessesError):
        sessions.accepts_password(PASSWORD, "guesser")
    assert sessions.accepts_password(PASSWORD, "breeder")
    store.now = lambda: NOW + timedelta(seconds=GUESS_WINDOW_S)
    assert sessions.accepts_password(PASSWORD, "guesser")


def test_a_token_lasts_until_it_expires_or_the_password_changes(store, tmp_path):
    token = Sessions(store, PASSWORD).start()
    restarted = Sessions(store, PASSWORD)
    assert restarted.accepts_token(token)
    for other in (f"9{token}", "", "é.é", *store.setting("sessions")):
        assert not restarted.accepts_token(other)
    assert not Sessions(store, "another password").accepts_token(token)
    store.copy_to(tmp_path)
    with Store(tmp_path, store.now) as restored:
        assert not Sessions(restored, PASSWORD).accepts_token(token)
    store.now = lambda: NOW + timedelta(seconds=SESSION_S)
    assert not restarted.accepts_token(token)


def test_a_form_that_is_sent_while_signed_out_is_said_to_be_unsaved(guarded):
    headers = {**AS_A_BROWSER, "referer": "http://192.168.4.1:8000/setup"}
    page = guarded.post("/setup/zone", data={"zone": "UTC"}, headers=headers).text
    assert "nothing was saved" in page
    assert 'name="then" value="/setup"' in page


@pytest.mark.parametrize(
    ("path", "limit"),
    [("/api/v1/idc/photos", "100 MB"), ("/setup/layout", "20 MB"), ("/setup/diary", "0.064 MB")],
)
def test_an_oversized_upload_is_refused_before_it_is_sent(store, path, limit):
    with serving(store, 0) as url:
        address = "127.0.0.1", int(url.rpartition(":")[2])
        with socket.create_connection(address, timeout=60) as connection:
            head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {10**9}\r\n"
            connection.sendall(f"{head}Connection: close\r\n\r\n".encode())
            answer = connection.makefile().read()
    assert answer.startswith("HTTP/1.1 413")
    assert limit in answer


def test_a_body_of_undeclared_size_is_cut_off_at_the_limit(client):
    chunks = (b" " * 1000 for _ in range(100))
    headers = {"content-type": "application/json"}
    assert client.post("/api/v1/events", content=chunks, headers=headers).status_code == 413


def test_every_answer_forbids_foreign_and_inline_content(client):
    for path in ("/", "/no-such-page", "/static/plotcam.js", "/api/v1/plots"):
        headers = client.get(path).headers
        assert "default-src 'self';" in headers["content-security-policy"]
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
        assert headers["x-content-type-options"] == "nosniff"
