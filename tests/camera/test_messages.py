"""What a camera says besides readings: status, latest, frames and discovery."""

import json
import threading
from datetime import timedelta

import jinja2
import numpy as np
import pytest
from msgspec.structs import replace

from plotcam.camera.record import recorder
from plotcam.camera.simulation import SimulatedCamera, SimulatedField
from plotcam.camera.uplink import discovery
from plotcam.camera.uplink.status import fitted
from plotcam.core.images import read_rgb
from plotcam.core.protocol.messages import (
    Request,
    Rollout,
    State,
    Status,
    decode,
    decode_frame,
    encode,
)
from plotcam.core.protocol.reading import MAX_SEQ, Reading
from plotcam.wilt.assess import reading_patches
from tests.support.mosquitto import wait_until
from tests.support.rig import MORNING, SLOT, TOPICS, canopy, make_config, readings_of

LONGEST = {
    "field": "f" * 32,
    "camera": "c" * 32,
    "plot": "p" * 64,
    "latitude": -35.123456789012344,
    "longitude": -179.12345678901235,
    "timezone": "America/Argentina/ComodRivadavia",
}


def retained(rig, connect, broker, kind):
    rig.deliver()
    client = connect(broker.url, f"{TOPICS}/{kind}")
    return wait_until(lambda: client.payloads(kind))[0]


def test_status_has_health_streams_and_the_next_wake(pi, make_rig, broker, connect):
    pi("sys/class/thermal/thermal_zone0/temp", "61234\n")
    pi("sys/class/hwmon/hwmon1/name", "rpi_volt\n")
    pi("sys/class/hwmon/hwmon1/in0_lcrit_alarm", "1\n")
    rig = make_rig(mqtt={"url": broker.url}).shoot(2)

    status = decode(retained(rig, connect, broker, "status"), Status)

    row, health = rig.rows[-1], status.health
    assert (status.state, status.next_wake) == ("awake", MORNING + 2 * SLOT)
    assert (status.streams, status.model, status.board) == ({row.stream: 2}, row.model, row.board)
    assert (health.cpu_temp_c, health.undervoltage) == (61.2, True)
    assert (health.backlog, health.clock) == (0, "synced")
    assert health.disk_free_mb > 0
    assert set(health.versions) == {"plotcam", "python", "onnxruntime"}


def test_at_night_the_camera_is_asleep_until_dawn(online, broker, connect):
    online.clock.advance(15 * 3600)
    online.settle()

    status = decode(retained(online, connect, broker, "status"), Status)

    assert (status.state, status.next_wake.isoformat()) == ("asleep", "2026-08-14T10:45:00+00:00")


def test_misses_and_corrections_do_not_move_latest(online, broker, connect):
    first = online.shoot().rows[0]
    online.camera = lambda _: 1 / 0
    online.shoot()
    online.daemon.store.add(online.daemon.store.history(first.capture)[0].corrected(wilt=3.9))

    assert decode(retained(online, connect, broker, "latest"), Reading) == first
    assert len(online.rows) == 3


def test_a_request_gets_a_preview_and_held_frames_once(online, broker, connect):
    capture = online.shoot().rows[0].capture
    online.deliver().stop()
    client = connect(broker.url, f"{TOPICS}/frame")
    request = Request(id="r1", preview=True, captures=[capture, "../lock"])
    client.publish(f"{TOPICS}/request", encode(request), retain=True)

    online.start().deliver().restart().deliver()
    client.publish(f"{TOPICS}/request", encode(Request(id="r2", captures=[capture])))
    online.until(lambda: len(client.received) >= 4)

    preview, held, refused, again = map(decode_frame, client.payloads("frame"))
    assert (preview[0].request, preview[0].capture) == ("r1", None)
    assert np.abs(read_rgb(preview[1]) - canopy(1).astype(int)).mean() < 5
    assert (held[0].taken_at, held[1]) == (MORNING, online.frames[0].read_bytes())
    assert (refused[0].error, refused[1]) == ("the camera does not hold that frame", b"")
    assert again[0].request == "r2"
    assert len(online.rows) == 1


def test_home_assistant_finds_sensors_that_read_latest(make_rig, broker, connect):
    client = connect(broker.url, "homeassistant/#")
    rig = make_rig(mqtt={"url": broker.url, "home_assistant": True}).shoot()

    latest = json.loads(retained(rig, connect, broker, "latest"))

    message = wait_until(lambda: client.received)[0]
    config = json.loads(message.payload)
    assert message.topic == "homeassistant/device/cam-07/config"
    assert (config["state_topic"], config["dev"]["name"]) == (f"{TOPICS}/latest", "Plot 11-46")
    assert len({sensor["uniq_id"] for sensor in config["cmps"].values()}) == 4
    for key, sensor in config["cmps"].items():
        assert (sensor["val_tpl"], latest[key] is None) == ("{{value_json." + key + "}}", False)


