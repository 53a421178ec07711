"""A camera's config file. Every key is checked before anything starts, and says what it takes."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import fields, replace

from plotcam.camera.host import board
from plotcam.camera.worker.jobs import Cut, Shoot
from plotcam.core.credentials import MQTT_PASSWORD, read_password
from plotcam.core.errors import PlotcamError
from plotcam.core.plot_views import PLOT_RULE, View, check_views, is_plot_id
from plotcam.core.protocol.link import Broker
from plotcam.core.protocol.reading import Interval
from plotcam.core.protocol.rollout import PublicKey
from plotcam.core.protocol.slots import Latitude, Longitude, Schedule, time_zone
from plotcam.core.protocol.topics import Name
from plotcam.wilt import bundled
from plotcam.wilt.region import Region

DEFAULT_PATHS = (Path("camera.toml"), Path("/etc/plotcam/camera.toml"))
MAX_CONFIG_CHARS = 65_536

_SOURCE_RULE = '"picamera2", "usb:0", "usb:/dev/video0", an rtsp:// URL or "replay:FOLDER"'
_SOURCE = re.compile(r"picamera2(:\d)?|usb:(\d{1,3}|/.+)|rtsps?://.+|replay:.+")
_SECRET_KEYS = ("password", "url", "source")

Table = TypeVar("Table", bound=Struct)


def _takes(description: str, **limits: Any) -> Meta:
    return Meta(description=description, **limits)


Switch = Annotated[bool, _takes("true or false")]
Text = Annotated[str, _takes("text in quotes")]
File = Annotated[Path, _takes("a file's path in quotes")]
Seconds = Annotated[int, _takes("whole seconds, from 1 to 3600", ge=1, le=3600)]
Edges = Annotated[
    Region,
    _takes("[left, top, right, bottom] as fractions of the frame, at least 0.2 wide and high"),
]
Views = Annotated[
    tuple[View, ...],
    _takes('a table for each plot, such as {plot = "101", region = [0, 0, 0.5, 0.5]}'),
]


class Station(Struct, frozen=True, kw_only=True):
    field: Name
    camera: Name = msgspec.field(default_factory=board.default_camera_name)
    plot: Annotated[str, _takes('a plot id in quotes, such as "11-46"')] | None = None
    latitude: Annotated[Latitude, _takes("degrees from -90 to 90, north positive")]
    longitude: Annotated[Longitude, _takes("degrees from -180 to 180, east positive")]
    timezone: Annotated[str, _takes('an IANA time zone, such as "America/New_York"')]
    data_dir: Annotated[Path, _takes("a folder's path in quotes")]
    clock: Annotated[Literal["auto", "rtc"], _takes('"auto" or "rtc"')] = "auto"

    def __post_init__(self) -> None:
        try:
            time_zone(self.timezone)
        except ValueError as error:
            raise PlotcamError(f"station.timezone: {error}") from error
        if self.plot is not None and not is_plot_id(self.plot):
            raise PlotcamError(f"station.plot takes {PLOT_RULE}")
        if self.data_dir.exists() and not self.data_dir.is_dir():
            raise PlotcamError(f"station.data_dir takes a folder, and {self.data_dir} is a file")


class Capture(Struct, frozen=True, kw_only=True):
    source: Annotated[str, _takes(_SOURCE_RULE)] = "picamera2"
    interval_s: Annotated[Interval, _takes("whole seconds, from 1 to 86400")] = 900
    daylight_only: Switch = True
    timeout_s: Annotated[int, _takes("whole seconds, from 1 to 120", ge=1, le=120)] = 60
    rotate_deg: Annotated[Literal[0, 90, 180, 270], _takes("0, 90, 180 or 270")] = 0
    focus_m: Annotated[float, _takes("metres, from 0.1 to 100", ge=0.1, le=100)] | None = None
    region: Edges | None = None
    colour_shares: Switch = False
    views: Views = ()

    def __post_init__(self) -> None:
        if not _SOURCE.fullmatch(self.source):
            raise PlotcamError(f"capture.source takes {_SOURCE_RULE}")
        try:
            check_views(self.views)
        except ValueError as error:
            raise PlotcamError(f"capture.views: {error}") from error

    def shot(self, paths: Sequence[Path], taken_at: datetime, number: int) -> Shoot:
        """The job that saves a frame for each view, or the one frame of a camera with none."""
        views: Sequence[View | None] = self.views or [None]
        return Shoot(
            source=self.source,
            number=number,
            taken_at=taken_at,
            cuts=[Cut(str(path), view) for path, view in zip(paths, views, strict=True)],
            timeout_s=self.timeout_s,
            rotate_deg=self.rotate_deg,
            focus_m=self.focus_m,
        )

    def preview(self, path: Path, taken_at: datetime, number: int) -> Shoot:
        """The job that saves a picture to aim by: with views, all that the camera sees."""
        if not self.views:
            return self.shot([path], taken_at, number)
        shot = self.shot([path] * len(self.views), taken_at, number)
        return replace(shot, cuts=[], overview_path=str(path))

    @property
    def replay_folder(self) -> Path | None:
        kind, _, folder = self.source.partition(":")
        return Path(folder) if kind == "replay" else None


class Model(Struct, frozen=True, kw_only=True):
    file: Annotated[Path, _takes('"bundled", or a file\'s path in quotes')] | None = None
    public_key: PublicKey | None = None


class Storage(Struct, frozen=True, kw_only=True):
    keep_free_mb: Annotated[int, _takes("whole megabytes, from 10", ge=10)] | None = None


class Mqtt(Struct, frozen=True, kw_only=True):
    url: Annotated[str, _takes('a URL such as "mqtt://host:1883" or "mqtts://host:8883"')]
    username: Text | None = None
    password: Text | None = None
    password_file: File | None = None
    ca_file: File | None = None
    cert_file: File | None = None
    key_file: File | None = None
    protocol: Annotated[Literal["5", "3.1.1"], _takes('"5" or "3.1.1", in quotes')] = "5"
    home_assistant: Switch = False

    def __post_init__(self) -> None:
        if self.key_file and not self.cert_file:
            raise PlotcamError("mqtt.key_file needs mqtt.cert_file beside it")
        if self.password and self.password_file:
            raise PlotcamError("give mqtt.password or mqtt.password_file, not both")
        try:
            Broker(self.url, ca_file=self.ca_file, cert_file=self.cert_file)
        except PlotcamError as error:
            raise PlotcamError(f"mqtt.url: {error}") from error


class Power(Struct, frozen=True, kw_only=True):
    wake_alarm: Switch = False
    boot_s: Seconds = 30
    network_wait_s: Seconds = 20
    max_awake_s: Seconds = 120


class Config(Struct, frozen=True, kw_only=True):
    station: Station
    capture: Capture
    model: Model
    storage: Storage
    power: Power
    mqtt: Mqtt | None = None

    @property
    def schedule(self) -> Schedule:
        return Schedule(
            latitude=self.station.latitude,
            longitude=self.station.longitude,
            timezone=self.station.timezone,
            interval_s=self.capture.interval_s,
            daylight_only=self.capture.daylight_only,
        )

    def check_inputs(self) -> None:
        """Refuse files that are named but absent. Commands that read none of them skip this."""
        if (folder := self.capture.replay_folder) and not folder.is_dir():
            raise PlotcamError(f"capture.source: there is no folder {folder} to replay")
        for name, table in (("model", self.model), ("mqtt", self.mqtt)):
            for key, value in msgspec.structs.asdict(table).items() if table else ():
                if isinstance(value, Path) and not value.is_file():
                    raise PlotcamError(f"{name}.{key}: there is no file {value}")

    def broker(self) -> Broker | None:
        if not (mqtt := self.mqtt):
            return None
        username, password = Broker(mqtt.url, mqtt.username, mqtt.password).login()
        password = password or read_password(mqtt.password_file, MQTT_PASSWORD)
        username = username or (self.station.camera if password else None)
        files = mqtt.ca_file, mqtt.cert_file, mqtt.key_file
        return Broker(mqtt.url, username, password, *files, protocol=mqtt.protocol)


TABLES: dict[str, type[Struct]] = {
    "station": Station,
    "capture": Capture,
    "model": Model,
    "storage": Storage,
    "mqtt": Mqtt,
    "power": Power,
}


def load_config(path: Path | None = None) -> Config:
    path = path or next(filter(Path.exists, DEFAULT_PATHS), DEFAULT_PATHS[0])
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CONFIG_CHARS + 1)
        if len(text) > MAX_CONFIG_CHARS:
            raise PlotcamError(f"a config is at most {MAX_CONFIG_CHARS:,} characters")
        return parse_config(tomllib.loads(text), path.absolute().parent)
    except FileNotFoundError as error:
        raise PlotcamError(f"there is no config {path}: write one with 'plotcam init'") from error
    except UnicodeDecodeError as error:
        raise PlotcamError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise PlotcamError(f"{path} is not valid TOML: {error}") from error
    except PlotcamError as error:
        raise PlotcamError(f"{path}: {error}") from error


def parse_config(document: Mapping[str, Any], folder: Path) -> Config:
    """Check parsed TOML. Relative paths are taken from `folder`."""
    for name, table in document.items():
        if name not in TABLES or not isinstance(table, dict):
            raise _unknown(name, "", [f"[{name}]" for name in TABLES])
    given = {"capture": {}, "model": {}, "storage": {}, "power": {}, **document}
    given["station"] = {"data_dir": "state", **given.get("station", {})}
    if (choice := given["model"].get("file")) in bundled.NAMES:
        given["model"] = {**given["model"], "file": str(bundled.model_path(choice))}
    tables: dict[str, Any] = {
        name: _parse_table(name, TABLES[name], table, folder) for name, table in given.items()
    }
    if replayed := tables["capture"].replay_folder:
        source = f"replay:{_resolve(replayed, folder)}"
        tables["capture"] = replace(tables["capture"], source=source)
    return Config(**tables)


def _parse_table(name: str, kind: type[Table], table: Mapping[str, Any], folder: Path) -> Table:
    keys = {key.name: key for key in fields(kind)}
    if stranger := next((key for key in table if key not in keys), None):
        raise _unknown(stranger, f"{name}.", keys)

    def to_path(_kind: type, value: Any) -> Path:
        return _resolve(Path(value), folder)

    values = {}
    for key, spec in keys.items():
        if key in table:
            try:
                values[key] = msgspec.convert(table[key], spec.type, strict=False, dec_hook=to_path)
            except msgspec.ValidationError as error:
                found = "" if key in _SECRET_KEYS else f", not {table[key]!r:.80}"
                if key == "views":  # too long to show, and the error says which is wrong
                    found = f". {str(error).replace('$', key)}"
                raise PlotcamError(f"{name}.{key} takes {rule_of(spec.type)}{found}") from error
        elif spec.required:
            raise PlotcamError(f"{name}.{key} is missing; it takes {rule_of(spec.type)}")
    return kind(**values)


def rule_of(kind: object) -> str:
    """The description in a key's annotation."""
    if isinstance(kind, Meta):
        return kind.description or ""
    return next(filter(None, map(rule_of, reversed(get_args(kind)))), "")


def _unknown(key: str, prefix: str, known: Collection[str]) -> PlotcamError:
    homes = [name for name, kind in TABLES.items() if key in kind.__struct_fields__]
    if homes:
        advice = f"it belongs under [{homes[0]}]"
    elif close := get_close_matches(key.lower(), known, n=1):
        advice = f"did you mean {close[0]}?"
    else:
        advice = f"choose from {', '.join(known)}"
    return PlotcamError(f"unknown key {prefix}{key:.80}: {advice}")


def _resolve(path: Path, folder: Path) -> Path:
    return folder / os.path.expanduser(path)  # noqa: PTH111 (Path's raises on an unknown user)
