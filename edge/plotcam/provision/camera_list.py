"""The cameras to provision: a row for each plot, and a column for any key of the config."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from plotcam.camera.template import KEYS
from plotcam.core.errors import PlotcamError
from plotcam.core.plot_views import View
from plotcam.core.protocol.topics import checked_name
from plotcam.core.tables.headers import CAMERA_COLUMNS, header_key
from plotcam.core.tables.read import Record, TableFile, read_table

MAX_CAMERAS = 2000

# The installed camera has these in fixed places, or they name files that no card would carry.
_NOT_SETTABLE = {
    "camera", "plot", "views", "data_dir", "public_key", "username", "password_file", "ca_file",
    "cert_file", "key_file",
}  # fmt: skip
SETTABLE = ("role", *(key for key in KEYS if key not in _NOT_SETTABLE))


@dataclass(frozen=True)
class ListedCamera:
    name: str
    plot: str | None  # unless it has views
    views: list[View]
    settings: dict[str, object]  # by key, as typed
    first_row: Record

    @property
    def plots(self) -> list[str]:
        return [self.plot] if self.plot else [view.plot for view in self.views]

    @property
    def hostname(self) -> str:
        return re.sub(r"[_.]", "-", self.name).lower().rstrip("-")


def read_cameras(file: TableFile, note: Callable[[str], object]) -> list[ListedCamera]:
    table = read_table(file, {**dict.fromkeys(SETTABLE, ()), **CAMERA_COLUMNS}, ["camera"])
    for position, header in enumerate(table.header):
        if header and position not in table.positions.values():
            _pass_over(header, table.source, note)
    rows: dict[str, list[Record]] = defaultdict(list)
    for record in table:
        try:
            rows[checked_name(record["camera"], "camera")].append(record)
        except PlotcamError as error:
            raise record.error(str(error)) from error
    if not 0 < len(rows) <= MAX_CAMERAS:
        raise PlotcamError(f"{file} lists {len(rows):,} cameras: give 1 to {MAX_CAMERAS:,}")
    cameras = [_camera(name, records) for name, records in rows.items()]
    _refuse_repeats(cameras, "the host name", lambda camera: [camera.hostname])
    _refuse_repeats(cameras, "plot", lambda camera: camera.plots)
    return cameras


def check_settable(settings: Mapping[str, str]) -> None:
    if unknown := settings.keys() - set(SETTABLE):
        raise PlotcamError(f"--set cannot set {min(unknown)}: choose from {', '.join(SETTABLE)}")


def _pass_over(header: str, source: str, note: Callable[[str], object]) -> None:
    """A column of remarks is harmless. A misspelt key would leave sixty cards wrong."""
    keys = {header_key(key): key for key in (*SETTABLE, *CAMERA_COLUMNS)}
    if close := get_close_matches(header_key(header), keys, n=1, cutoff=0.8):
        raise PlotcamError(f"{source} has a column {header!r}: did you mean {keys[close[0]]}?")
    note(f"The column {header!r} is not used.")


def _camera(name: str, records: list[Record]) -> ListedCamera:
    settings: dict[str, object] = {}
    for record in records:
        for key in SETTABLE:
            if key == "region" or not record[key]:
                continue
            value = _value(record, key)
            if settings.setdefault(key, value) != value:
                raise record.error(f"{name} has another {key} on an earlier line")
    first = records[0]
    if len(records) == 1 and not first["region"]:
        return ListedCamera(name, first.identifier("plot"), [], settings, first)
    return ListedCamera(name, None, [_view(name, record) for record in records], settings, first)


def _value(record: Record, key: str) -> object:
    """A spreadsheet may write a decimal comma, TRUE, or yes."""
    if key != "role" and KEYS[key].is_switch:
        return {"yes": "true", "no": "false"}.get(record[key].lower(), record[key].lower())
    return record.number(key) if key in ("latitude", "longitude", "focus_m") else record[key]


def _view(camera: str, record: Record) -> View:
    plot = record.identifier("plot")
    if not (plot and record["region"]):
        raise record.error(f"each view of {camera} needs a plot, and a region such as 0 0 0.5 0.5")
    edges = record["region"].strip("[]() ")
    parts = re.split(r"\s*;\s*|,?\s+", edges)
    if len(parts) == 4:  # then any comma that is left is a decimal one
        edges = ",".join(part.replace(",", ".") for part in parts)
    try:
        return View.parse(f"{plot}={edges}")
    except ValueError as error:
        raise record.error(str(error)) from error


def _refuse_repeats(
    cameras: list[ListedCamera], what: str, values_of: Callable[[ListedCamera], list[str]]
) -> None:
    owners: dict[str, str] = {}
    for camera in cameras:
        for value in values_of(camera):
            if (owner := owners.setdefault(value, camera.name)) != camera.name:
                raise camera.first_row.error(f"{owner} and {camera.name} both have {what} {value}")
