"""Iron chlorosis ratings by plot: from photos, or from a table."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.idc_photos import forget_photo_of
from plotcam.hub.db.outdated import discard_rankings
from plotcam.hub.db.pictures import drop_picture
from plotcam.hub.db.seasons import RATED_IN_SEASON, season_bounds
from plotcam.hub.db.store import Store
from plotcam.hub.times import moment

BY_PEOPLE = "raters"  # stands for the model of ratings that were given by eye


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
    score: float | None  # the rating before it is rounded
    rating_low: int | None  # the range that it could be, given the photo's white balance
    rating_high: int | None
    anchor: str | None  # what that white balance rests on
    detail: str | None
    as_written: str | None  # in an imported table
    scale: str | None  # that it was converted from
    trait: str | None  # as that table calls it
    rater: str | None
    stretch: int | None  # ratings of one table, or of the hub's photos, that may share a cast


class IdcValue(NamedTuple):
    """What a ranking needs of a rating."""

    plot: str
    at: int | None
    value: float  # the score, or with none the rating
    hue_deg: float | None
    anchor: str | None
    stretch: int | None
    scale: str | None
    source: str | None  # the import that gave it


def idc_ratings(store: Store, plot: str | None = None) -> list[IdcRating]:
    """Of the season in view, in the order in which they were stored."""
    columns = IdcRating.__match_args__
    query = f"SELECT {', '.join(columns)} FROM idc_ratings WHERE {RATED_IN_SEASON}"
    ratings = []
    for row in store.rows(
        f"{query} AND (?4 IS NULL OR plot = ?4) ORDER BY id", (*season_bounds(store), plot)
    ):
        values = dict(zip(columns, row, strict=True))
        values["taken_at"] = moment(values["taken_at"])
        values["photo"] = values["photo"] and store.data_dir / values["photo"]
        ratings.append(IdcRating(**values))
    return ratings


def idc_photo(store: Store, id: int) -> Path | None:
    name = store.value("SELECT photo FROM idc_ratings WHERE id = ?", (id,))
    return store.data_dir / name if name else None


def idc_models(store: Store) -> list[str]:
    """The one that has rated most plots first."""
    query = f"""SELECT coalesce(model, ?4) FROM idc_ratings WHERE {RATED_IN_SEASON}
        GROUP BY 1 ORDER BY count(DISTINCT plot) DESC, max(id) DESC"""
    return [model for (model,) in store.rows(query, (*season_bounds(store), BY_PEOPLE))]


def idc_values(store: Store, model: str) -> list[IdcValue]:
    """One model's ratings, by time."""
    rows = store.rows(
        f"""SELECT plot, taken_at, coalesce(score, rating), hue_deg, anchor, stretch, scale, source
            FROM idc_ratings WHERE {RATED_IN_SEASON} AND coalesce(model, ?4) = ?5
            ORDER BY taken_at""",
        (*season_bounds(store), BY_PEOPLE, model),
    )
    return list(map(IdcValue._make, rows))


def remove_idc_rating(store: Store, id: int) -> None:
    with store.writing():
        removed = store.write("DELETE FROM idc_ratings WHERE id = ? RETURNING photo", (id,))
        if not removed:
            raise PlotcamError(f"there is no IDC rating {id}")
        forget_photo_of(store, id)
        discard_rankings(store)
    drop_picture(store, removed[0][0])
