"""Which plot a reading counts for. It is stored with the reading, and `placing` keeps it right."""

from bisect import bisect_right
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from plotcam.hub.db.seasons import season_id, seasons
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import Stream
from plotcam.hub.times import PLAUSIBLE_TIMES


class _Stay(NamedTuple):
    since: int
    board: str | None
    view: str | None
    plot: str | None


class Placement:
    """The assignments as they stand, ready to be asked about many readings."""

    def __init__(self, store: Store) -> None:
        self._field = store.field
        self._season_id, every = season_id(store), seasons(store)
        self._season_ids = [one.id for one in every]
        self._season_ends = [one.times.stop for one in every[:-1]]
        self._by_season_and_camera: dict[tuple[int, str], list[_Stay]] = defaultdict(list)
        for season, camera, *stay in store.rows(
            """SELECT season_id, camera, coalesce(since, 0), board, view, plot FROM assignments
               ORDER BY since DESC, board IS NULL, view IS NULL"""
        ):
            self._by_season_and_camera[season, camera].append(_Stay(*stay))
        numbered = store.rows("SELECT season_id, alias, id FROM plots WHERE alias IS NOT NULL")
        self._aliases: dict[tuple[int, str], str] = {(s, alias): id for s, alias, id in numbered}

    def steady_periods(self, other: "Placement", camera: str) -> list[range]:
        """All time, cut up so that within a period neither of the two moves that camera."""
        edges = {PLAUSIBLE_TIMES.start, PLAUSIBLE_TIMES.stop}
        for one in (self, other):
            edges.update(one._season_ends)
            for season in one._season_ids:
                stays = one._by_season_and_camera.get((season, camera), ())
                edges.update(stay.since for stay in stays)
        return [range(start, end) for start, end in pairwise(sorted(edges))]

    def plot_of(
        self, stream: Stream, at: int, declared_plot: str | None, is_view: bool
    ) -> str | None:
        if at not in PLAUSIBLE_TIMES or not (stream.field == self._field or stream.from_folder):
            return None
        return self.plot_of_camera(stream.camera, stream.board, at, declared_plot, is_view)

    def plot_of_camera(
        self, camera: str, board: str | None, at: int, declared_plot: str | None, is_view: bool
    ) -> str | None:
        """A camera that nobody has placed stands for a plot of its own name.

        Views are taken down with their camera, but never pooled on the plot that it was given.
        """
        view, is_up = declared_plot if is_view else None, False
        for stay in self._by_season_and_camera.get((self._season_at(at), camera), ()):
            if stay.since > at or stay.board not in (None, board):
                continue
            if stay.view == view:
                return stay.plot and self.resolve(stay.plot, at)
            if stay.view is None:
                if stay.plot is None and not is_up:
                    return None
                is_up = True
        return self.resolve(declared_plot or camera, at)

    def is_assigned(self, stream: Stream, at: int, plot: str) -> bool:
        """Whether the user has put it, or one of its views, on that plot by then."""
        stays = self._by_season_and_camera.get((self._season_at(at), stream.camera), ())
        return any(
            stay.plot and self.resolve(stay.plot, at) == plot
            for stay in stays
            if stay.since <= at and stay.board in (None, stream.board)
        )

    def resolve(self, plot: str, at: int | None = None) -> str:
        """The layout's id for a plot that may be named by its number, then or in this season."""
        return self._aliases.get(
            (self._season_id if at is None else self._season_at(at), plot), plot
        )

    def _season_at(self, at: int) -> int:
        return self._season_ids[bisect_right(self._season_ends, at)]
