"""The numbers in a weather file's rows, in the hub's units. Impossible ones are dropped."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

from plotcam.core.protocol.weather import POSSIBLE
from plotcam.core.tables.values import parse_number
from plotcam.core.wording import counted
from plotcam.hub.db.weather import WeatherRow
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.imports.weather.columns import Source
from plotcam.hub.imports.weather.timing import Timed
from plotcam.hub.times import HOUR_S, PLAUSIBLE_TIMES
from plotcam.hub.trial.weather import saturation_kpa

Column = list[float | None]

_POSSIBLE = POSSIBLE | {"dew_point_c": (-80, 40), "vapour_kpa": (0, 8)}
_DECIMALS = 4
_TRACE = "T"  # of rain: too little to measure
_SURE_DECIMAL_COMMA = re.compile(r"[+-]?(0,\d+|\d+,(\d\d?|\d{4,}))")
_SUPERSATURATION_PCT = 105  # a dew point that rounds to just above the air's temperature


def weather_rows(
    rows: Sequence[Timed],
    sources: Mapping[str, Source],
    rain_resets_at_minute: int | None,
    receipt: Receipt,
) -> list[WeatherRow]:
    """Those that hold a value, as a logger's rows for events do not."""
    columns = {name: _column(name, source, rows, receipt) for name, source in sources.items()}
    if "rain_mm" in columns and rain_resets_at_minute is not None:
        columns["rain_mm"] = _increments(columns["rain_mm"], rows, rain_resets_at_minute)
    found, mistimed = [], []
    for row, *cells in zip(rows, *columns.values(), strict=True):
        values = {name: cell for name, cell in zip(columns, cells, strict=True) if cell is not None}
        if row.at not in PLAUSIBLE_TIMES:
            mistimed.append(row)
        elif values := _with_humidity(values):
            found.append(_weather_row(row, values))
    if mistimed:
        first = f"{mistimed[0].stamp:%F}, line {mistimed[0].record.line}"
        receipt.note_problem(f"{counted(len(mistimed), 'row')} with an impossible date ({first})")
    stamps = Counter(row.at for row in set(found))
    if repeated := sum(count > 1 for count in stamps.values()):
        receipt.notes.append(
            f"The clock repeats {counted(repeated, 'time')} with other values: the last counts."
        )
    return found


def _column(name: str, source: Source, rows: Sequence[Timed], receipt: Receipt) -> Column:
    texts = [cell.removesuffix(source.unit).strip() for cell in _cells(rows, source.positions)]
    lowest, highest = _POSSIBLE[name]
    # 1,024 may be a thousand, if the column can reach that and shows no decimal comma elsewhere.
    is_comma_decimal = source.conversion.of(1000, HOUR_S) > highest or any(
        map(_SURE_DECIMAL_COMMA.fullmatch, set(texts))
    )

    @cache  # a sensor gives the same few hundred values all season
    def converted(text: str, period_s: int) -> float | None:
        number = _number(name, text.replace(",", ".") if is_comma_decimal else text)
        return None if number is None else round(source.conversion.of(number, period_s), _DECIMALS)

    column: Column = []
    dropped = []
    for row, text in zip(rows, texts, strict=True):
        try:
            number = converted(text, row.end - row.start)
        except ValueError as error:
            raise row.record.error(f"{name} {error}") from error
        if number is not None and not lowest <= number <= highest:
            dropped.append(f"{text} on line {row.record.line}")
            number = None
        column.append(number)
    if dropped:
        values = counted(len(dropped), "impossible value")
        receipt.note_problem(f"{values} of {name}, such as {dropped[0]}")
    return column


def _cells(rows: Sequence[Timed], positions: Sequence[int]) -> list[str]:
    """A replaced sensor goes on in a new column. Of sensors side by side, the first counts."""
    cells = [""] * len(rows)
    for at in positions:
        cells = [cell or row.record.cells[at] for cell, row in zip(cells, rows, strict=True)]
    return cells


def _number(name: str, text: str) -> float | None:
    """Every logger has its own mark for a missing value, with no digit. Excel's start with #."""
    if text.startswith("#") or not any(map(str.isdigit, text)):
        return 0.0 if (name, text) == ("rain_mm", _TRACE) else None
    return parse_number(text)


def _increments(totals_mm: Column, rows: Sequence[Timed], reset_minute: int) -> Column:
    """From totals that start again after the report at that minute of each hour."""
    increments: Column = []
    hour, so_far_mm = None, 0.0
    for row, total_mm in zip(rows, totals_mm, strict=True):
        clock_min = row.stamp.toordinal() * 1440 + row.stamp.hour * 60 + row.stamp.minute
        if hour != (hour := (clock_min - reset_minute - 1) // 60):
            so_far_mm = 0
        increments.append(total_mm and round(max(total_mm - so_far_mm, 0), _DECIMALS))
        so_far_mm = max(so_far_mm, total_mm or 0)
    return increments


def _with_humidity(values: dict[str, float]) -> dict[str, float]:
    dew_point_c, vapour_kpa = values.pop("dew_point_c", None), values.pop("vapour_kpa", None)
    if vapour_kpa is None and dew_point_c is not None:
        vapour_kpa = saturation_kpa(dew_point_c)
    if vapour_kpa is not None and "air_c" in values:
        rh_pct = 100 * vapour_kpa / saturation_kpa(values["air_c"])
        if rh_pct <= _SUPERSATURATION_PCT:
            values.setdefault("rh_pct", round(min(rh_pct, 100), _DECIMALS))
    return values


def _weather_row(row: Timed, values: dict[str, float]) -> WeatherRow:
    period = {"rain_from": row.start, "rain_until": row.end} if "rain_mm" in values else {}
    return WeatherRow.of(row.stamp, values | period)
