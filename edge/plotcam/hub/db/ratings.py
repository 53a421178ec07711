"""People's ratings of wilt, each tied to the frame that it is about."""

import json
import unicodedata
from dataclasses import dataclass
from datetime import datetime

from plotcam.core.errors import PlotcamError
from plotcam.core.scales import WILT_SCALE, nearest_grade
from plotcam.hub.db.shots import shot
from plotcam.hub.db.store import Store
from plotcam.hub.times import epoch, moment

MAX_RATER_CHARS = 64
FROM_PAGE = "page"  # the source of a blind rating


@dataclass(frozen=True)
class Rating:
    id: int
    shot_id: int
    camera: str
    capture: str
    plot: str | None
    at: datetime  # of the frame
    rater: str
    rating: float  # from 0 to 4; not whole if it has half points, or was converted
    rated_at: datetime
    source: str  # FROM_PAGE, or the import that gave it
    wilt: float | None  # the model's score of the same frame
    model: str | None
    as_written: str | None  # in an imported table
    scale: str | None  # the rater's own

    @property
    def frame(self) -> tuple[str, str]:
        return self.camera, self.capture

    @property
    def grade(self) -> int:
        return nearest_grade(self.rating)


def stored_ratings(
    store: Store, rater: str | None, model: str | None, preferred_model: str | None
) -> list[Rating]:
    """Oldest first, each with `model`'s score of its frame.

    With no `model`, that is `preferred_model`'s score if the frame has one, or else its newest.
    """
    names = _usual_spellings(store)
    own = json.dumps([one for one in names if rater and _bare(one) == _bare(rater)])
    return [
        Rating(
            id,
            shot_id,
            camera,
            capture,
            plot,
            moment(at),
            names.get(who, who),
            given,
            moment(when),
            *rest,
        )
        for id, shot_id, camera, capture, plot, at, who, given, when, *rest in store.rows(
            """SELECT ratings.id, rated.id, camera, rated.capture,
                   coalesce(scored.plot, rated.plot), coalesce(scored.at, rated.at),
                   rater, rating, rated_at, source, scored.wilt, scored.model, as_written, scale
               FROM ratings
               CROSS JOIN readings AS rated ON rated.id = reading_id
               CROSS JOIN streams ON streams.id = rated.stream_id
               LEFT JOIN readings AS scored ON scored.id = (
                   SELECT id FROM readings INDEXED BY readings_by_capture
                   WHERE current AND capture = rated.capture AND (stream_id = rated.stream_id OR (
                       at = rated.at AND model IS NOT rated.model  -- rescored in a later stream
                   )) AND stream_id IN (
                       SELECT id FROM streams AS own
                       WHERE (own.field, own.camera) = (streams.field, streams.camera)
                   )
                   AND (?2 IS NULL OR model = ?2) ORDER BY model IS ?3 DESC, id DESC LIMIT 1
               )
               WHERE ?1 IS NULL OR rater IN (SELECT value FROM json_each(?1))
               ORDER BY ratings.id""",
            (rater and own, model, preferred_model),
        )
    ]


def add_rating(
    store: Store,
    shot_id: int,
    rater: str,
    rating: int,
    *,
    rated_at: datetime | None = None,
    source: str = FROM_PAGE,
) -> int:
    """A rater may rate a frame again: that measures their consistency."""
    rater = rater.strip()
    if not 0 < len(rater) <= MAX_RATER_CHARS:
        raise PlotcamError(f"a rater's name has 1 to {MAX_RATER_CHARS} characters")
    if rating not in WILT_SCALE:
        raise PlotcamError(f"a rating of wilt is 0, 1, 2, 3 or 4, not {rating:g}")
    if shot(store, shot_id) is None:
        raise PlotcamError(f"there is no frame {shot_id} to rate")
    [(id,)] = store.write(
        """INSERT INTO ratings (reading_id, rater, rating, rated_at, source)
           VALUES (?, ?, ?, ?, ?) RETURNING id""",
        (shot_id, rater, int(rating), epoch(rated_at or store.now()), source),
    )
    return int(id)


def remove_rating(store: Store, id: int) -> None:
    if not store.write("DELETE FROM ratings WHERE id = ? RETURNING id", (id,)):
        raise PlotcamError(f"there is no rating {id}")


def raters(store: Store) -> list[str]:
    return sorted(set(_usual_spellings(store).values()))


def usual_spelling(store: Store, rater: str) -> str:
    return next((name for name in raters(store) if _bare(name) == _bare(rater)), rater)


def _usual_spellings(store: Store) -> dict[str, str]:
    """Names are stored as typed. "Ana" and "ana" are one rater, under the first that was used."""
    typed = store.rows("SELECT rater FROM ratings GROUP BY rater ORDER BY min(id)")
    firsts: dict[str, str] = {}
    return {name: firsts.setdefault(_bare(name), name) for (name,) in typed}


def _bare(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
