"""The hub against a real Mosquitto, and real camera daemons."""

import json
import shutil
import sqlite3
import subprocess
from datetime import timedelta

import pytest
import trustme

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.link import Broker
from plotcam.core.protocol.messages import FrameHeader, Want, decode, encode, encode_frame
from plotcam.core.protocol.topics import TO_CAMERA
from plotcam.core.quality import Reason
from plotcam.hub.db.cameras import cameras_on_broker, statuses
from plotcam.hub.db.frames import (
    PREVIEW,
    fetched_bytes,
    frame_state,
    request_frames,
    request_preview,
    waiting_frames,
)
from plotcam.hub.mqtt import collector
from plotcam.hub.service import collecting
from tests.camera.conftest import make_rig  # noqa: F401
from tests.support.mosquitto import wait_until
from tests.support.released import WILT_MODEL
from tests.support.rig import MORNING, TOPICS, write_config
from tests.support.trial import NOON, exported, held, problems, reading, status

READING = "plotcam/sandhills/cam-1/reading"


@pytest.fixture
def camera(make_rig, tmp_path):  # noqa: F811
    def make(broker, folder="camera", **tables):
        (tmp_path / folder).mkdir(exist_ok=True)
        return make_rig(tmp_path / folder, mqtt={"url": broker.url}, **tables).deliver()

    return make


def log_rows(rig, count):
    """Many rows, without the cost of frames."""
    for _ in range(count):
        rig.daemon.store.add(rig.daemon.ledger.new_miss(None, rig.clock.now(), Reason.CAMERA_ERROR))
    return rig.deliver()


def assert_holds_each_once(store, rig):
    rig.until(lambda: held(store) >= len(rig.rows))
    stored = [(row["stream"], row["seq"], row["capture"]) for row in exported(store, "readings")]
    assert sorted(stored) == sorted((row.stream, row.seq, row.capture) for row in rig.rows)


def test_readings_arrive_once_with_their_scores(store, hub, broker, camera, command):
    hub.start(broker)
    rig = camera(broker).shoot(3)
    assert_holds_each_once(store, rig)
    rows = json.loads(command("export", "readings", "--format", "json").stdout)
    rows.sort(key=lambda row: row["seq"])
    assert [(r["wilt"], r["patches"]) for r in rows] == [(r.wilt, r.patches) for r in rig.rows]
    assert wait_until(lambda: store.value("SELECT usable = 3 FROM days"))


def test_a_broker_that_is_down_at_first_is_waited_for(store, hub, make_broker, connect):
    broker = make_broker()
    hub.start(broker, wait=False)
    wait_until(lambda: any("cannot reach" in n for n in hub.notices()))
    broker.start()
    wait_until(lambda: hub.live.link.is_up)
    connect(broker.url).publish(READING, encode(reading()))
    wait_until(lambda: held(store))
    assert hub.live.link.trouble is None


def test_an_overflowing_queue_loses_nothing(store, hub, make_broker, camera):
    broker = make_broker("allow_anonymous true\nmax_queued_messages 10").start()
    hub.start(broker)
    hub.stop()
    rig = log_rows(camera(broker), 120)
    assert "messages are being dropped" in broker.log.read_text()
    hub.start(broker)
    assert_holds_each_once(store, rig)


def test_what_a_restarted_broker_forgot_is_sent_again(store, hub, broker, camera):
    hub.start(broker)
    rig = log_rows(camera(broker), 5)
    assert_holds_each_once(store, rig)
    hub.stop()
    log_rows(rig, 30)
    broker.kill()
    broker.start()
    hub.start(broker)
    assert_holds_each_once(store, rig)


def test_a_running_hub_subscribes_and_asks_again_after_a_restart(store, hub, broker, connect):
    hub.start(broker)
    connect(broker.url).publish(READING, encode(reading(3)))
    wait_until(lambda: held(store))
    broker.kill()
    wait_until(lambda: not hub.live.link.is_up)
    client = connect(broker.start().url, "plotcam/+/+/want")
    want = decode(wait_until(lambda: client.payloads("want"))[0], Want)
    assert want.streams["s1"].missing == [(1, 2)]
    client.publish(READING, encode(reading(1)))
    wait_until(lambda: held(store) == 2)


