"""Iron chlorosis ratings by plot: from photos, or from a table."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from plotcam.core.errors import PlotcamError
from plotcam.core.scales import IDC_BY_EYE
from plotcam.hub.db.idc_photos import forget_photo_of
from plotcam.hub.db.outdated import discard_rankings, outdate_rankings
from plotcam.hub.db.pictures import drop_picture, keep_picture
from plotcam.hub.db.plots import checked_plot
from plotcam.hub.db.seasons import RATED_IN_SEASON, season_bounds, season_id
from plotcam.hub.db.store import Store
from plotcam.hub.times import PLAUSIBLE_TIMES, epoch, moment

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


def idc_values(store: Store, model: str) -> list[tuple[str, int | None, float]]:
    """The plot, time and value of each of one model's ratings, by time. A score beats a rating."""
    return store.rows(
        f"""SELECT plot, taken_at, coalesce(score, rating) FROM idc_ratings
           WHERE {RATED_IN_SEASON} AND coalesce(model, ?4) = ?5 ORDER BY taken_at""",
        (*season_bounds(store), BY_PEOPLE, model),
    )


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
    score: float | None = None,
) -> int:
    if not IDC_BY_EYE.holds(rating):
        raise PlotcamError(
            f"an IDC rating is between {IDC_BY_EYE.best} and {IDC_BY_EYE.worst}, not {rating:g}"
        )
    at = epoch(taken_at) if taken_at and epoch(taken_at) in PLAUSIBLE_TIMES else None
    checked_plot(plot)
    with store.writing():
        picture = keep_picture(store, photo) if photo else None
        season = season_id(store)
        [(id,)] = store.write(
            """INSERT INTO idc_ratings (
                   plot, rating, taken_at, yellow_pct, brown_pct, hue_deg,
                   file, model, photo, score, season_id
               ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id""",
            (plot, rating, at, yellow_pct, brown_pct, hue_deg, file, model, picture, score, season),
        )
        outdate_rankings(store)
    return int(id)


def remove_idc_rating(store: Store, id: int) -> None:
    with store.writing():
        removed = store.write("DELETE FROM idc_ratings WHERE id = ? RETURNING photo", (id,))
        if not removed:
            raise PlotcamError(f"there is no IDC rating {id}")
        forget_photo_of(store, id)
        discard_rankings(store)
    drop_picture(store, removed[0][0])
