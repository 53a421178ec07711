"""deploy/broker.sh, against real Mosquittos on loopback."""

import getpass
import os
import queue
import re
import signal
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography import x509
from PIL import Image

from plotcam.core.protocol.link import Broker, Connected, Link
from plotcam.core.protocol.messages import MAX_FRAME_BYTES
from plotcam.core.protocol.topics import FROM_CAMERA, TO_CAMERA, TO_HUB, Kind, Topic
from plotcam.hub.db.cameras import statuses
from plotcam.hub.db.store import Store
from plotcam.hub.rollout import Deployments
from plotcam.hub.views import overview
from tests.support.model_variants import renamed
from tests.support.mosquitto import MOSQUITTO, free_port, is_listening, wait_until

PROJECT = Path(__file__).parents[2]
SCRIPT = PROJECT / "deploy/broker.sh"
DENIED = "Not authorized"


class Machine:
    """A scratch root, and a broker that reads it as Debian's does."""

    def __init__(self, root):
        self.root, self.port, self.process = root, free_port(), None
        root.mkdir()
        self.set_up("127.0.0.1")
        (root / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\ninclude_dir {root}/etc/mosquitto/conf.d\n"
        )

    def run(self, *arguments, status=0):
        command = [SCRIPT, "--root", self.root, *map(str, arguments)]
        result = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    def set_up(self, *hosts):
        self.run("setup", "--listen", "127.0.0.1", "--port", self.port, *hosts)

    def login(self, name, password=None):
        folder = self.root / name
        password = password or (folder / "mqtt-password").read_text()
        return Broker(f"mqtts://127.0.0.1:{self.port}", name, password, folder / "ca.crt")

    def start(self):
        self.process = subprocess.Popen([MOSQUITTO, "-c", self.root / "mosquitto.conf"])
        wait_until(lambda: self.process.poll() is not None or is_listening(self.port))
        assert self.process.poll() is None

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()


@pytest.fixture
def make_machine(tmp_path):
    if not MOSQUITTO:
        pytest.skip("mosquitto is not installed")
    machines = []

    def make(name, *commands):
        machines.append(Machine(tmp_path / name))
        for command in commands:
            machines[-1].run(*command.split())
        return machines[-1]

    yield make
    for machine in machines:
        machine.stop()


@pytest.fixture
def field(make_machine):
    logins = "enrol north cam.1", "enrol north cam-2", "enrol-hub hub", "enrol-viewer home"
    return make_machine("field", *logins)


def is_let_in(broker):
    events = queue.SimpleQueue()
    link = Link(broker, "", events.put)
    link.start()
    try:
        return isinstance(events.get(timeout=60), Connected)
    finally:
        link.stop()


def heard_before(last_topic, client):
    wait_until(lambda: any(message.topic == str(last_topic) for message in client.received))
    return {message.topic for message in client.received}


def test_each_login_writes_only_its_own_topics(field, connect):
    field.run("enrol-station", "north", "mast")
    field.start()
    topics = {
        Topic(name, camera, kind)
        for name in ("north", "south")
        for camera in ("cam.1", "cam-2", "mast")
        for kind in Kind
    }
    allowed = {
        "cam.1": {Topic("north", "cam.1", kind) for kind in FROM_CAMERA},
        "hub": {topic for topic in topics if topic.kind not in TO_HUB},
        "mast": {Topic("north", "mast", Kind.WEATHER)},
        "home": set(),
    }
    for login, expected in allowed.items():
        client = connect(field.login(login))
        assert {topic for topic in topics if client.publish(topic, b"x") != DENIED} == expected


def test_a_camera_hears_only_what_is_meant_for_it(field, connect):
    field.start()
    camera = connect(field.login("cam.1"), "#")
    connect(field.login("cam-2")).publish(Topic("north", "cam-2", Kind.READING), b"x")
    hub = connect(field.login("hub"))
    for name, camera_name in [("south", "cam.1"), ("north", "cam-2"), ("north", "cam.1")]:
        for kind in TO_CAMERA:
            hub.publish(Topic(name, camera_name, kind), b"x")
    own = [Topic("north", "cam.1", kind) for kind in TO_CAMERA]
    any_part = Topic("north", "cam-2", Kind.MODEL)
    assert heard_before(own[-1], camera) == set(map(str, [*own, any_part]))


def test_the_largest_frame_gets_through(field, connect):
    field.start()
    topic, frame = Topic("north", "cam.1", Kind.FRAME), bytes(MAX_FRAME_BYTES)
    hub = connect(field.login("hub"), topic)
    connect(field.login("cam.1")).publish(topic, frame)
    assert wait_until(lambda: hub.payloads("frame")) == [frame]


def test_nobody_gets_in_without_tls_and_the_right_password(field):
    field.start()
    good = field.login("cam.1")
    for broker in (
        field.login("cam.1", password="wrong"),
        Broker(good.url, ca_file=good.ca_file),
        Broker(good.url.replace("mqtts", "mqtt"), good.username, good.password),
    ):
        assert not is_let_in(broker)
    assert is_let_in(good)


def test_a_revoked_login_is_shut_out_and_the_rest_stay(field):
    field.start()
    field.run("revoke", "cam.1")
    field.process.send_signal(signal.SIGHUP)
    wait_until(lambda: not is_let_in(field.login("cam.1")))
    assert is_let_in(field.login("cam-2"))
    assert field.run("list").split() == ["cam-2", "home", "hub"]


