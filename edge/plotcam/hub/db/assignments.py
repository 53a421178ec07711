"""Which camera has stood on which plot, and since when. An assignment ends with its season."""

from dataclasses import dataclass
from datetime import datetime

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.placing import placing
from plotcam.hub.db.seasons import season_bounds, season_id
from plotcam.hub.db.store import Store
from plotcam.hub.times import as_written, epoch, moment


@dataclass(frozen=True)
class Assignment:
    id: int
    camera: str
    plot: str | None  # None: taken down
    since: datetime | None  # None: from the season's start
    board: str | None  # to tell apart two Pis that share a name
    view: str | None  # only the view that the camera's config gives this plot


def assignments(store: Store, camera: str | None = None) -> list[Assignment]:
    return [
        Assignment(id, name, plot, moment(since), board, view)
        for id, name, plot, since, board, view in store.rows(
            """SELECT id, camera, plot, since, board, view FROM assignments
               WHERE season_id = ?2 AND (?1 IS NULL OR camera = ?1) ORDER BY camera, since""",
            (camera, season_id(store)),
        )
    ]


def find_assignment(store: Store, id: int) -> Assignment:
    query = "SELECT camera, plot, since, board, view FROM assignments WHERE id = ?"
    if not (rows := store.rows(query, (id,))):
        raise PlotcamError(f"there is no assignment {id}")
    [(camera, plot, since, board, view)] = rows
    return Assignment(id, camera, plot, moment(since), board, view)


def add_assignment(
    store: Store,
    camera: str,
    plot: str | None,
    since: datetime | None,
    board: str | None,
    view: str | None,
) -> int:
    """It replaces one with the same camera, time, board and view."""
    with placing(store, camera):
        key = season_id(store), camera, epoch(since), board, view
        store.write(
            """DELETE FROM assignments
               WHERE (season_id, camera, since, board, view) IS (?, ?, ?, ?, ?)""",
            key,
        )
        [(id,)] = store.write(
            """INSERT INTO assignments (
                   season_id, camera, since, board, view, plot, made_at, written_since
               ) VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id""",
            (*key, plot, store.now_s(), since and as_written(since)),
        )
    return int(id)


def views_since(store: Store, camera: str, since: datetime | None) -> set[str | None]:
    """The views that its frames have been of in this season. None stands for a frame of no view."""
    _, start, end = season_bounds(store)
    rows = store.rows(
        """SELECT DISTINCT iif(is_view, declared_plot, NULL)
           FROM streams CROSS JOIN readings ON stream_id = streams.id
           WHERE camera = ? AND at >= ? AND at < ? AND NOT missed""",
        (camera, max(start, epoch(since) or 0), end),
    )
    return {view for (view,) in rows}


def remove_assignment(store: Store, id: int) -> None:
    with store.writing(), placing(store, find_assignment(store, id).camera):
        store.write("DELETE FROM assignments WHERE id = ?", (id,))
