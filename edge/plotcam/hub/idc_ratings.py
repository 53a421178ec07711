"""Iron chlorosis ratings by plot: from photos, or from a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from plotcam.core.errors import PlotcamError
from plotcam.core.scales import IDC_SCALE, WORST_IDC_BY_EYE
from plotcam.core.tables.headers import IDC_RATING_COLUMNS
from plotcam.core.tables.read import read_table
from plotcam.hub.analysis.staleness import forget_rankings, outdate_rankings
from plotcam.hub.frames import drop_picture
from plotcam.hub.ingest.rated_rows import rated_rows
from plotcam.hub.site import known_zone
from plotcam.hub.store import Store, epoch, moment
from plotcam.hub.trial.assignments import PLAUSIBLE_TIMES, Placement, checked_plot


@dataclass(frozen=True)
class IdcRating:
    id: int
    plot: str
    rating: float
    taken_at: datetime | None
    yellow_pct: float | None
    brown_pct: float | None
    hue_deg: float | None
    file: str | None
    model: str | None  # None if a person gave the rating
    photo: Path | None


def idc_ratings(store: Store, plot: str | None = None) -> list[IdcRating]:
    """In the order in which they were stored."""
    return [
        IdcRating(
            id,
            name,
            rating,
            moment(at),
            yellow,
            brown,
            hue,
            file,
            model,
            photo and store.data_dir / photo,
        )
        for id, name, rating, at, yellow, brown, hue, file, model, photo in store.rows(
            "SELECT * FROM idc_ratings WHERE ?1 IS NULL OR plot = ?1 ORDER BY id", plot
        )
    ]


def add_idc_rating(
    store: Store,
    plot: str,
    rating: float,
    *,
    taken_at: datetime | None = None,
    yellow_pct: float | None = None,
    brown_pct: float | None = None,
    hue_deg: float | None = None,
    file: str | None = None,
    model: str | None = None,
    photo: bytes | None = None,
) -> int:
    if not IDC_SCALE[0] <= rating <= WORST_IDC_BY_EYE:
        raise PlotcamError(
            f"an IDC rating is between {IDC_SCALE[0]} and {WORST_IDC_BY_EYE}, not {rating:g}"
        )
    at = epoch(taken_at) if taken_at and epoch(taken_at) in PLAUSIBLE_TIMES else None
    with store.writing():
        [(id,)] = store.write(
            "INSERT INTO idc_ratings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            *(checked_plot(plot), rating, at, yellow_pct, brown_pct, hue_deg, file, model),
            store.keep_picture(photo) if photo else None,
        )
        outdate_rankings(store)
    return int(id)


def remove_idc_rating(store: Store, id: int) -> None:
    with store.writing():
        removed = store.write("DELETE FROM idc_ratings WHERE id = ? RETURNING photo", id)
        if not removed:
            raise PlotcamError(f"there is no IDC rating {id}")
        forget_rankings(store)
    drop_picture(store, removed[0][0])


def import_idc_ratings(
    store: Store,
    path: Path,
    overrides: Mapping[str, str] | None = None,
    sheet: str | None = None,
    day_first: bool | None = None,
    trait: str | None = None,
) -> int:
    """Store every rated row, or none. Importing a file again replaces what it gave before."""
    table = read_table(path, IDC_RATING_COLUMNS, ["plot"], overrides, sheet)
    table = rated_rows(table, ("IDC", "chlorosis"), trait)
    times = table.times("time", known_zone(store) or UTC, day_first)
    placement = Placement(store)
    rated = []
    for record, at in zip(table, times, strict=True):
        if (rating := record.number("rating")) is None:
            continue
        if not (plot := record.identifier("plot")):
            raise record.error("this rating names no plot")
        rated.append((record, placement.resolve(plot), rating, at, record["file"] or path.name))
    with store.writing() as database:
        database.executemany(
            """DELETE FROM idc_ratings
               WHERE plot = ? AND taken_at IS ? AND file = ? AND photo IS NULL""",
            [(plot, epoch(at), file) for _, plot, _, at, file in rated],
        )
        for record, plot, rating, at, file in rated:
            yellow, brown, hue = map(record.number, ("yellow_pct", "brown_pct", "hue_deg"))
            try:
                add_idc_rating(
                    *(store, plot, rating),
                    taken_at=at,
                    yellow_pct=yellow,
                    brown_pct=brown,
                    hue_deg=hue,
                    file=file,
                    model=record.text("model"),
                )
            except PlotcamError as error:
                raise record.error(str(error)) from error
        forget_rankings(store)
    return len(rated)
