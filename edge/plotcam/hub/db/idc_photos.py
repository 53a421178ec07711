"""The photos behind IDC ratings, and shots of colour charts: all that rating again takes.

Clues and balances stay JSON here, since reading them loads OpenCV.
"""

from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.outdated import discard_rankings
from plotcam.hub.db.plots import checked_plot
from plotcam.hub.db.seasons import season_id
from plotcam.hub.db.store import Store

_CHANGES = "idc_photo_changes"
_LAST_CURRENT = "idc_ratings_last_current"
_SELECT = """
    SELECT digest, device, received_at, clues, id, rated_with, named_plot, is_healthy,
           plot, taken_at, photo, stretch
    FROM idc_photos LEFT JOIN idc_ratings ON id = rating_id"""


class Verdict(Struct, frozen=True, kw_only=True):
    """What rating a photo gave."""

    rating: int
    score: float
    rating_low: int
    rating_high: int
    anchor: str
    detail: str | None
    yellow_pct: float
    brown_pct: float
    hue_deg: float
    model: str
    rated_with: str


class Arrival(Struct, frozen=True, kw_only=True):
    """A photo that was sent and looked at, and is not yet under a plot."""

    digest: str  # the same however often, and under whatever name, the photo is sent
    name: str
    device: str
    received_at: int
    clues: str
    has_chart: bool
    named_plot: str | None
    quality: str
    detail: str | None
    verdict: Verdict | None


class KeptPhoto(NamedTuple):
    """From `rating_id` on, a shot of a chart has nothing."""

    digest: str
    device: str
    received_at: int
    clues: str
    rating_id: int | None
    rated_with: str | None
    named_plot: str | None
    is_healthy: bool
    plot: str | None
    taken_at: int | None
    picture: str | None
    stretch: int | None


def kept_photos(store: Store, device: str | None = None) -> list[KeptPhoto]:
    """In order of arrival."""
    query = f"{_SELECT} WHERE ?1 IS NULL OR device = ?1 ORDER BY idc_photos.rowid"
    return list(map(KeptPhoto._make, store.rows(query, (device,))))


def kept_photo(store: Store, digest: str) -> KeptPhoto | None:
    rows = store.rows(f"{_SELECT} WHERE digest = ?", (digest,))
    return KeptPhoto._make(rows[0]) if rows else None


def photo_of_rating(store: Store, rating_id: int) -> KeptPhoto | None:
    rows = store.rows(f"{_SELECT} WHERE rating_id = ?", (rating_id,))
    return KeptPhoto._make(rows[0]) if rows else None


def keep_clues(store: Store, arrival: Arrival) -> None:
    """A photo that is kept already joins the walk of the device that sent it last."""
    with store.writing():
        store.write(
            """INSERT INTO idc_photos (digest, device, received_at, clues, named_plot)
               VALUES (?1, ?2, ?3, ?4, ?5)
               ON CONFLICT DO UPDATE
               SET device = ?2, clues = ?4, named_plot = coalesce(?5, named_plot)""",
            (
                arrival.digest,
                arrival.device,
                arrival.received_at,
                arrival.clues,
                arrival.named_plot,
            ),
        )
        _note_change(store)


def add_photo_rating(
    store: Store, arrival: Arrival, verdict: Verdict, plot: str, picture: str, taken_at: int | None
) -> int:
    """For a photo whose clues are kept, and which has no rating yet."""
    with store.writing():
        [(id,)] = store.write(
            """INSERT INTO idc_ratings (plot, rating, taken_at, file, photo, season_id)
               VALUES (?, ?, ?, ?, ?, ?) RETURNING id""",
            (checked_plot(plot), verdict.rating, taken_at, arrival.name, picture, season_id(store)),
        )
        store.write("UPDATE idc_photos SET rating_id = ? WHERE digest = ?", (id, arrival.digest))
        save_verdict(store, id, verdict)
    return int(id)


def save_verdict(store: Store, rating_id: int, verdict: Verdict) -> None:
    values = asdict(verdict)
    _save_attempt(store, rating_id, values.pop("rated_with"), values)


def save_failure(store: Store, rating_id: int, rated_with: str, detail: str) -> None:
    """The rating stands, with the reason why it could not be made again."""
    _save_attempt(store, rating_id, rated_with, {"detail": detail})


def _save_attempt(store: Store, rating_id: int, rated_with: str, values: dict[str, object]) -> None:
    assignments = ", ".join(f"{column} = ?" for column in values)
    with store.writing():
        store.write(
            f"UPDATE idc_ratings SET {assignments} WHERE id = ?", (*values.values(), rating_id)
        )
        store.write(
            "UPDATE idc_photos SET rated_with = ? WHERE rating_id = ?", (rated_with, rating_id)
        )
        _note_change(store)
        discard_rankings(store)


def place_ratings(store: Store, places: Collection[tuple[int | None, int | None, int]]) -> None:
    """Each is a time, a stretch and the id of the rating that gets them."""
    if places:
        with store.writing():
            query = "UPDATE idc_ratings SET taken_at = ?, stretch = ? WHERE id = ?"
            store.write_many(query, places)
            discard_rankings(store)


def move_rating(store: Store, rating_id: int, plot: str) -> None:
    """It was the plot that was named as healthy, so a photo that leaves it is no anchor."""
    with store.writing():
        earlier = store.value("SELECT plot FROM idc_ratings WHERE id = ?", (rating_id,))
        if earlier is None:
            raise PlotcamError(f"there is no IDC rating {rating_id}")
        if earlier != checked_plot(plot):
            store.write("UPDATE idc_ratings SET plot = ? WHERE id = ?", (plot, rating_id))
            store.write("UPDATE idc_photos SET is_healthy = 0 WHERE rating_id = ?", (rating_id,))
            _note_change(store)
            discard_rankings(store)


def set_healthy(store: Store, rating_id: int, is_healthy: bool) -> None:
    with store.writing():
        query = "UPDATE idc_photos SET is_healthy = ? WHERE rating_id = ? RETURNING 1"
        if not store.write(query, (is_healthy, rating_id)):
            raise PlotcamError(f"the hub has no photo for IDC rating {rating_id}")
        _note_change(store)


def forget_photo_of(store: Store, rating_id: int) -> None:
    if store.write("DELETE FROM idc_photos WHERE rating_id = ? RETURNING 1", (rating_id,)):
        _note_change(store)


def has_rated_photos(store: Store) -> bool:
    return bool(store.value("SELECT 1 FROM idc_photos WHERE rating_id IS NOT NULL LIMIT 1"))


def photo_changes(store: Store) -> int:
    """A number that grows with each write that may change another photo's rating."""
    return int(store.setting(_CHANGES) or 0)


def last_current_state(store: Store) -> str | None:
    """The state of the photos, model and zone in which no rating was out of date."""
    state: str | None = store.setting(_LAST_CURRENT)
    return state


def note_current_state(store: Store, state: str) -> None:
    store.set_setting(_LAST_CURRENT, state)


def _note_change(store: Store) -> None:
    store.set_setting(_CHANGES, photo_changes(store) + 1)