def test_setting_up_again_adds_a_name_and_keeps_every_login(field):
    field.set_up("127.0.0.1", "hub.example")
    field.start()
    login = field.login("cam.1")
    assert is_let_in(login)
    context = login.tls_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT  # as Python 3.13 does
    with socket.create_connection(login.address()) as plain:
        context.wrap_socket(plain, server_hostname="hub.example").close()


def test_certificates_hold_for_a_pi_that_boots_in_1970(field):
    for name in ("ca.crt", "server.crt"):
        pem = (field.root / "etc/mosquitto/plotcam" / name).read_bytes()
        assert x509.load_pem_x509_certificate(pem).not_valid_before_utc.timestamp() == 0


def test_other_users_can_read_no_secret(field):
    password = field.login("hub").password
    for path in field.root.glob("*/**/*"):
        if path.is_file():
            assert path.stat().st_mode & 0o007 == 0, path
            assert path.name == "mqtt-password" or password not in path.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["enrol", "north", "#"], "not a name"),
        (["enrol", "+", "cam-3"], "not a name"),
        (["enrol", "north", "a\ntopic b"], "not a name"),
        (["enrol", "south", "hub"], "exists"),
        (["revoke", "nobody"], "no login"),
        (["setup"], "name or address"),
        (["bridge", "north", "localhost", "hub"], "needs a port"),
    ],
)
def test_bad_arguments_are_named(make_machine, arguments, message):
    machine = make_machine("field", "enrol-hub hub")
    assert message in machine.run(*arguments, status=1)
    assert machine.run("list").split() == ["hub"]


def test_a_bridge_carries_one_field_both_ways_and_outlasts_an_outage(make_machine, connect):
    centre = make_machine("centre", "enrol-site north", "enrol-hub hub")
    site = make_machine("site", "enrol north cam-1", "enrol south cam-2")
    site.run("bridge", "north", f"127.0.0.1:{centre.port}", centre.root / "north")
    up = [Topic("north", "cam-1", kind) for kind in FROM_CAMERA]
    down = [Topic("north", "cam-1", kind) for kind in TO_CAMERA]

    site.start()
    camera = connect(site.login("cam-1"), "#")
    connect(site.login("cam-2")).publish(Topic("south", "cam-2", Kind.STATUS), b"x", retain=True)
    for topic in up:
        camera.publish(topic, b"while the centre was down", retain=True)
    centre.start()
    hub = connect(centre.login("hub"), "#")
    wait_until(lambda: {message.topic for message in hub.received} == set(map(str, up)))

    for topic in down:
        hub.publish(topic, b"x", retain=True)
    wait_until(lambda: {message.topic for message in camera.received} == set(map(str, down)))

    centre.stop()
    readings = [b"%d" % number for number in range(50)]
    for reading in readings:
        camera.publish(up[0], reading)
    site.process.send_signal(signal.SIGSTOP)  # or its queue could beat our subscription
    centre.start()
    hub = connect(centre.login("hub"), up[0])
    site.process.send_signal(signal.SIGCONT)
    wait_until(lambda: set(hub.payloads("reading")) >= set(readings))

    assert connect(centre.login("north")).publish("plotcam/south/cam-2/reading", b"x") == DENIED


def test_a_real_camera_and_hub_can_do_all_their_work(field, plotcam, connect, tmp_path):
    """The hub with its unit's settings, and both with their passwords as systemd passes them."""
    field.start()
    viewer = connect(field.login("home"), "homeassistant/#")
    deployments = Deployments(tmp_path / "hub")
    (tmp_path / "frames").mkdir()
    Image.new("RGB", (640, 480)).save(tmp_path / "frames/night.jpg")
    (tmp_path / "camera.toml").write_text(f"""
        station = {{field="north", camera="cam.1", latitude=0, longitude=0, timezone="UTC"}}
        capture = {{source="replay:frames"}}
        model = {{public_key="{deployments.public_key()}"}}
        [mqtt]
        url = "mqtts://127.0.0.1:{field.port}"
        ca_file = "{field.root}/cam.1/ca.crt"
        home_assistant = true
    """)
    (tmp_path / "new.onnx").write_bytes(renamed("new"))
    model = deployments.deploy(tmp_path / "new.onnx")

    settings = (PROJECT / "systemd/hub.env").read_text()
    for installed, here in {
        "/etc/plotcam-hub": field.root / "hub",
        "localhost:8883": f"127.0.0.1:{field.port}",
        "8080": 0,
    }.items():
        settings = re.sub(rf"{installed}\b", str(here), settings)
    hub_environment = dict(re.findall(r"^(\w+)=(.*)", settings, re.M))
    hub_environment["CREDENTIALS_DIRECTORY"] = str(field.root / "hub")
    camera_environment = os.environ | {"CREDENTIALS_DIRECTORY": str(field.root / "cam.1")}
    offers = connect(field.login("hub"), Topic("north", "cam.1", Kind.DEPLOY))
    with (
        subprocess.Popen(
            [sys.executable, "-m", "plotcam.cli", "hub", "run", "--data-dir", tmp_path / "hub"],
            env=os.environ | hub_environment,
        ) as hub,
        Store(tmp_path / "hub") as store,
    ):
        try:
            for is_done in (lambda: offers.received, lambda: statuses(store)[0].model == model.id):
                assert "refused" not in plotcam("once", cwd=tmp_path, env=camera_environment).stderr
                wait_until(is_done)
            wait_until(lambda: overview(store).readings >= 2)
        finally:
            hub.terminate()
    assert viewer.payloads("config")
