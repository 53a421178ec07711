"""The broker is away, forgetful or unwilling."""

import shutil
import signal
import socket
import subprocess
import threading

import pytest
import trustme

from plotcam.camera.check import Checkup
from plotcam.camera.uplink.outbox import BATCH_ROWS, RETRY_AFTER_REFUSAL_S
from plotcam.core.protocol.link import Acknowledged, Broker, Connected, Link, Received
from plotcam.core.protocol.messages import Status, StreamWant, Want, decode, encode
from plotcam.core.protocol.reading import Reading
from plotcam.core.quality import Reason
from tests.support.mosquitto import wait_until
from tests.support.rig import TOPICS, readings_of


def fill(rig, count):
    """Log many rows quickly."""
    for _ in range(count):
        rig.daemon.store.add(rig.daemon.ledger.new_miss(None, rig.clock.now(), Reason.CAMERA_ERROR))
    rig.daemon.communicate()


def want(client, stream, have, missing=(), want_id="a"):
    message = Want(id=want_id, streams={stream: StreamWant(have=have, missing=list(missing))})
    client.publish(f"{TOPICS}/want", encode(message), retain=True)


def last_status(client):
    payloads = client.payloads("status")
    return decode(payloads[-1], Status) if payloads else None


def broker_finding(rig):
    return list(Checkup(rig.config, rig.clock, rig.worker).run())[-1]


def is_sent(rig):
    return rig.daemon.store.progress.sent == rig.daemon.store.streams


def test_a_backlog_drains_in_order_and_in_bounded_memory(make_rig, make_broker, connect):
    broker = make_broker()
    rig = make_rig(mqtt={"url": broker.url}).shoot(2)
    fill(rig, 400)
    rig.shoot().stop()
    client = connect(broker.start().url, f"{TOPICS}/#")
    held = rig.start().daemon.uplink._link._client._out_messages

    peaks = []
    rig.until(lambda: peaks.append(len(held)) or len(client.payloads("reading")) == 403)

    assert readings_of(client) == rig.rows
    assert max(peaks) <= BATCH_ROWS + 2
    assert [decode(payload, Reading).seq for payload in client.payloads("latest")] == [403]
    rig.until(lambda: last_status(client).health.backlog == 0)


def test_a_failing_resolver_delays_delivery_only(make_rig, broker, connect, monkeypatch, caplog):
    client = connect(broker.url, f"{TOPICS}/reading")
    resolve, is_down = socket.getaddrinfo, True

    def resolver(_host, *arguments):
        if is_down:
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        return resolve("127.0.0.1", *arguments)

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    rig = make_rig(mqtt={"url": f"mqtt://localhost:{broker.port}"}).shoot(2)
    rig.until(lambda: "name resolution" in caplog.text)
    assert rig.qualities == ["ok", "ok"]

    is_down = False

    rig.until(lambda: readings_of(client) == rig.rows)


def test_stopping_does_not_wait_for_a_resolver_that_hangs(monkeypatch):
    asked, release = threading.Event(), threading.Event()

    def resolver(*_):
        asked.set()
        release.wait()
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    link = Link(Broker("mqtt://localhost"), "", lambda _: None)
    link.start()
    assert asked.wait(30)
    link.stop()  # would never return
    release.set()


def test_a_broker_that_forgot_everything_is_told_again_and_resends_work(online, broker, connect):
    rows = online.shoot(3).deliver().rows
    broker.kill()
    client = connect(broker.start().url, f"{TOPICS}/#")

    online.until(lambda: client.payloads("latest") and last_status(client))
    assert last_status(client).streams == {rows[0].stream: 3}
    assert not client.payloads("reading")
    want(client, rows[0].stream, have=0, missing=[(1, 3)])

    online.until(lambda: readings_of(client) == rows)


def test_rows_dropped_by_a_full_queue_come_again_on_request(make_rig, make_broker, connect):
    broker = make_broker("allow_anonymous true\nmax_queued_messages 10").start()
    heard = []
    away = Link(Broker(broker.url), "hub", heard.append, session_expiry_s=600)
    away.start()
    wait_until(lambda: heard)
    away.subscribe(f"{TOPICS}/reading")
    wait_until(lambda: len(heard) > 1)
    away.stop()
    rig = make_rig(mqtt={"url": broker.url})
    fill(rig, 25)
    rig.deliver()
    assert is_sent(rig)
    back = Link(Broker(broker.url), "hub", heard.append, session_expiry_s=600)
    back.start()

    def arrived():
        return [decode(event.payload, Reading) for event in heard if isinstance(event, Received)]

    try:
        wait_until(lambda: len(arrived()) >= 10)
        assert arrived() == rig.rows[:10]
        want(connect(broker.url), rig.rows[0].stream, have=10, missing=[(11, 25)])

        rig.until(lambda: arrived() == rig.rows)
    finally:
        back.stop()


