"""Tables of what the hub was sent and told."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from datetime import datetime
from operator import attrgetter
from typing import Any, get_args

import msgspec
from msgspec.structs import astuple

from plotcam.core.protocol.reading import Reading
from plotcam.core.protocol.weather import POSSIBLE
from plotcam.core.tables.write import Row
from plotcam.hub.analysis.refresh import refresh_days, refresh_photo_ratings
from plotcam.hub.db.assignments import Assignment, assignments
from plotcam.hub.db.events import Event, events
from plotcam.hub.db.idc_ratings import IdcRating, idc_ratings
from plotcam.hub.db.ratings import Rating
from plotcam.hub.db.readings import StoredReading, clashes, current_readings, every_reading
from plotcam.hub.db.seasons import chosen_season_id, season_in_view
from plotcam.hub.db.store import Store
from plotcam.hub.db.weather import stream_weather
from plotcam.hub.exports.options import ExportOptions, Table
from plotcam.hub.imports.receipt import Verb, receipts
from plotcam.hub.morning import morning_list
from plotcam.hub.rating.given import ratings
from plotcam.hub.times import PLAUSIBLE_TIMES, moment
from plotcam.hub.trial.location import observe_site

_MESSAGE = Reading.__struct_fields__
_READING_COLUMNS = (*_MESSAGE, "camera_plot", "current", "disputed")
# A stored reading with each value as it was written. Its patches stay JSON, as they will leave.
_AS_WRITTEN: msgspec.json.Decoder[Any] = msgspec.json.Decoder(
    msgspec.defstruct(
        "AsWritten",
        [(name, msgspec.Raw if name == "patches" else object, None) for name in _READING_COLUMNS],
        gc=False,
    )
)
_NULL = msgspec.Raw(b"null")


def readings_table(store: Store, options: ExportOptions) -> Table:
    """Every row as it arrived; or by plot and time, those that count of a season, plot or period.

    `plot` is after assignments, and `camera_plot` what the camera's config said.
    """
    if _is_narrowed(store, options):
        rows = current_readings(store, options.model, options.plot, *_period(store, options))
    else:
        rows = every_reading(store, options.model)
    return _READING_COLUMNS, _reading_rows(rows)


def _reading_rows(rows: Iterable[StoredReading]) -> Iterator[Row]:
    for body, plot, declared_plot, current, disputed in rows:
        reading = _as_written(body)
        reading.plot, reading.camera_plot = plot, declared_plot
        reading.current, reading.disputed = current == 1, disputed == 1
        yield astuple(reading)


def _as_written(body: str) -> Any:
    reading = _AS_WRITTEN.decode(body)
    if reading.patches == _NULL:
        reading.patches = None
    return reading


def clashes_table(store: Store, _: ExportOptions) -> Table:
    message = attrgetter(*_MESSAGE)
    rows = ((*message(_as_written(body)), moment(at)) for body, at in clashes(store))
    return (*_MESSAGE, "received_at"), rows


def cameras_table(store: Store, options: ExportOptions) -> Table:
    morning, zone = morning_list(store), observe_site(store).zone
    columns = "camera", "plot", "row", "column", "state", "heard_at", "model", "problems", "details"
    return columns, [
        (
            check.camera,
            ", ".join(check.plots) or None,
            check.row,
            check.column,
            check.state,
            check.heard_at and check.heard_at.astimezone(zone),
            check.model,
            " ".join(problem.kind for problem in check.problems),
            "; ".join(problem.detail for problem in check.problems),
        )
        for check in morning.cameras
        if options.plot in (None, *check.plots)
    ]


def assignments_table(store: Store, options: ExportOptions) -> Table:
    """A plot's are all those of its cameras, since a later one may take a camera away."""
    every = assignments(store)
    cameras = {one.camera for one in every if options.plot in (None, one.plot)}
    return _table_of(store, Assignment, [one for one in every if one.camera in cameras])


def events_table(store: Store, options: ExportOptions) -> Table:
    return _table_of(store, Event, events(store, options.plot))


def imports_table(store: Store, _: ExportOptions) -> Table:
    zone, verbs = observe_site(store).zone, get_args(Verb)
    return ("id", "at", "kind", "source", "read", *verbs, "undone"), [
        (
            one.id,
            one.at.astimezone(zone).replace(microsecond=0),
            one.kind,
            one.source,
            one.read,
            *map(one.counted, verbs),
            one.is_undone,
        )
        for one in reversed(receipts(store))
    ]


def ratings_table(store: Store, options: ExportOptions) -> Table:
    rated = ratings(store, model=options.model)
    chosen = [rating for rating in rated if options.plot in (None, rating.plot)]
    return _table_of(store, Rating, chosen, omit="shot_id")


def idc_table(store: Store, options: ExportOptions) -> Table:
    refresh_days(store)  # which reads dates again if the zone has changed
    refresh_photo_ratings(store)
    return _table_of(store, IdcRating, idc_ratings(store, options.plot), omit="photo")


def weather_table(store: Store, options: ExportOptions) -> Table:
    """Each time has the offset that it was stamped with."""
    start, end = (
        _period(store, options) if _is_narrowed(store, options) else (0, PLAUSIBLE_TIMES.stop)
    )
    cells = attrgetter("stamp", *POSSIBLE)
    return ("time", *POSSIBLE), map(cells, stream_weather(store, start, end))


def _is_narrowed(store: Store, options: ExportOptions) -> bool:
    return bool(chosen_season_id(store) or options.plot or options.since or options.until)


def _period(store: Store, options: ExportOptions) -> tuple[int, int]:
    site = observe_site(store)
    first, last = season_in_view(store).period(options.since, options.until)
    return site.bounds(first)[0], site.bounds(last)[1]


def _table_of(store: Store, kind: type, items: Iterable[object], omit: str = "") -> Table:
    """A column for each field of a dataclass, with times by the field's clock."""
    zone = observe_site(store).zone

    def cell(value: Any) -> object:
        return value.astimezone(zone) if isinstance(value, datetime) else value

    columns = [field.name for field in fields(kind) if field.name != omit]
    return columns, ([cell(getattr(item, name)) for name in columns] for item in items)
