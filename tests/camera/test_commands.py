"""The commands, as real processes on the real clock."""

import csv
import json
import os
import signal
import socket
import subprocess
import sys
from datetime import datetime

import psutil
import pytest
from click.testing import CliRunner

from plotcam.camera.config import Capture, load_config
from plotcam.camera.daemon import HEARTBEAT_S
from plotcam.cli.main import plotcam as plotcam_group
from plotcam.core.camera_folder import LOG_NAME, read_log
from plotcam.core.errors import PlotcamError
from plotcam.core.plot_views import View
from plotcam.core.protocol.messages import Status, StreamWant, Want, decode, encode
from plotcam.core.protocol.reading import Reading
from plotcam.wilt.region import Region
from tests.support.mosquitto import free_port, wait_until
from tests.support.rig import TOPICS, assert_unbroken, readings_of, write_config


def invoke(name, *arguments):
    words = [name, *map(str, arguments)]
    return CliRunner().invoke(plotcam_group, words, catch_exceptions=False).stdout


@pytest.fixture
def run():
    processes = []

    def run(config, **environment):
        command = [sys.executable, "-m", "plotcam.cli", "run", "--config", config]
        options = {"env": os.environ | environment, "stderr": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen(command, **options))
        return processes[-1]

    yield run
    for process in processes:
        process.kill()
        process.wait()
        process.stderr.close()


def state(client):
    payloads = client.payloads("status")
    return decode(payloads[-1], Status).state if payloads else None


def test_run_accounts_for_every_slot_through_a_kill_and_an_outage(
    run, plotcam, tmp_path, broker, connect
):
    config = write_config(tmp_path, mqtt={"url": broker.url}, capture={"region": [0, 0, 0.9, 1]})
    client = connect(broker.url, f"{TOPICS}/#")
    daemon = run(config)
    wait_until(lambda: len(readings_of(client)) >= 2)
    assert (
        f"in use by plotcam process {daemon.pid}"
        in plotcam("once", "--config", config, status=1).stderr
    )
    libraries = " ".join(region.path for region in psutil.Process(daemon.pid).memory_maps())
    assert [name for name in ("cv2", "onnxruntime") if name in libraries] == []

    daemon.kill()
    daemon.communicate()  # its child holds the pipe open until it has gone too
    wait_until(lambda: state(client) == "lost")
    broker.kill()
    client.link.stop()

    def rows():
        return list(read_log(tmp_path / "state" / LOG_NAME))

    before = rows()
    daemon = run(config)
    wait_until(lambda: len(rows()) >= len(before) + 2)
    daemon.send_signal(signal.SIGSTOP)  # so that our subscriber is there before it
    later = connect(broker.start().url, f"{TOPICS}/#")
    daemon.send_signal(signal.SIGCONT)
    wait_until(lambda: readings_of(later))
    daemon.terminate()

    assert "Traceback" not in daemon.communicate()[1]
    assert daemon.returncode == 0
    wait_until(lambda: state(later) == "asleep")
    assert {row.seq for row in readings_of(client) + readings_of(later)} == {
        row.seq for row in rows()
    }
    assert rows()[: len(before)] == before
    assert_unbroken(rows(), load_config(config).schedule)


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_hears_ready_then_a_ping_for_each_turn_of_the_loop(run, tmp_path_factory, abstract):
    folder = tmp_path_factory.mktemp("s")  # a socket's path must be short
    name = f"{folder}/notify"
    config = write_config(folder, mqtt={"url": f"mqtt://127.0.0.1:{free_port()}"})
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" * abstract + name)
        systemd.settimeout(60)
        daemon = run(config, NOTIFY_SOCKET="@" * abstract + name)

        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        daemon.send_signal(signal.SIGINT)
        assert set(iter(lambda: systemd.recv(99), b"STOPPING=1")) <= {b"WATCHDOG=1"}
    assert daemon.wait() == 0


def test_a_short_watchdog_is_fed_between_slots(run, tmp_path):
    config = write_config(tmp_path, capture={"interval_s": 86_400})
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{tmp_path}")
        systemd.settimeout(HEARTBEAT_S - 5)
        run(config, NOTIFY_SOCKET=f"@{tmp_path}", WATCHDOG_USEC="200000")

        assert [systemd.recv(99) for _ in range(6)] == [b"READY=1", *[b"WATCHDOG=1"] * 5]


def test_the_loop_turns_through_the_night_too(rig):
    rig.clock.advance(15 * 3600)
    rig.settle()
    assert 0 < rig.daemon.idle_s() <= 30


