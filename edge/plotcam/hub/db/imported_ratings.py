"""Ratings that came from tables, of wilt and of IDC alike, with what was written in each."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from plotcam.core.tables.values import parse_number
from plotcam.hub.db.outdated import discard_rankings
from plotcam.hub.db.ratings import FROM_PAGE
from plotcam.hub.db.seasons import RATED_IN_SEASON, season_bounds
from plotcam.hub.db.store import Store

RatingsTable = Literal["ratings", "idc_ratings"]

_SHARED = ("rater", "rating", "as_written", "scale", "trait", "origin", "written_at", "source")


class ImportedRating(NamedTuple):
    """One that release 0.1.0 imported has None from `as_written` to `written_at`."""

    plot: str
    at: int | None
    rater: str | None
    rating: float  # on our scale
    as_written: str | None
    scale: str | None  # None if it is as written
    trait: str | None
    origin: str | None
    written_at: str | None
    source: str  # the import that last gave it
    photo: tuple[str, str] | None = None  # the model and file, of a row from `plotcam idc`
    id: int | None = None
    details: Mapping[str, object] = {}  # to be stored in its table's other columns

    @property
    def written_value(self) -> float:
        written = parse_number((self.as_written or "").rstrip(" %"))
        return self.rating if written is None else written


def imported_wilt_ratings(store: Store) -> list[ImportedRating]:
    rows = store.rows(
        f"""SELECT coalesce(readings.plot, ratings.plot), rated_at, {", ".join(_SHARED)},
                NULL, ratings.id
            FROM ratings LEFT JOIN readings ON readings.id = reading_id
            WHERE source != ? ORDER BY ratings.id""",
        (FROM_PAGE,),
    )
    return [ImportedRating(*row) for row in rows]


def imported_idc_ratings(store: Store) -> list[ImportedRating]:
    """Those that have a date, and those of the season in view that have none."""
    found = []
    for model, file, id, *values in store.rows(
        f"""SELECT model, file, id, plot, taken_at, {", ".join(_SHARED)} FROM idc_ratings
            WHERE photo IS NULL AND (taken_at NOT NULL OR {RATED_IN_SEASON}) ORDER BY id""",
        season_bounds(store),
    ):
        rating = ImportedRating(*values)._replace(photo=model and (model, file), id=id)
        if rating.source is None:  # release 0.1.0 kept only the name of the file
            rating = rating._replace(origin=None if model else file, source=model or file or "")
        found.append(rating)
    return found


def save_imported_ratings(
    store: Store, table: RatingsTable, ratings: Iterable[ImportedRating], removed_ids: Iterable[int]
) -> None:
    """A rating with an id takes the place of the one that has it."""
    time_column = "rated_at" if table == "ratings" else "taken_at"
    with store.writing():
        store.write_many(f"DELETE FROM {table} WHERE id = ?", ((id,) for id in removed_ids))
        for rating in ratings:
            values = {name: getattr(rating, name) for name in ("id", "plot", *_SHARED)}
            values |= {time_column: rating.at, **rating.details}
            updates = ", ".join(f"{name} = excluded.{name}" for name in values)
            store.write(
                f"""INSERT INTO {table} ({", ".join(values)}) VALUES (?{", ?" * (len(values) - 1)})
                    ON CONFLICT DO UPDATE SET {updates}""",
                [*values.values()],
            )
        discard_rankings(store)