def test_an_empty_hub_rebuilds_itself_from_a_camera_on_a_power_timer(
    store, hub, broker, connect, plotcam, tmp_path
):
    config = write_config(tmp_path, mqtt={"url": broker.url})
    plotcam("once", "--config", config)
    listener = connect(broker.url, f"{TOPICS}/want")
    hub.start(broker)
    wait_until(lambda: listener.payloads("want"))
    assert held(store) == 0
    plotcam("once", "--config", config)
    logged = json.loads(plotcam("readings", "--config", config, "--format", "json").stdout)
    wait_until(lambda: held(store) == len(logged))
    assert sorted(row["seq"] for row in exported(store, "readings")) == [r["seq"] for r in logged]


def test_cloned_cards_are_reported_and_not_merged(store, hub, broker, camera, tmp_path):
    store.now = lambda: MORNING + timedelta(hours=1)
    hub.start(broker)
    original = camera(broker).shoot().deliver()
    original.stop()
    shutil.copytree(tmp_path / "camera", tmp_path / "clone")
    original.start().shoot(3).deliver()
    clone = camera(broker, "clone").shoot(3).deliver()
    keys = {(row.stream, row.seq) for row in original.rows + clone.rows}
    clone.until(lambda: held(store) == len(keys))

    assert original.daemon.uplink.is_connected
    assert problems(store) == {"cam-07": ["cloned"]}
    [day] = exported(store, "days")
    assert (day["usable"], day["note"]) == (0, "two boards sent this camera's readings")


def test_junk_is_counted_and_skipped(store, hub, broker, connect):
    hub.start(broker)
    client, good = connect(broker.url), json.loads(encode(reading()))
    changes = [{"v": 2}, {"wilt": 9}, {"seq": "1"}, {"taken_at": "noon"}, {"detail": "x" * 5000}]
    junk = [b"\xff\xfe", b"[" * 4000, b"null", b"x" * 3_000_000]
    junk += [json.dumps(good | change).encode() for change in changes]
    for payload in junk * 5:  # more than a broker lets go unacknowledged by default
        client.publish(READING, payload)
    client.publish("plotcam/sandhills/no name/reading", encode(reading()))
    client.publish(READING, b"")
    client.publish(READING, json.dumps(good | {"added_later": 1}).encode())
    wait_until(lambda: held(store))
    assert store.counters() == {"malformed": 5 * len(junk) + 1}


def test_a_message_that_breaks_the_hubs_code_holds_up_no_other(
    store, hub, broker, connect, monkeypatch
):
    monkeypatch.setattr("plotcam.hub.mqtt.inbox.record_status", None)
    hub.start(broker)
    hub.stop()
    client = connect(broker.url)
    client.publish("plotcam/sandhills/cam-1/status", encode(status()))
    client.publish(READING, encode(reading()))
    hub.start(broker)
    wait_until(lambda: held(store))
    assert store.counters() == {"malformed": 1}


def test_a_camera_cannot_speak_for_another(store, hub, broker, connect):
    hub.start(broker)
    client = connect(broker.url)
    client.publish(READING, encode(reading(camera="cam-2")))
    client.publish(READING, encode(reading(field="north")))
    client.publish("plotcam/sandhills/cam-1/status", encode(status(camera="cam-2")))
    wait_until(lambda: store.counters() == {"misaddressed": 3})
    assert exported(store, "readings") == exported(store, "cameras") == []


def test_nothing_is_lost_while_the_store_cannot_be_written(
    store, hub, broker, connect, monkeypatch
):
    failures = [sqlite3.OperationalError("database or disk is full")]
    take_messages = collector.take_messages

    def fail_once(*arguments, **options):
        if failures:
            raise failures.pop()
        return take_messages(*arguments, **options)

    monkeypatch.setattr(collector, "take_messages", fail_once)
    hub.start(broker)
    connect(broker.url).publish(READING, encode(reading()))
    wait_until(lambda: held(store))
    assert not failures


def test_a_wrong_password_is_named(hub, make_broker, tmp_path):
    logins = tmp_path / "logins"
    subprocess.run(["mosquitto_passwd", "-c", "-b", logins, "hub", "right"], check=True)
    broker = make_broker(f"password_file {logins}").start()
    hub.start(Broker(broker.url, "hub", "wrong"), wait=False)
    [notice] = wait_until(hub.notices)
    assert "refused the connection: Not authorized" in notice
    assert not hub.live.subscribed.is_set()