def test_a_dead_hubs_want_is_served_once_and_a_new_one_again(online, broker, connect):
    stream = online.shoot(2).deliver().rows[0].stream
    client = connect(broker.url, f"{TOPICS}/reading")
    want(client, stream, have=2, missing=[(1, 1)])
    online.until(lambda: readings_of(client))
    online.deliver().restart().deliver()

    want(client, stream, have=2, missing=[(2, 2)], want_id="b")
    online.until(lambda: readings_of(client)[-1].seq == 2)

    assert [row.seq for row in readings_of(client)] == [1, 2]


def test_rows_that_the_camera_lacks_are_answered_as_gone(online, broker, connect):
    client = connect(broker.url, f"{TOPICS}/status")
    want(client, "0ld57ream", have=9, missing=[(3, 5)])
    gone = online.until(lambda: last_status(client) and last_status(client).gone)
    assert gone == {"0ld57ream": [(3, 5)]}


def test_a_card_restored_from_an_old_image_starts_a_new_stream(online, broker, connect):
    old = online.shoot(2).deliver().rows[0].stream
    online.stop()
    client = connect(broker.url, f"{TOPICS}/status")
    want(client, old, have=7, missing=[(5, 6)])

    newest = online.start().deliver().shoot().deliver().rows[-1]

    assert (newest.seq, newest.stream == old) == (1, False)
    online.until(lambda: last_status(client).streams == {old: 2, newest.stream: 1})
    assert last_status(client).gone == {old: [(5, 6)]}


@pytest.fixture
def guarded(make_broker, tmp_path):
    """A broker on which cam-07, with its password, may use only what `acl` allows."""
    logins, acl = tmp_path / "logins", tmp_path / "acl"
    subprocess.run(["mosquitto_passwd", "-c", "-b", logins, "cam-07", "p@ss wörd"], check=True)
    acl.write_text(f"user cam-07\ntopic readwrite {TOPICS}/#\n")
    broker = make_broker(f"password_file {logins}\nacl_file {acl}")
    broker.acl = acl
    return broker


def test_a_wrong_password_sends_nothing_and_says_why(make_rig, guarded, caplog):
    rig = make_rig(mqtt={"url": guarded.start().url, "password": "wrong"}).shoot()

    rig.until(lambda: "Not authorized" in caplog.text)

    assert not is_sent(rig)
    assert broker_finding(rig).result == "failed"
    assert "Not authorized" in broker_finding(rig).detail
    rig.daemon.communicate()
    assert "ended" not in caplog.text  # which would read as another cause


