"""Ratings of wilt that were taken in the field, matched to the frames nearest in time."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime, time, tzinfo
from pathlib import Path

import msgspec

from plotcam.core.errors import PlotcamError
from plotcam.core.scales import WILT_SCALE
from plotcam.core.tables.headers import WILT_RATING_COLUMNS
from plotcam.core.tables.read import Record, Table, read_table
from plotcam.core.tables.values import parse_time
from plotcam.core.wording import counted
from plotcam.hub.db.frames import request_frames
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.ratings import add_rating, remove_imported_rating, remove_ratings_from
from plotcam.hub.db.shots import Shot, nearest_shot
from plotcam.hub.db.store import Store
from plotcam.hub.imports.batch import USUAL_TERMS, Terms, recorded
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.imports.trait_rows import is_long, named_with, rated_rows

DEFAULT_WITHIN_MIN = 30
DEFAULT_RATER = "unnamed"

_WORDS = ("wilt",)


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
    terms: Terms = USUAL_TERMS,
) -> Receipt:
    """Store the ratings that have a frame near them, and ask the cameras for those frames.

    `at` supplies what the file lacks: the time of day, or the date and time. What the same file
    gave before is replaced, as is a rating of the same plot, rater and time.
    """
    table = read_table(path, WILT_RATING_COLUMNS, ["plot"], overrides, sheet)
    table = _wilt_ratings(table, trait, is_named="rating" in (overrides or {}))
    with recorded(store, "ratings", path, terms) as batch:
        batch.receipt.note_columns(table)
        times = _times(batch.zone(), table, at, day_first)
        placement, matched = Placement(store), []
        for record, rated_at in zip(table, times, strict=True):
            rating = record.number("rating")
            if rating is None or rating not in WILT_SCALE:
                raise record.error(f"a rating of wilt is 0, 1, 2, 3 or 4, not {record['rating']}")
            names = filter(None, (record.identifier("plot"), record["alias"]))
            if shot := _nearest(store, map(placement.resolve, names), rated_at, within_min):
                who = record.text("rater") or rater or DEFAULT_RATER
                matched.append((shot, who, int(rating), rated_at))
            else:
                problem = f"plot {record['plot']} has no scored frame within {within_min} minutes"
                batch.receipt.note_problem(str(record.error(f"{problem} of {rated_at:%F %R %z}")))
        if matched:
            batch.receipt.read = f"{counted(len(matched), 'rating')} with a frame"
            source = _source(table)
            remove_ratings_from(store, source)
            for match in matched:
                _replace_rating(store, *match, source)
    return batch.receipt


def _wilt_ratings(table: Table, trait: str | None, is_named: bool) -> Table:
    """A column with wilt in its name beats one called `score`, unless the user named that."""
    if not (is_named or is_long(table)) and named_with(_WORDS, table.header):
        others = {name: at for name, at in table.positions.items() if name != "rating"}
        table = replace(table, positions=others)
    return rated_rows(table, _WORDS, trait)


def _source(table: Table) -> str:
    """Stands for these ratings, whatever their file is called and however its times are read."""
    content = [(record.cells, record.positions["rating"]) for record in table]
    return f"import {hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:8]}"


def _times(
    zone: tzinfo | None, table: Table, at: str | None, day_first: bool | None
) -> list[datetime]:
    """Wilt changes by the hour, so a date alone is not enough."""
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
        if shot := nearest_shot(store, plot, at, within_min * 60):
            return shot
    return None


def _replace_rating(
    store: Store, shot: Shot, rater: str, rating: int, rated_at: datetime, source: str
) -> None:
    remove_imported_rating(store, shot.plot, rater, rated_at)
    add_rating(store, shot.id, rater, rating, rated_at=rated_at, source=source)
    request_frames(store, shot.camera, [shot.capture])
