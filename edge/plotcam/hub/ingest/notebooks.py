"""Ratings that were taken in the field, matched to the frames nearest in time.

A table is long, with a row for each trait as Field Book's database export has, or wide, with a
column for each.
"""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from pathlib import Path

from plotcam.core.errors import PlotcamError
from plotcam.core.spellings import parse_time
from plotcam.core.tables import Columns, Record, Table, header_key, read_table
from plotcam.hub.frames import request_frames
from plotcam.hub.ratings import SCALE, add_rating
from plotcam.hub.shots import Shot, select_shots
from plotcam.hub.site import known_zone
from plotcam.hub.store import Store, epoch
from plotcam.hub.trial import layout
from plotcam.hub.trial.assignments import Placement

DEFAULT_WITHIN_MIN = 30
DEFAULT_RATER = "unnamed"

COLUMNS: Columns = {
    "plot": layout.PLOT_HEADERS,
    "alias": layout.COLUMNS["alias"],
    "trait": ("trait", "variable", "observationVariableName"),
    "rating": ("value", "rating", "wilt", "score"),
    "date": ("date", "day"),
    "time": ("timestamp", "observationTimeStamp", "datetime", "taken_at", "time"),
    "rater": ("person", "rater", "collector", "observer", "scorer"),
}


@dataclass
class Matches:
    matched: int = 0
    unmatched: list[str] = field(default_factory=list)  # a line about each


def import_ratings(
    store: Store,
    path: Path,
    overrides: Mapping[str, str] | None = None,
    sheet: str | None = None,
    *,
    trait: str | None = None,
    at: str | None = None,
    rater: str | None = None,
    within_min: int = DEFAULT_WITHIN_MIN,
    day_first: bool | None = None,
) -> Matches:
    """Store the ratings that have a frame near them, and ask the cameras for those frames.

    `at` supplies what the file lacks: the time of day, or the date and time. A rating that was
    imported before is replaced.
    """
    table = read_table(path, COLUMNS, ["plot"], overrides, sheet)
    table = _wilt_ratings(table, trait, is_named="rating" in (overrides or {}))
    times = _times(store, table, at, day_first)
    placement, matches = Placement(store), Matches()
    with store.writing():
        for record, rated_at in zip(table, times, strict=True):
            rating = record.number("rating")
            if rating is None or rating not in SCALE:
                raise record.error(f"a rating of wilt is 0, 1, 2, 3 or 4, not {record['rating']}")
            names = filter(None, (record.identifier("plot"), record["alias"]))
            if shot := _nearest(store, map(placement.resolve, names), rated_at, within_min):
                who = record.text("rater") or rater or DEFAULT_RATER
                _replace_rating(store, shot, who, int(rating), rated_at)
                matches.matched += 1
            else:
                problem = f"plot {record['plot']} has no scored frame within {within_min} minutes"
                matches.unmatched.append(str(record.error(f"{problem} of {rated_at:%F %R %z}")))
    return matches


def _wilt_ratings(table: Table, trait: str | None, is_named: bool) -> Table:
    """The rows that rate wilt, with that as their `rating`, unless the user named the column."""
    records = table.records
    if table.has("trait") and table.has("rating"):
        names = {_gist(record["trait"]): record["trait"] for record in records}
        chosen = _gist(_wilt_trait(table, list(names.values()), trait)) if records else None
        records = [record for record in records if _gist(record["trait"]) == chosen]
    elif trait or not table.has("rating") or (not is_named and _about_wilt(table.header)):
        column = table.header.index(_wilt_trait(table, table.header, trait))
        positions = {**table.positions, "rating": column}
        records = [replace(record, positions=positions) for record in records]
    rated = [record for record in records if record.text("rating")]
    if not rated:
        raise PlotcamError(f"{table.source} holds no rating")
    return replace(table, records=rated)


def _wilt_trait(table: Table, names: list[str], trait: str | None) -> str:
    found = [n for n in names if _gist(n) == _gist(trait)] if trait else _about_wilt(names)
    if len(found) != 1:
        raise PlotcamError(
            f"cannot tell which trait of {table.source} is wilt: "
            f"give --trait one of {', '.join(filter(None, names))[:300]}"
        )
    return found[0]


def _about_wilt(names: list[str]) -> list[str]:
    return [name for name in names if "wilt" in _gist(name)]


def _gist(name: str) -> str:
    return header_key(unicodedata.normalize("NFKC", name))


def _times(store: Store, table: Table, at: str | None, day_first: bool | None) -> list[datetime]:
    """Wilt changes by the hour, so a date alone is not enough."""
    zone = known_zone(store)
    records = [
        Record(record.source, record.line, [_written_time(record)], {"time": 0}) for record in table
    ]
    times = []
    for record, moment in zip(
        records, replace(table, records=records).times("time", zone, day_first), strict=True
    ):
        if at and (moment is None or moment.time() == time()):
            try:
                moment = parse_time(f"{moment:%F} {at}" if moment else at, zone, day_first)
            except ValueError as error:
                raise PlotcamError(f"--at {error}") from error
        if moment is None or moment.time() == time():
            example = "14:30" if moment else "'2026-08-13 14:30'"
            raise record.error(f"this rating has no time of day: give one, as in --at {example}")
        times.append(moment)
    return times


def _written_time(record: Record) -> str:
    date, clock = record.text("date") or "", record.text("time") or ""
    return clock if len(clock) > len("12:00:00 pm") else f"{date} {clock}".strip()


def _nearest(store: Store, plots: Iterable[str], at: datetime, within_min: int) -> Shot | None:
    for plot in plots:
        if shots := select_shots(
            store,
            """current AND plot = ?1 AND at BETWEEN ?2 - ?3 AND ?2 + ?3
               AND wilt IS NOT NULL AND timed AND NOT disputed
               ORDER BY simulated, abs(at - ?2), seq DESC LIMIT 1""",
            *(plot, epoch(at), within_min * 60),
        ):
            return shots[0]
    return None


def _replace_rating(store: Store, shot: Shot, rater: str, rating: int, rated_at: datetime) -> None:
    store.write(
        """DELETE FROM ratings WHERE rater = ? AND rated_at = ? AND source = 'import'
           AND (SELECT plot FROM readings WHERE id = reading_id) = ?""",
        *(rater, epoch(rated_at), shot.plot),
    )
    add_rating(store, shot.id, rater, rating, rated_at=rated_at, source="import")
    request_frames(store, shot.camera, [shot.capture])