def test_the_password_can_be_a_systemd_credential(make_rig, guarded, tmp_path, monkeypatch):
    (tmp_path / "mqtt-password").write_text("p@ss wörd\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    rig = make_rig(mqtt={"url": guarded.start().url}).shoot().deliver()
    assert is_sent(rig)
    assert broker_finding(rig).result == "ok"


def test_a_denied_topic_is_not_counted_as_sent_and_is_tried_again(make_rig, guarded, caplog):
    allowed = guarded.acl.read_text()
    guarded.acl.write_text(f"user cam-07\ntopic readwrite {TOPICS}/status\n")
    rig = make_rig(mqtt={"url": guarded.start().url, "password": "p@ss wörd"}).shoot().deliver()
    assert not is_sent(rig)
    assert f"refused readings on {TOPICS}/reading: Not authorized" in caplog.text
    assert broker_finding(rig)[1:] == (
        "failed",
        f"the broker refused {TOPICS}/reading: Not authorized",
    )

    guarded.acl.write_text(allowed)
    guarded._process.send_signal(signal.SIGHUP)

    rig.until(lambda: rig.clock.advance(RETRY_AFTER_REFUSAL_S / 50) or is_sent(rig))


@pytest.fixture
def tls(make_broker, tmp_path):
    """A broker that speaks only TLS, and demands a client certificate."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.crt")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.crt")
    for name, identity in (("broker", "127.0.0.1"), ("camera", "cam-07")):
        issued = authority.issue_cert(identity)
        issued.cert_chain_pems[0].write_to_path(tmp_path / f"{name}.crt")
        issued.private_key_pem.write_to_path(tmp_path / f"{name}.key")
    files = (
        f"cafile {tmp_path}/ca.crt\ncertfile {tmp_path}/broker.crt\nkeyfile {tmp_path}/broker.key"
    )
    broker = make_broker(f"{files}\nrequire_certificate true\nallow_anonymous true").start()
    client_files = {"ca_file": "ca.crt", "cert_file": "camera.crt", "key_file": "camera.key"}
    return {"url": f"mqtts://127.0.0.1:{broker.port}", **client_files}


def test_tls_with_a_client_certificate(make_rig, tls):
    assert is_sent(make_rig(mqtt=tls).shoot().deliver())


def test_a_broker_signed_by_a_stranger_is_not_trusted(make_rig, tls):
    finding = broker_finding(make_rig(mqtt=tls | {"ca_file": "other.crt"}))
    assert finding.result == "failed"
    assert "certificate verify failed" in finding.detail


def test_a_missing_client_certificate_fails_the_check(make_rig, tls):
    rig = make_rig(mqtt={"url": tls["url"], "ca_file": "ca.crt"})
    assert broker_finding(rig).result == "failed"


def test_mqtt_3_1_1(make_rig, broker):
    assert is_sent(make_rig(mqtt={"url": broker.url, "protocol": "3.1.1"}).shoot().deliver())


def test_a_handler_that_raises_and_junk_messages_leave_the_link_up(
    online, broker, connect, monkeypatch, caplog
):
    client = connect(broker.url, f"{TOPICS}/reading")
    monkeypatch.setattr("plotcam.camera.rollout.download.Downloader.on_message", lambda *_: 1 / 0)
    for kind, payload in (("deploy", b"x"), ("want", b"\xff{"), ("request", b"[" * 5000)):
        client.publish(f"{TOPICS}/{kind}", payload)
    online.until(lambda: "over the limit" in caplog.text)
    assert "ZeroDivisionError" in caplog.text

    online.shoot()

    online.until(lambda: readings_of(client) == online.rows)


def test_the_link_survives_a_callback_that_raises(broker):
    events = []
    link = Link(Broker(broker.url), "", lambda event: events.append(event) or 1 / 0)
    link.start()
    wait_until(lambda: events)
    mid = link.publish("any", b"")
    wait_until(lambda: events[1:])
    link.stop()
    assert events[1] == Acknowledged(mid, None)


def test_the_link_is_rebuilt_when_paho_itself_raises(broker, monkeypatch):
    events = []
    link = Link(Broker(broker.url), "", events.append)
    link.start()
    wait_until(lambda: events)
    faults = [ValueError("a malformed packet")]
    read = link._client.loop_read

    def read_badly():
        if faults:
            raise faults.pop()
        return read()

    monkeypatch.setattr(link._client, "loop_read", read_badly)
    link.publish("any", b"")
    wait_until(lambda: sum(isinstance(event, Connected) for event in events) == 2)
    mid = link.publish("any", b"")
    wait_until(lambda: Acknowledged(mid, None) in events)
    link.stop()
    assert not faults
    assert sum(isinstance(event, Connected) for event in events) == 2


def test_two_pis_from_one_card_neither_evict_nor_imitate_each_other(
    pi, make_rig, broker, connect, tmp_path
):
    client = connect(broker.url, f"{TOPICS}/reading")
    first = make_rig(tmp_path / "a", mqtt={"url": broker.url}).shoot().deliver()
    first.stop()
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    first.start().deliver()
    pi("sys/firmware/devicetree/base/serial-number", "10000000ffffffff\0")
    clone = make_rig(tmp_path / "b", mqtt={"url": broker.url}).deliver()

    for rig in (first, clone, first, clone):
        rig.shoot().deliver()

    wait_until(lambda: len(readings_of(client)) == 5)
    assert len({(row.stream, row.seq) for row in readings_of(client)}) == 5
    assert len({(row.stream, row.board) for row in readings_of(client)}) == 2
    assert "already connected" not in broker.log.read_text()


def test_a_renamed_camera_sends_what_was_unsent_under_its_new_name(
    online, make_rig, broker, connect
):
    online.shoot().deliver().stop()
    offline = make_rig(clock=online.clock).shoot()
    offline.stop()
    unsent = offline.rows[-1]
    client = connect(broker.url, "plotcam/sandhills/cam-08/#")

    rig = make_rig(clock=online.clock, station={"camera": "cam-08"}, mqtt={"url": broker.url})
    rig.deliver().restart().shoot().deliver()

    again, fresh = wait_until(lambda: len(readings_of(client)) == 2 and readings_of(client))
    assert (again.camera, again.seq, again.capture) == ("cam-08", 1, unsent.capture)
    assert rig.rows[2:] == [again, fresh]
    wait_until(lambda: last_status(client).streams == {fresh.stream: 2})
    assert [decode(payload, Reading) for payload in client.payloads("latest")] == [fresh]


def test_a_clone_with_a_name_of_its_own_claims_none_of_the_originals_rows(
    pi, make_rig, broker, connect
):
    original = make_rig().shoot(2)
    original.stop()
    pi("sys/firmware/devicetree/base/serial-number", "10000000ffffffff\0")
    client = connect(broker.url, "plotcam/#")

    clone = make_rig(clock=original.clock, station={"camera": "cam-08"}, mqtt={"url": broker.url})
    clone.shoot().deliver()

    (row,) = wait_until(lambda: readings_of(client))
    assert (row.camera, row.seq, len(clone.rows)) == ("cam-08", 1, 3)
    wait_until(lambda: last_status(client).streams == {row.stream: 1})
