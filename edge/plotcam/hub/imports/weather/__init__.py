"""`plotcam hub import weather`: a logger's or a weather service's file.

`dialects` knows the makers' habits, `columns` finds the quantities and their `units`, `timing`
and `stamps` the times, and `values` the numbers.
"""

from collections.abc import Mapping
from dataclasses import replace

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.read import TableFile, read_under_header
from plotcam.core.wording import counted, some_of
from plotcam.hub.db.store import Store
from plotcam.hub.imports.batch import USUAL_TERMS, Batch, Terms
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.imports.weather.columns import QUANTITIES, Choice, choose_columns, quantities_named
from plotcam.hub.imports.weather.dialects import WeatherFile, understood
from plotcam.hub.imports.weather.stamps import DateOrder, zone_called
from plotcam.hub.imports.weather.timing import (
    TIME_COLUMNS,
    names_a_time,
    time_positions,
    timed_rows,
)
from plotcam.hub.imports.weather.values import weather_rows
from plotcam.hub.trial.weather import record_weather

WEATHER_COLUMNS = (*QUANTITIES, *TIME_COLUMNS)  # that a user may name


def import_weather(
    store: Store,
    file: TableFile,
    *,
    overrides: Mapping[str, str] | None = None,
    sheet: str | None = None,
    date_order: DateOrder | None = None,
    terms: Terms = USUAL_TERMS,
) -> Receipt:
    """The zone in `terms` is that of the file's clock, which need not be the field's."""
    overrides = overrides or {}
    if unknown := overrides.keys() - set(WEATHER_COLUMNS):
        names = ", ".join(WEATHER_COLUMNS)
        raise PlotcamError(f"no column is called {min(unknown)!r}: choose from {names}")
    zone = zone_called(terms.timezone) if terms.timezone else None
    with Batch(store, "weather", file, replace(terms, timezone=None)) as batch:
        found = _understood(file, overrides, sheet, batch.receipt)
        times, choice = _columns(file, found, overrides)
        _note_columns(batch.receipt, found, times, choice)
        timed = timed_rows(found, times, zone, date_order, batch.receipt)
        rows = weather_rows(timed, choice.sources, found.rain_resets_at_minute, batch.receipt)
        if not rows:
            raise PlotcamError(f"{file} has no usable value. {' '.join(batch.receipt.problems)}")
        first, last = (f"{row.stamp:%F %R}" for row in (timed[0], timed[-1]))
        batch.receipt.read = f"{counted(len(rows), 'row')}, from {first} to {last}"
        with batch.step():
            record_weather(store, rows)
    return batch.receipt


def _understood(
    file: TableFile, overrides: Mapping[str, str], sheet: str | None, receipt: Receipt
) -> WeatherFile:
    named = {part for text in overrides.values() for part in (text, text.rpartition(":")[0])} - {""}

    def header_likeness(cells: list[str]) -> int:
        if len(cells) < 2:  # as every line is, under the wrong separator
            return 0
        is_timed = names_a_time(cells) or any(overrides.get(name) in cells for name in TIME_COLUMNS)
        return is_timed + bool(quantities_named(cells) or named & {*cells})

    table, preamble = read_under_header(file, header_likeness, sheet)
    for remark in table.remarks:
        receipt.note_problem(f"another table, from line {remark.line} on")
    found = understood(table, preamble)
    if not found.records:
        raise PlotcamError(f"{file} has no rows of weather")
    return found


def _columns(
    file: TableFile, found: WeatherFile, overrides: Mapping[str, str]
) -> tuple[dict[str, int], Choice]:
    try:
        times = time_positions(found.headings, overrides)
        choice = choose_columns(found.headings, overrides)
    except PlotcamError as error:
        raise PlotcamError(f"{file}: {error}") from error
    if choice.sources:
        return times, choice
    if choice.without_unit:
        raise PlotcamError(
            f"{file} gives no unit for {', '.join(choice.without_unit.values())}. {choice.advice()}"
        )
    raise PlotcamError(
        f"{file} has no column that is known as weather: name each with its unit, as in "
        f"--column 'air_c=HEADER:degC', of {some_of([one.text for one in found.headings], 30)}"
    )


def _note_columns(
    receipt: Receipt, file: WeatherFile, times: Mapping[str, int], choice: Choice
) -> None:
    texts = [heading.text for heading in file.headings]
    used = {*times.values(), *(at for source in choice.sources.values() for at in source.positions)}
    receipt.columns = {name: texts[at] for name, at in times.items()}
    receipt.columns |= {name: texts[one.positions[0]] for name, one in choice.sources.items()}
    receipt.ignored = [text for at, text in enumerate(texts) if text and at not in used]
    receipt.assumed["Units"] = ", ".join(f"{n} from {s.unit}" for n, s in choice.sources.items())
    for name, source in choice.sources.items():
        if len(source.positions) > 1:
            count = len(source.positions)
            receipt.notes.append(f"{count} columns are {name}: the first that is filled counts.")
    for name, rivals in choice.rivals.items():
        receipt.notes.append(f"{name} could also be {some_of(rivals)}: choose with --column.")
    if choice.without_unit:
        receipt.note_problem(
            f"{', '.join(choice.without_unit.values())}, for want of a unit. {choice.advice()}"
        )
