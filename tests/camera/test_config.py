"""A wrong config gets one error that names the key and what it takes."""

import re
from pathlib import Path

import pytest

from plotcam.camera.config import TABLES, load_config
from plotcam.core.errors import PlotcamError

SAMPLE = """\
[station]
field = "sandhills"
camera = "cam-07"
plot = "11-46"
latitude = 35.18
longitude = -79.68
timezone = "America/New_York"
data_dir = "state"

[capture]
source = "picamera2"
interval_s = 900
daylight_only = true

[mqtt]
url = "mqtt://127.0.0.1:1883"
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "camera.toml").write_bytes(text.encode(encoding))
        config = load_config(tmp_path / "camera.toml")
        config.check_inputs()
        return config

    return load


def test_paths_are_relative_to_the_file(load, tmp_path):
    (tmp_path / "old frames").mkdir()
    config = load(SAMPLE.replace("picamera2", "replay:old frames"))
    assert config.station.data_dir == tmp_path / "state"
    assert config.capture.replay_folder == tmp_path / "old frames"


def test_a_file_from_windows_is_the_same_config(load):
    assert load(SAMPLE.replace("\n", "\r\n"), "utf-8-sig") == load(SAMPLE)
    with pytest.raises(PlotcamError, match="save it as UTF-8"):
        load(SAMPLE, "utf-16")


def test_only_the_place_is_required_and_cloned_cards_get_their_own_names(load, pi):
    least = re.sub(r"(camera|plot|data_dir) = .*\n|\[capture\][\s\S]*", "", SAMPLE)
    config = load(least)
    pi("sys/firmware/devicetree/base/serial-number", "another")

    assert (config.broker(), config.capture.interval_s, config.station.plot) == (None, 900, None)
    assert config.station.camera != load(least).station.camera


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("interval_s", "intervall_s", "unknown key capture.intervall_s: did you mean interval_s?"),
        ("latitude", "Latitude", "unknown key station.Latitude: did you mean latitude?"),
        ("[mqtt]", "[MQTT]", "unknown key MQTT: did you mean [mqtt]?"),
        ("[mqtt]", "", "unknown key capture.url: it belongs under [mqtt]"),
        ("[station]", "", "unknown key field: it belongs under [station]"),
        ("latitude = 35.18", "", "station.latitude is missing; it takes degrees from -90 to 90"),
        (
            "35.18",
            "135.18",
            "station.latitude takes degrees from -90 to 90, north positive, not 135",
        ),
        ("35.18", "nan", "station.latitude takes degrees"),
        (
            "35.18",
            "35,18",
            "is not valid TOML: Expected newline or end of document after a statement (at line 5",
        ),
        ("900", "0", "capture.interval_s takes whole seconds, from 1 to 86400, not 0"),
        ("900", "1.5", "capture.interval_s takes whole seconds"),
        ("true", '"sometimes"', "capture.daylight_only takes true or false, not 'sometimes'"),
        ('"11-46"', "7", 'station.plot takes a plot id in quotes, such as "11-46", not 7'),
        ("11-46", "é" * 33, "station.plot takes one line of 1 to 64 bytes"),
        ("cam-07", "cam/#", "station.camera takes 1 to 32 letters"),
        ("New_York", "Sandhills", "station.timezone: 'America/Sandhills' is not an IANA time zone"),
        ('"state"', "3", "station.data_dir takes a folder's path"),
        ('"state"', '"camera.toml"', "station.data_dir takes a folder, and"),
        ("picamera2", "webcam", 'capture.source takes "picamera2", "usb:0"'),
        ("picamera2", "replay:nowhere", "capture.source: there is no folder"),
        (
            "true",
            "true\nregion = [0.5, 0, 0.4, 1]",
            "at least 0.2 wide and high, not [0.5, 0, 0.4, 1]",
        ),
        ("true", "true\nregion = [0, 1]", "capture.region takes [left, top, right, bottom]"),
        ("mqtt://", "http://", "mqtt.url: a broker's URL looks like mqtt://host:1883"),
        ("127.0.0.1", "127.0..1", "mqtt.url: a broker's URL looks like"),
        ("mqtt://", "mqtt://cam:12/34@", "in a password, write / ? # as %2F"),
        ('1883"', '1883"\nca_file = "camera.toml"', "mqtt.url: certificates need an mqtts:// URL"),
        ('1883"', '1883"\npassword_file = "pw"', "mqtt.password_file: there is no file"),
        ('1883"', '1883"\nprotocol = 4', 'mqtt.protocol takes "5" or "3.1.1"'),
        ('1883"', '1883"\n[model]\npublic_key = "x"', "model.public_key takes the 44 characters"),
        ("[mqtt]", "#" * 70_000, "a config is at most 65,536 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_config(load, old, new, message):
    with pytest.raises(PlotcamError, match=re.escape(message)):
        load(SAMPLE.replace(old, new))


def test_a_password_is_never_shown(load):
    with pytest.raises(PlotcamError, match=r"mqtt\.password takes text in quotes$"):
        load(f"{SAMPLE}password = 123456")
    config = load(SAMPLE.replace("mqtt://", "mqtt://me:p%40ss@"))
    assert config.broker().login() == ("me", "p@ss")
    assert "p@ss" not in f"{config.broker()} {config.broker()!r}"


def test_every_key_is_in_the_template_and_the_manual():
    root = Path(__file__).parents[2]
    manual = (root / "docs/configuration.md").read_text()
    template = (root / "edge/plotcam/camera/template.py").read_text()
    keys = {key for table in TABLES.values() for key in table.__struct_fields__}
    assert {key for key in keys if f"`{key}`" not in manual} == set()
    assert {key for key in keys if not re.search(rf"\b{key} =", template)} == {"password"}
