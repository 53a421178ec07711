"""Which plot a reading belongs to: dated assignments, which win over a camera's own config."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.topics import checked_name
from plotcam.hub.analysis.staleness import forget_rankings, mark_stale
from plotcam.hub.store import Store, epoch, moment

MAX_ID_CHARS = 64

# Outside these years a time is nonsense, and some cannot even be put on a calendar.
PLAUSIBLE_TIMES = range(86_400 * 366, 86_400 * 366 * 200)


@dataclass(frozen=True)
class Assignment:
    id: int
    camera: str
    plot: str | None  # None: taken down
    since: datetime | None  # None: from the start
    board: str | None  # to tell apart two Pis that share a name


class Source(NamedTuple):
    """A row of `streams`, as far as it decides the plot."""

    id: int
    field: str
    camera: str
    board: str | None
    from_folder: bool


SOURCE_COLUMNS = ", ".join(Source._fields)


class Placement:
    """The assignments as they stand, ready to be asked about many readings."""

    def __init__(self, store: Store) -> None:
        self._field = store.setting("field")
        self._by_camera: dict[str, list[tuple[int, str | None, str | None]]] = defaultdict(list)
        for camera, since, board, plot in store.rows(
            """SELECT camera, coalesce(since, 0), board, plot FROM assignments
               ORDER BY since DESC, board IS NULL"""
        ):
            self._by_camera[camera].append((since, board, plot))
        self._aliases = dict(store.rows("SELECT alias, id FROM plots WHERE alias IS NOT NULL"))

    def plot_of(self, source: Source, at: int, declared_plot: str | None) -> str | None:
        if at not in PLAUSIBLE_TIMES or not (source.field == self._field or source.from_folder):
            return None
        return self.plot_of_camera(source.camera, source.board, at, declared_plot)

    def plot_of_camera(
        self, camera: str, board: str | None, at: int, declared_plot: str | None
    ) -> str | None:
        """A camera that nobody has placed stands for a plot of its own name."""
        for since, only_board, plot in self._by_camera.get(camera, ()):
            if since <= at and only_board in (None, board):
                return plot and self.resolve(plot)
        return self.resolve(declared_plot or camera)

    def resolve(self, plot: str) -> str:
        """The layout's id for a plot that may be named by its number."""
        return str(self._aliases.get(plot, plot))


def assignments(store: Store, camera: str | None = None) -> list[Assignment]:
    return [
        Assignment(id, name, plot, moment(since), board)
        for id, name, plot, since, board in store.rows(
            "SELECT * FROM assignments WHERE ?1 IS NULL OR camera = ?1 ORDER BY camera, since",
            camera,
        )
    ]


def assign(
    store: Store,
    camera: str,
    plot: str | None,
    since: datetime | None = None,
    board: str | None = None,
) -> int:
    """Put a camera on a plot, past readings included. Saying it again corrects it."""
    key = checked_name(camera, "camera"), epoch(since), board
    if plot is not None:
        checked_plot(plot)
    with store.writing():
        store.write("DELETE FROM assignments WHERE camera = ? AND since IS ? AND board IS ?", *key)
        [(id,)] = store.write(
            "INSERT INTO assignments (camera, since, board, plot) VALUES (?, ?, ?, ?) RETURNING id",
            *(*key, plot),
        )
        place_readings(store, camera)
    return int(id)


def unassign(store: Store, id: int) -> None:
    with store.writing():
        removed = store.write("DELETE FROM assignments WHERE id = ? RETURNING camera", id)
        if not removed:
            raise PlotcamError(f"there is no assignment {id}")
        place_readings(store, removed[0][0])


def set_field(store: Store, field: str) -> None:
    """Analyse this field's readings. Those of any other are only kept."""
    with store.writing():
        if store.setting("field") != checked_name(field, "field"):
            store.set_setting("field", field)
            place_readings(store)


def place_readings(store: Store, camera: str | None = None) -> None:
    """Work out afresh the plot of every reading of one camera, or of all."""
    with store.writing() as database:
        placement = Placement(store)
        sources = f"SELECT {SOURCE_COLUMNS} FROM streams WHERE ?1 IS NULL OR camera = ?1"
        for source in map(Source._make, store.rows(sources, camera)):
            moves = [
                (id, at, old, new)
                for id, at, declared, old in store.rows(
                    "SELECT id, at, declared_plot, plot FROM readings WHERE stream_id = ?",
                    source.id,
                )
                if (new := placement.plot_of(source, at, declared)) != old
            ]
            database.executemany(
                "UPDATE readings SET plot = ? WHERE id = ?", ((new, id) for id, _, _, new in moves)
            )
            mark_stale(store, ((plot, at) for _, at, *plots in moves for plot in plots))
        forget_rankings(store)


def checked_plot(plot: str) -> str:
    if not 0 < len(plot) <= MAX_ID_CHARS:
        raise PlotcamError(f"a plot's id has 1 to {MAX_ID_CHARS} characters, not {len(plot)}")
    return plot
