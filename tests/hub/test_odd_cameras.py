"""Cameras that hold another's card, have thousands of streams, or report nonsense."""

from datetime import timedelta

import pytest
from fastapi.testclient import TestClient

from plotcam.core.protocol.link import Received
from plotcam.core.protocol.messages import Health, encode
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.recording import record_readings
from plotcam.hub.mqtt.inbox import take_messages
from plotcam.hub.web import create_app
from tests.support.trial import (
    FIELD,
    NOON,
    exported,
    problems,
    reading,
    status,
)

HOUR = timedelta(hours=1)


def client_of(store):
    return TestClient(create_app(store), "http://127.0.0.1", headers={"accept": "text/html"})


@pytest.mark.parametrize(
    ("claim", "kept"), [({"s1": 2}, ["cam-1", "cam-1"]), ({"guess": 2}, ["cam-1"]), ({}, ["cam-1"])]
)
def test_only_the_camera_that_has_anothers_card_may_send_its_rows(store, claim, kept):
    record_readings(store, [reading(1)])
    sent = {
        "status": status(camera="spare", inherited={"cam-1": claim}),
        "reading": reading(2, stream=next(iter(claim), "s1")),
    }
    messages = [
        Received(f"plotcam/{FIELD}/spare/{kind}", encode(message), False, 1, 1)
        for kind, message in sent.items()
    ]
    take_messages(store, messages, are_prompt=False)
    assert [row["camera"] for row in exported(store, "readings")] == kept
    assert store.counters().get("misaddressed", 0) == 2 - len(kept)


def test_a_clone_is_found_among_thousands_of_streams(store):
    def spanning(name, first_h, last_h, board=None):
        times = (NOON + hours * HOUR for hours in (first_h, last_h))
        return [reading(seq, at, stream=name, board=board) for seq, at in enumerate(times, 1)]

    record_readings(store, (r for n in range(3000) for r in spanning(f"s{n}", -n - 1, -n - 0.5)))
    assert "cloned" not in problems(store).get("cam-1", [])
    record_readings(store, spanning("twin", -3, -2.75, "b"))
    assert "cloned" in problems(store)["cam-1"]


@pytest.mark.parametrize("name", ["backlog", "disk_free_mb"])
def test_an_absurd_figure_is_unknown(store, name):
    payload = encode(status(health=Health(**{name: 7}))).replace(b":7", b":" + b"9" * 400)
    message = Received(f"plotcam/{FIELD}/cam-1/status", payload, False, 1, 1)
    take_messages(store, [message], are_prompt=False)
    page = client_of(store).get("/cameras")
    assert (page.status_code, "cam-1" in page.text, "999" in page.text) == (200, True, False)


def test_a_damaged_log_is_on_the_morning_list_for_a_week(store):
    record_status(store, status(health=Health(damaged_at=NOON)))
    for days, is_listed in [(6, True), (8, False)]:
        store.now = lambda days=days: NOON + timedelta(days)
        assert ("damaged" in problems(store)["cam-1"]) == is_listed