def test_once_advances_a_replay_delivers_its_backlog_and_serves_want(
    plotcam, tmp_path, make_broker, connect
):
    broker = make_broker()
    config = write_config(tmp_path, mqtt={"url": broker.url})
    assert "gave up on the broker" in plotcam("once", "--config", config).stderr
    client = connect(broker.start().url, f"{TOPICS}/#")

    (shown,) = json.loads(plotcam("once", "--config", config, "--format", "json").stdout)

    wait_until(lambda: state(client) == "asleep")
    assert [row.seq for row in readings_of(client)] == list(range(1, shown["seq"] + 1))
    want = Want(id="w", streams={shown["stream"]: StreamWant(have=0, missing=[(1, 1)])})
    client.publish(f"{TOPICS}/want", encode(want), retain=True)
    plotcam("once", "--config", config)
    wait_until(lambda: [row.seq for row in readings_of(client)].count(1) == 2)

    stored = list(
        csv.DictReader(invoke("readings", "--config", config, "--format", "csv").splitlines())
    )
    scored = csv.DictReader(
        plotcam("score", tmp_path / "frames", "--format", "csv").stdout.splitlines()
    )
    assert tuple(stored[0]) == Reading.__struct_fields__
    assert [row["wilt"] for row in stored if row["wilt"]] == [row["wilt"] for row in scored]
    assert {row["simulated"] for row in stored} == {"true"}


def test_init_takes_every_setting(tmp_path):
    path, key = tmp_path / "camera.toml", "A" * 43 + "="
    options = f"""--mqtt mqtts://hub --ca-file ca.crt --public-key {key} --protocol 3.1.1
        --interval-s 600 --no-daylight-only --rotate-deg 180 --focus-m 2.5 --region 0,0,0.5,1
        --view 007=0,0,0.5,1 --view a=b=0.5,0,1,1 --wake-alarm --keep-free-mb 50
        --clock rtc --model m.onnx"""

    invoke("init", "--config", path, *options.split())

    config = load_config(path)
    assert config.capture == Capture(
        interval_s=600,
        daylight_only=False,
        rotate_deg=180,
        focus_m=2.5,
        region=Region(0, 0, 0.5, 1),
        views=(View("007", (0, 0, 0.5, 1)), View("a=b", (0.5, 0, 1, 1))),
    )
    assert (config.mqtt.ca_file, config.mqtt.protocol) == (tmp_path / "ca.crt", "3.1.1")
    assert (config.model.public_key, config.model.file) == (key, tmp_path / "m.onnx")
    assert (config.power.wake_alarm, config.storage.keep_free_mb) == (True, 50)
    assert config.station.clock == "rtc"


def test_init_writes_a_config_that_loads_and_never_replaces_one(tmp_path):
    path = tmp_path / "etc/camera.toml"
    invoke(
        "init", "--config", path, "--plot", 'é "007"', "--latitude", 0, "--mqtt", "mqtt://a:b@hub"
    )

    config = load_config(path)
    assert (config.station.plot, config.station.latitude) == ('é "007"', 0)
    assert config.broker().login() == ("a", "b")
    assert path.stat().st_mode & 0o077 == 0
    with pytest.raises(PlotcamError, match="exists already"):
        invoke("init", "--config", path)
    with pytest.raises(PlotcamError, match=r"station\.timezone"):
        invoke("init", "--config", tmp_path / "other.toml", "--timezone", "Mars")
    assert not (tmp_path / "other.toml").exists()


def test_check_passes_then_names_what_fails_and_stores_nothing(plotcam, tmp_path, broker):
    config = write_config(tmp_path, mqtt={"url": broker.url})
    findings = json.loads(invoke("check", "--config", config, "--format", "json"))
    assert "failed" not in {finding["result"] for finding in findings}
    assert findings[2]["detail"].startswith("wilt ")

    broker.kill()
    for frame in (tmp_path / "frames").iterdir():
        frame.write_bytes(b"")
    result = plotcam("check", "--config", config, status=1)

    assert result.stderr == "plotcam: failed: camera, broker\n"
    assert "the file is empty" in result.stdout
    assert "Connection refused" in result.stdout
    assert not (tmp_path / "state").exists()


def test_schedule_lists_local_times_with_their_offsets(tmp_path):
    config = write_config(tmp_path, capture={"interval_s": 900, "daylight_only": True})

    lines = invoke("schedule", "--config", config, "--date", "2026-10-31", "--days", 2).splitlines()

    assert (lines[0], lines[-1]) == ("2026-10-31T07:45:00-04:00", "2026-11-01T17:15:00-05:00")
    assert len(set(map(datetime.fromisoformat, lines))) == len(lines) == 86
    with pytest.raises(PlotcamError, match="--date takes a day such as"):
        invoke("schedule", "--config", config, "--date", "31/10/2026")
