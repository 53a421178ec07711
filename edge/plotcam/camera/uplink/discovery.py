"""Home Assistant discovery: one message that makes the camera a device with a few sensors."""

import hashlib
import json

import msgspec

from plotcam.camera.config import Config, Station
from plotcam.core.protocol.topics import Kind, Topic

_MEASURED = {"stat_cla": "measurement"}
_SENSORS = {
    "wilt": {"name": "Wilt", **_MEASURED},
    "cover_pct": {"name": "Canopy cover", "unit_of_meas": "%", **_MEASURED},
    "gcc": {"name": "Greenness", **_MEASURED},
    "quality": {"name": "Frame quality"},
}
_AVAILABILITY = "{{'offline' if value_json.state=='lost' else 'online'}}"
# A camera that dies in its sleep leaves no last will, so its values lapse too.
_LAPSE_SLOTS = 3
_LAPSE_GRACE_S = 300


def topic(station: Station) -> str:
    return f"homeassistant/device/{station.camera.replace('.', '_')}/config"


def message(config: Config) -> bytes:
    """Keys are Home Assistant's own abbreviations."""
    station, capture = config.station, config.capture
    latest = str(Topic(station.field, station.camera, Kind.LATEST))
    device = f"plotcam-{_digest(latest)}"
    sensors = _sensors_of_camera()
    if capture.views:
        sensors = {k: v for view in capture.views for k, v in _sensors_of_view(view.plot).items()}
    lapse_s = _LAPSE_SLOTS * capture.interval_s + _LAPSE_GRACE_S
    name = f"Plot {station.plot}" if station.plot and not capture.views else station.camera
    return msgspec.json.encode(
        {
            "dev": {"ids": device, "name": name},
            "o": {"name": "plotcam"},
            "state_topic": latest,
            "avty_t": str(Topic(station.field, station.camera, Kind.STATUS)),
            "avty_tpl": _AVAILABILITY,
            "cmps": {
                key: {"p": "sensor", "uniq_id": f"{device}-{key}", "exp_aft": lapse_s} | settings
                for key, settings in sensors.items()
            },
        }
    )


def _sensors_of_camera() -> dict[str, dict[str, str]]:
    return {
        key: settings | {"val_tpl": f"{{{{value_json.{key}}}}}"}
        for key, settings in _SENSORS.items()
    }


def _sensors_of_view(plot: str) -> dict[str, dict[str, str]]:
    """All views share `latest`, so each sensor stays as it is when another plot's reading comes."""
    is_ours = f"value_json.plot=={json.dumps(plot, ensure_ascii=False)}"
    sensors = {}
    for key, settings in _SENSORS.items():
        unchanged = "''" if "stat_cla" in settings else "this.state"  # numbers skip an empty value
        sensors[f"{_digest(plot)}-{key}"] = settings | {
            "name": f"Plot {plot} {settings['name'].lower()}",
            "val_tpl": f"{{{{value_json.{key} if {is_ours} else {unchanged}}}}}",
        }
    return sensors


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