def test_home_assistant_shows_a_dead_camera_as_unavailable(tmp_path):
    message = json.loads(discovery.message(make_config(tmp_path)))
    availability = jinja2.Template(message["avty_tpl"])

    assert message["avty_t"] == f"{TOPICS}/status"
    assert {state: availability.render(value_json={"state": state}) for state in State} == {
        "awake": "online",
        "asleep": "online",
        "lost": "offline",
    }
    assert {sensor["exp_aft"] for sensor in message["cmps"].values()} == {3 * 900 + 300}


def test_the_largest_messages_are_under_1_kb(make_rig):
    capture = {"colour_shares": True, "daylight_only": False, "interval_s": 86_400}
    rig = make_rig(station=LONGEST, capture=capture).shoot()
    scored = replace(rig.rows[0], seq=MAX_SEQ, patches=[[3.33] * 6] * 7, clock="repaired")
    scored = replace(scored, region=(1 / 7, 1 / 7, 6 / 7, 6 / 7))  # longer than any view
    detail = recorder._detail(ValueError('"\\é' * 99))
    missed = replace(
        scored, quality="q" * 20, wilt=None, patches=None, detail=detail, until=MORNING
    )
    streams = {f"{number:064}": MAX_SEQ for number in range(50)}
    outline = rig.daemon.reporter.outline(dict.fromkeys(streams, [(MAX_SEQ, MAX_SEQ)] * 99), ())
    crowded = replace(
        decode(rig.daemon.reporter.full(outline), Status),
        views=[f"{number:064}" for number in range(12)],
        streams={f"{number:08}": MAX_SEQ for number in range(8)},
        rollout=Rollout(serial=2**53, state="refused", detail="\N{SEEDLING}" * 120),
    )

    assert max(map(len, [encode(scored), encode(missed), fitted(crowded)])) < 1000
    assert len(discovery.message(rig.config)) < 1024
    assert "00000000" in decode(fitted(crowded), Status).streams


def test_streams_that_do_not_fit_a_status_take_turns(rig):
    store = rig.shoot().daemon.store
    store.streams = {f"old-{number}": 5 for number in range(20)} | store.streams
    known = set()

    for _ in range(4):
        status = decode(rig.daemon.reporter.full(rig.daemon.reporter.outline({}, known)), Status)
        assert store.stream in status.streams
        known |= set(status.streams)

    assert known == set(store.streams)


@pytest.mark.parametrize("shape", [(3, 3), (21, 18)])
def test_another_models_grid_is_brought_to_7_by_6(shape):
    patches = np.linspace(0, 4, shape[0], dtype=np.float32)[:, None].repeat(shape[1], 1)

    grid = np.array(reading_patches(patches))

    assert grid.shape == (7, 6)
    assert grid.mean() == pytest.approx(2, abs=0.05)
    assert grid[0, 0] < 0.5 < 3.5 < grid[-1, 0]


def test_a_simulated_field_runs_then_answers_requests(tmp_path, broker, connect):
    client = connect(broker.url, "plotcam/#")
    cameras = [
        SimulatedCamera(
            make_config(tmp_path / name, station={"camera": name}, mqtt={"url": broker.url}),
            lambda at: canopy(at.minute // 15) if at.minute < 30 else None,
        )
        for name in ("a", "b")
    ]
    with SimulatedField(cameras, MORNING) as field:
        slots = list(field.run_until(MORNING + timedelta(minutes=45)))
        field.deliver()
        wait_until(lambda: len(readings_of(client)) == 6)
        client.publish("plotcam/sandhills/b/request", encode(Request(id="r", preview=True)))
        answered = threading.Event()
        threading.Thread(
            target=lambda: wait_until(lambda: client.payloads("frame")) and answered.set()
        ).start()
        field.serve(answered.is_set)

    assert slots == [MORNING + number * SLOT for number in range(3)]
    assert sorted(
        (row.camera, row.slot, row.quality, row.simulated) for row in readings_of(client)
    ) == [
        (name, slot, quality, True)
        for name in "ab"
        for slot, quality in zip(slots, ("ok", "ok", "camera_error"), strict=True)
    ]