def test_tls_and_version_3(store, hub, make_broker, connect, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.crt")
    pem = tmp_path / "broker.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    port = make_broker(f"certfile {pem}\nkeyfile {pem}\nallow_anonymous true").start().port
    broker = Broker(f"mqtts://127.0.0.1:{port}", ca_file=tmp_path / "ca.crt", protocol="3.1.1")
    hub.start(broker)
    connect(broker).publish(READING, encode(reading()))
    assert wait_until(lambda: held(store)) == 1


def test_a_named_field_hears_no_other(store, hub, broker, connect):
    hub.start(broker, field="sandhills")
    client = connect(broker.url)
    client.publish("plotcam/north/cam-1/reading", encode(reading(field="north")))
    client.publish(READING, encode(reading()))
    wait_until(lambda: held(store))
    assert [row["field"] for row in exported(store, "readings")] == ["sandhills"]


def test_offers_and_wants_go_only_to_the_hubs_own_field(store, hub, broker, connect, command):
    command("key")
    command("deploy", WILT_MODEL)
    client = connect(broker.url, *(f"plotcam/+/+/{kind}" for kind in TO_CAMERA))
    for field, camera in [("north", "cam-9"), ("sandhills", "cam-1")]:
        message = encode(status(field=field, camera=camera, streams={"s1": 3}))
        client.publish(f"plotcam/{field}/{camera}/status", message, retain=True)
    hub.start(broker)
    wait_until(lambda: len(statuses(store)) == 2)
    assert cameras_on_broker(store) == []  # either field may yet be the hub's
    client.publish(READING, encode(reading()))
    wait_until(lambda: client.payloads("deploy") and client.payloads("want"))
    hub.stop()
    assert {message.topic.split("/")[1] for message in client.received} == {"sandhills"}
    assert "cam-9" not in command("models").stdout


def test_a_second_hub_on_the_folder_is_refused(store):
    with collecting(store, None), pytest.raises(PlotcamError, match="another hub"):  # noqa: SIM117
        with collecting(store, None):
            pass


def test_frames_are_fetched_from_a_camera_that_was_asleep(store, hub, broker, camera):
    hub.start(broker)
    rig = camera(broker).shoot(2)
    assert_holds_each_once(store, rig)
    rig.stop()
    kept = [row.capture for row in rig.rows]
    lost = [f"lost-{number}" for number in range(12)]  # too many for one request
    request_frames(store, "cam-07", kept + lost)
    request_preview(store, "cam-07")
    rig.start().until(lambda: not waiting_frames(store))

    frames = [frame_state(store, "cam-07", capture).path.read_bytes() for capture in kept]
    assert frames == [path.read_bytes() for path in rig.frames]
    assert {frame_state(store, "cam-07", capture).state for capture in lost} == {"failed"}
    preview = frame_state(store, "cam-07", PREVIEW).path.read_bytes()
    assert fetched_bytes(store, NOON) == sum(map(len, [*frames, preview]))


def test_an_unasked_frame_is_not_kept(store, hub, broker, connect):
    hub.start(broker)
    message = encode_frame(FrameHeader(request="r", capture="../c1"), b"\xff\xd8\xff")
    connect(broker.url).publish("plotcam/sandhills/cam-1/frame", message)
    wait_until(lambda: store.counters() == {"unasked frames": 1})
    assert not (store.data_dir / "pictures").exists()


def test_sustained_wilt_raises_one_alert_and_a_single_frame_none(store, hub, broker, connect):
    store.now = lambda: NOON + timedelta(hours=1)
    hub.start(broker)
    client = connect(broker.url, "plotcam/+/+/alert")
    for name, wilts in (("gust", (0, 4, 0, 4, 4)), ("dry", (1, 2.5, 3, 3.5, 3))):
        for seq, wilt in enumerate(wilts, 1):
            row = reading(
                seq, NOON + timedelta(minutes=15 * (seq - 1)), wilt=wilt, camera=name, plot=name
            )
            client.publish(f"plotcam/sandhills/{name}/reading", encode(row))
    wait_until(lambda: store.value("SELECT sent FROM alerts") and client.received)
    [message] = client.received
    assert message.topic == "plotcam/sandhills/dry/alert"
    assert json.loads(message.payload)["since"] == "2026-08-10T17:30:00Z"
    assert store.rows("SELECT plot FROM alerts") == [("dry",)]
