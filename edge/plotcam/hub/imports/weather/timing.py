"""When each row of a weather file was recorded, and the period that it sums up."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta, tzinfo
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.read import Record
from plotcam.core.wording import counted, some_of
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.imports.weather.columns import Heading, position_of, words_of
from plotcam.hub.imports.weather.dialects import WeatherFile, as_abbreviated, zone_in_heading
from plotcam.hub.imports.weather.stamps import DateOrder, in_zone, read_stamps
from plotcam.hub.times import DAY_S, HOUR_S, epoch

# A time is in one column, in `date` and `time`, or in a column for each part.
TIME_COLUMNS = {
    "time": r"(local |utc )?(time ?stamps?|date ?(and )?time|time|valid)\b.*",
    "date": r"(local |utc )?date(?! ?(and )?time)\b.*",
    "year": "year|yr|yyyy",
    "month": "month|mo|mm",
    "day": "day|dy|dd",
    "day_of_year": "doy|day of year",
    "hour": "hour|hr|hh",
    "minute": "minute|min",
}
_LETTER = re.compile("[A-Za-z]")
_DIGIT = re.compile(r"(?<![A-Z])\d")  # but not as in a header's T2M
_ORDER_NAMES = {"ymd": "year, month, day", "dmy": "day, month, year", "mdy": "month, day, year"}


class Timed(NamedTuple):
    record: Record
    stamp: datetime
    at: int
    start: int  # of the period that it sums up
    end: int


def names_a_time(cells: Sequence[str]) -> bool:
    return bool(_time_positions([Heading(cell) for cell in cells if _LETTER.search(cell)]))


def time_positions(headings: Sequence[Heading], overrides: Mapping[str, str]) -> dict[str, int]:
    found = _time_positions(headings)
    for name in TIME_COLUMNS.keys() & overrides.keys():
        if (position := position_of(overrides[name], headings)) is None:
            raise PlotcamError(f"no column is called {overrides[name]!r}")
        found = {other: at for other, at in found.items() if at != position} | {name: position}
    has_parts = "year" in found and ("day_of_year" in found or {"month", "day"} <= found.keys())
    if "date" in found or ("time" in found and not has_parts):
        whole = ("date", "time") if "time" in found else ("date", "hour", "minute")
        return {name: found[name] for name in whole if name in found}
    if not has_parts:
        names = ", ".join(heading.text for heading in headings if heading.text)
        raise PlotcamError(f"no column holds the time: give --column time=HEADER, of {names[:400]}")
    return found


def timed_rows(
    file: WeatherFile,
    positions: Mapping[str, int],
    zone: tzinfo | None,
    order: DateOrder | None,
    receipt: Receipt,
) -> list[Timed]:
    """In time order. A zone that the file states wins over `zone`."""
    records, texts = _stamped(file.records, positions, receipt)
    stamps, order = read_stamps(records, texts, zone, order or file.date_order)
    if order:
        receipt.assumed["Dates"] = _ORDER_NAMES[order]
    if all(stamp.tzinfo for stamp in stamps):
        receipt.assumed["Time zone"] = "each time's own offset"
    else:
        headed = (zone_in_heading(file.headings[at].text) for at in positions.values())
        stated = file.zone or next(filter(None, headed), None)
        if not (zone := stated or zone):
            raise records[0].error(
                "the file does not say which time zone its clock keeps: give --timezone, such as "
                "America/New_York, or UTC-05:00 for a logger that stays on standard time"
            )
        for at in positions.values():
            zone = as_abbreviated(file.headings[at].text, zone)
        stamps = in_zone(records, stamps, zone)
        receipt.assumed["Time zone"] = _zone_account(zone, stamps, is_stated=bool(stated))
    return _with_periods(file, records, stamps)


def _time_positions(headings: Sequence[Heading]) -> dict[str, int]:
    found: dict[str, int] = {}
    for position, heading in enumerate(headings):
        words = words_of(heading.meaning or heading.text)
        for name, pattern in TIME_COLUMNS.items():
            if re.fullmatch(pattern, words) and not re.match(r"time (zone|gps)", words):
                found.setdefault(name, position)
    return found


def _stamped(
    records: Sequence[Record], positions: Mapping[str, int], receipt: Receipt
) -> tuple[list[Record], list[str]]:
    """The rows that have a time, and its text. Totals and the headers of joined files have none."""
    first = min(positions.values())
    timed: list[Record] = []
    untimed: list[Record] = []
    for record in records:
        (timed if _DIGIT.search(record.cells[first]) else untimed).append(record)
    if not timed:
        raise records[0].error("no row has a time: name its column with --column time=HEADER")
    if untimed:
        lines = some_of([str(record.line) for record in untimed])
        receipt.note_problem(f"{counted(len(untimed), 'row')} with no time: line {lines}")
    return timed, [_stamp_text(record, positions) for record in timed]


def _stamp_text(record: Record, positions: Mapping[str, int]) -> str:
    cells = {name: record.cells[position] for name, position in positions.items()}
    clock = cells.get("time", "")
    if "hour" in cells and not clock:
        clock = f"{cells['hour']:0>2}:{cells.get('minute', ''):0>2}"
    if "date" in cells:  # a workbook's date comes with a midnight, and the time may repeat it
        day = "" if re.search(r"\d[./-]\d\d?[./-]\d", clock) else cells["date"]
        return f"{day.removesuffix('T00:00:00')} {clock}".strip()
    if "year" not in cells:
        return clock
    if "day" in cells and "month" in cells:
        return f"{cells['year']}-{cells['month']}-{cells['day']} {clock}".strip()
    try:
        new_year = date(int(cells["year"]), 1, 1)
        return f"{new_year + timedelta(days=int(cells['day_of_year']) - 1)} {clock}".strip()
    except (ValueError, OverflowError) as error:
        raise record.error(f"cannot read the year and its day: {error}") from error


def _zone_account(zone: tzinfo, stamps: Sequence[datetime], *, is_stated: bool) -> str:
    if is_stated:
        return f"{zone}, as the file shows"
    in_summer = next((stamp for stamp in stamps if stamp.astimezone(zone).dst()), None)
    if in_summer is None:
        return str(zone)
    return (
        f"{zone}, with summer time (UTC{in_summer:%z}). If the logger stays on standard time, "
        "undo this and give its fixed offset"
    )


def _with_periods(
    file: WeatherFile, records: Sequence[Record], stamps: Sequence[datetime]
) -> list[Timed]:
    """A row's period reaches to its neighbour, but no further than usual: rows may be missing."""
    instants = [epoch(stamp) for stamp in stamps]
    times = sorted(set(instants))
    gaps_s = [later - earlier for earlier, later in pairwise(times)]
    is_daily = all(stamp.hour == stamp.minute == 0 for stamp in stamps)
    usual_s = DAY_S if is_daily else min(median_low(gaps_s or [HOUR_S]), DAY_S)
    if file.rain_resets_at_minute is not None:
        usual_s = HOUR_S  # however many special reports lie between the hourly ones
    looks_ahead = is_daily or file.is_stamped_at_start
    gaps_s = [*gaps_s, usual_s] if looks_ahead else [usual_s, *gaps_s]
    periods_s = {at: min(gap_s, usual_s) for at, gap_s in zip(times, gaps_s, strict=True)}
    rows = []
    for record, stamp, at in zip(records, stamps, instants, strict=True):
        start = at if looks_ahead else at - periods_s[at]
        rows.append(Timed(record, stamp, at, start, start + periods_s[at]))
    return sorted(rows, key=lambda row: row.start)
