"""Home Assistant discovery: one message that makes the camera a device with a few sensors."""

import hashlib

import msgspec

from plotcam.camera.config import Station
from plotcam.core.protocol.topics import Kind, Topic

_MEASURED = {"stat_cla": "measurement"}
_SENSORS = {
    "wilt": {"name": "Wilt", **_MEASURED},
    "cover_pct": {"name": "Canopy cover", "unit_of_meas": "%", **_MEASURED},
    "gcc": {"name": "Greenness", **_MEASURED},
    "quality": {"name": "Frame quality"},
}


def topic(station: Station) -> str:
    return f"homeassistant/device/{station.camera.replace('.', '_')}/config"


def message(station: Station) -> bytes:
    """Keys are Home Assistant's own abbreviations."""
    latest = str(Topic(station.field, station.camera, Kind.LATEST))
    device = f"plotcam-{hashlib.sha256(latest.encode()).hexdigest()[:8]}"
    sensors = {
        key: {"p": "sensor", "uniq_id": f"{device}-{key}", "val_tpl": f"{{{{value_json.{key}}}}}"}
        | settings
        for key, settings in _SENSORS.items()
    }
    name = f"Plot {station.plot}" if station.plot else station.camera
    return msgspec.json.encode(
        {
            "dev": {"ids": device, "name": name},
            "o": {"name": "plotcam"},
            "state_topic": latest,
            "cmps": sensors,
        }
    )
