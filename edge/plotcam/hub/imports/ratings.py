"""Ratings of wilt that were taken in the field, matched to the frames nearest in time."""

from collections.abc import Mapping
from datetime import UTC, datetime, time

from plotcam.core.scales import OUR_WILT, RaterScale
from plotcam.core.tables.headers import WILT_RATING_COLUMNS
from plotcam.core.tables.read import Record, Table, TableFile, read_table
from plotcam.core.wording import counted
from plotcam.hub.db.frames import request_frames
from plotcam.hub.db.imported_ratings import (
    ImportedRating,
    imported_wilt_ratings,
    save_imported_ratings,
)
from plotcam.hub.db.plots import Plot
from plotcam.hub.db.shots import Shot, nearest_shot
from plotcam.hub.db.store import Store
from plotcam.hub.imports.batch import USUAL_TERMS, Terms, recorded
from plotcam.hub.imports.rating_table import rows, scales
from plotcam.hub.imports.rating_table.revisions import UNNAMED_RATER, Intent, revised
from plotcam.hub.imports.rating_table.traits import RatedRows, is_long, named_with, rated_rows
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.times import as_written, epoch

DEFAULT_WITHIN_MIN = 30

_WORDS = ("wilt",)


def import_ratings(
    store: Store,
    file: TableFile,
    overrides: Mapping[str, str] | None = None,
    sheet: str | None = None,
    *,
    trait: str | None = None,
    scale: RaterScale | None = None,
    at: str | None = None,
    rater: str | None = None,
    within_min: int = DEFAULT_WITHIN_MIN,
    day_first: bool | None = None,
    intent: Intent | None = None,
    terms: Terms = USUAL_TERMS,
) -> Receipt:
    """Store the ratings that have a frame near them, and ask the cameras for those frames.

    `at` supplies what the file lacks: the time of day, or the date and time.
    """
    table = read_table(file, WILT_RATING_COLUMNS, ["plot"], overrides, sheet)
    table, trait, unrated = _wilt_ratings(table, trait, is_named="rating" in (overrides or {}))
    origin, within_s = rows.origin_of(file), within_min * 60
    with recorded(store, "ratings", file, terms) as batch:
        receipt, zone = batch.receipt, batch.zone()
        receipt.note_columns(table)
        receipt.notes += rows.unrated_notes(unrated)
        receipt.assumed["Trait"] = trait if is_long(table) else ""
        stated = scales.stated_scale(scale, trait, receipt)
        scale = stated or OUR_WILT
        receipt.assumed["Scale"] = scale.described(OUR_WILT) + " (none was stated)" * (not stated)
        times = rows.times_of(table, zone, at, day_first)
        found = []
        for record, when, plot in zip(
            table, times, rows.plots_of(store, table, times), strict=True
        ):
            value, when = record.rating_on(scale), _with_time_of_day(record, when)
            if not (shot := _nearest(store, plot, record, when, within_s)):
                problem = f"plot {record['plot']} has no scored frame within {within_min} minutes"
                receipt.note_problem(str(record.error(f"{problem} of {when:%F %R %z}")))
                continue
            request_frames(store, shot.camera, [shot.capture])
            rating = scale.converted(value, OUR_WILT)
            found.append(
                ImportedRating(
                    plot=shot.plot,
                    at=epoch(when),
                    rater=rows.rater_of(record, rater) or UNNAMED_RATER,
                    rating=int(rating) if rating == int(rating) else rating,
                    as_written=record["rating"],
                    scale=str(scale),
                    trait=trait,
                    origin=origin,
                    written_at=as_written(when),
                    source=batch.name(),
                    details={"reading_id": shot.id, "within_s": within_s},
                )
            )
        receipt.read = f"{counted(len(times), 'rating')}, {len(found):,} matched to frames"
        if found:
            held = imported_wilt_ratings(store)
            if not stated:
                scales.refuse_doubtful_wilt_scale(found, scales.peers_among(held, store, times))
            revision = revised(found, held, zone or UTC, intent)
            save_imported_ratings(store, "ratings", revision.ratings, revision.removed_ids)
            receipt.notes += revision.notes
        receipt.has_failed = not found
    return receipt


def _wilt_ratings(table: Table, trait: str | None, is_named: bool) -> RatedRows:
    """A column with wilt in its name beats one called `score`, unless the user named that."""
    if not (is_named or is_long(table)) and named_with(_WORDS, table.header):
        table = table.without("rating")
    return rated_rows(table, _WORDS, trait)


def _with_time_of_day(record: Record, when: datetime | None) -> datetime:
    """Wilt changes by the hour, so a date alone is not enough."""
    if when is None or when.time() == time():
        example = "14:30" if when else "'2026-08-13 14:30'"
        raise record.error(f"this rating has no time of day: give one, as in --at {example}")
    return when


def _nearest(
    store: Store, plot: Plot | str, record: Record, at: datetime, within_s: int
) -> Shot | None:
    """With no layout to say so, cameras may know the plot by its number."""
    names = [plot.id] if isinstance(plot, Plot) else [plot]
    if plot == record["plot"] and record["number"]:
        names.append(record["number"])
    return next(filter(None, (nearest_shot(store, name, at, within_s) for name in names)), None)
