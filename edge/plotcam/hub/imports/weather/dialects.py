"""What each logger or service states outside its table, or takes as understood."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import pairwise

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.read import Record, Table
from plotcam.hub.imports.weather.columns import Heading
from plotcam.hub.imports.weather.stamps import DateOrder, zone_called

_ASOS = {
    "tmpf": ("degF", "air temperature"),
    "tmpc": ("degC", "air temperature"),
    "dwpf": ("degF", "dew point"),
    "dwpc": ("degC", "dew point"),
    "relh": ("%", "relative humidity"),
    "sknt": ("knot", "wind speed"),
    "sped": ("mph", "wind speed"),
    "gust": ("knot", "gust"),
    "gust_mph": ("mph", "gust"),
    "p01i": ("inch", "precipitation"),
    "p01m": ("mm", "precipitation"),
}
# WeatherLink breaks its headings over two lines, which spaces cannot line up. These are the
# whole headings of the columns that the lower line calls by each word, from left to right.
_WEATHERLINK = {
    "Out": ["Temp Out"],
    "Temp": ["Hi Temp", "Low Temp", "In Temp"],
    "Hum": ["Out Hum", "In Hum"],
    "Speed": ["Wind Speed", "Hi Speed"],
    "Rad.": ["Solar Rad.", "Hi Solar Rad."],
}
_HOBOLINK_ORDERS: dict[str, DateOrder] = {"y": "ymd", "d": "dmy", "M": "mdy"}
_MAX_UNIT_LINES = 2


@dataclass
class WeatherFile:
    headings: list[Heading]
    records: list[Record]
    zone: tzinfo | None = None
    date_order: DateOrder | None = None
    is_stamped_at_start: bool = False  # of the period that a row sums up
    # Rain is then the total since the last report at that minute of the hour.
    rain_resets_at_minute: int | None = None


def understood(table: Table, preamble: Sequence[Sequence[str]]) -> WeatherFile:
    """`preamble` is the lines above the header."""
    file = WeatherFile([Heading(text) for text in table.header], table.records)
    _take_line_of_units(file)
    above = "\n".join(" ".join(cells) for cells in preamble)
    if "-BEGIN HEADER-" in above:
        _as_nasa_power(file, above)
    if re.match(r"station,valid\b", ",".join(table.header[:2]), re.IGNORECASE):
        _as_asos(file, table.source)
    if table.header[:3] == ["Date", "Time", "Out"]:
        whole = {word: iter(names) for word, names in _WEATHERLINK.items()}
        file.headings = [Heading(next(whole.get(text, iter(())), text)) for text in table.header]
    if stated := re.search(r"dateFormat: *([ydM])", above):
        file.date_order = _HOBOLINK_ORDERS[stated[1]]
    file.zone = file.zone or _open_meteo_zone(preamble)
    return file


def zone_in_heading(text: str) -> tzinfo | None:
    """As in HOBO's `Date Time, GMT-04:00`, or in `time_utc`."""
    stated = re.search(r"(?<![a-z])(?:UTC|GMT)(?![a-z])\s*([+-]\d\d?(:?\d\d)?)?", text, re.I)
    return stated and zone_called(stated[1] or "+0")


def as_abbreviated(heading: str, zone: tzinfo) -> tzinfo:
    """`Time (EST)` keeps that offset all year. The letters alone could be any of several zones."""
    for month in (1, 7):
        sample = datetime(2026, month, 1, tzinfo=zone)
        if f"({sample.tzname()})" in heading:
            return timezone(sample.utcoffset() or timedelta())
    return zone


def _take_line_of_units(file: WeatherFile) -> None:
    """TOA5 has one below its header, and then a line that says how each value was sampled."""
    for index in range(_MAX_UNIT_LINES):
        if not file.records or any(re.match(r"[-+.]?\d", cell) for cell in file.records[0].cells):
            return
        units, *file.records = file.records
        if index == 0:
            file.headings = [
                Heading(heading.text, unit.strip("()[]") or None)
                for heading, unit in zip(file.headings, units.cells, strict=True)
            ]


def _open_meteo_zone(preamble: Sequence[Sequence[str]]) -> tzinfo | None:
    """It keeps this offset all year, whichever zone it names."""
    for names, values in pairwise(preamble):
        with suppress(KeyError, ValueError, OverflowError):
            offset_s = dict(zip(names, values, strict=False))["utc_offset_seconds"]
            return timezone(timedelta(seconds=int(offset_s)))
    return None


def _as_nasa_power(file: WeatherFile, above: str) -> None:
    file.is_stamped_at_start = True
    units = dict(re.findall(r"^(\w+) .*\(([^()]+)\)\s*$", above, re.MULTILINE))
    file.headings = [Heading(one.text, units.get(one.text)) for one in file.headings]
    longitude = re.search(r"Longitude\s+(-?\d{1,3}(\.\d+)?)", above)
    if re.search(r"\bin UTC\b", above):
        file.zone = UTC
    elif longitude and re.search(r"\bin LST\b", above):  # solar time, in bands of 15 degrees
        file.zone = zone_called(f"{round(float(longitude[1]) / 15):+}")


def _as_asos(file: WeatherFile, source: str) -> None:
    names = [heading.text.casefold() for heading in file.headings]
    rows = [dict(zip(names, record.cells, strict=True)) for record in file.records]
    if len(stations := sorted({row["station"] for row in rows})) > 1:
        raise PlotcamError(f"{source} mixes the stations {', '.join(stations[:5])}: keep one")
    valid = next(name for name in names if name.startswith("valid"))
    file.headings = [
        Heading(one.text, *_ASOS.get(name, (None, "time" if name == valid else "other")))
        for one, name in zip(file.headings, names, strict=True)
    ]
    minutes = Counter(
        int(minute[1])
        for row in rows
        if row.get("p01i", row.get("p01m", "M")) != "M"
        and (minute := re.search(r":(\d\d)", row[valid]))
    )
    file.rain_resets_at_minute = max(minutes, key=minutes.__getitem__, default=None)
    # The download may be in any zone, and does not say. Each report's own text gives it in UTC.
    reports = [(row[valid], re.search(r"\b(\d{6})Z", row.get("metar", ""))) for row in rows]
    with suppress(ValueError):
        same = [f"{datetime.fromisoformat(at):%d%H%M}" == utc[1] for at, utc in reports if utc]
        if 2 * sum(same) > len(same):
            file.zone = UTC
