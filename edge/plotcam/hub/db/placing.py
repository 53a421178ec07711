"""Moving stored readings to other plots, when what decides their plots has changed.

A season has millions. But those that a stream declares to be of one plot all move together, and
`declared_plots` says where they lie, so only the readings that may have moved are read.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from plotcam.core.protocol.topics import checked_name
from plotcam.hub.db.cameras import note_model_in_use
from plotcam.hub.db.outdated import discard_rankings, mark_days, mark_period
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.readings import has_several_streams
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import Stream, retime_stream, streams
from plotcam.hub.times import DAY_S


class _Declared(NamedTuple):
    plot: str | None
    is_view: bool


class _Run(NamedTuple):
    """Where in its stream one day's readings of a declared plot lie."""

    utc_day: int
    first_seq: int
    last_seq: int

    def overlaps(self, period: range) -> bool:
        return period.start // DAY_S <= self.utc_day <= (period.stop - 1) // DAY_S


_Runs = dict[_Declared, list[_Run]]


@contextmanager
def placing(store: Store, camera: str | None = None) -> Iterator[None]:
    """A transaction that may change assignments, plots' numbers, seasons or the hub's field.

    As it ends, the readings follow. Give `camera` if only that one's assignments can change.
    """
    with store.writing():
        before = Placement(store)
        yield
        after = Placement(store)
        if vars(after) != vars(before):
            runs = _runs_by_stream(store, camera)
            for stream in streams(store, camera):
                _follow(store, stream, runs[stream.id], before, after)
            discard_rankings(store)


def set_field(store: Store, field: str, *, is_settled: bool = True) -> None:
    """Analyse this field's readings; any other's are kept, on no plot.

    A field that is not settled may give way to another: see `recording`.
    """
    with store.writing():
        store.set_setting("field_is_settled", is_settled)
        if store.field != checked_name(field, "field"):
            with placing(store):
                store.set_setting("field", field)
            note_model_in_use(store)


def note_declared_plots(store: Store, after_reading_id: int) -> None:
    """Those of the readings that were just stored."""
    store.write(
        f"""INSERT INTO declared_plots
            SELECT at / {DAY_S}, stream_id, coalesce(declared_plot, ''), is_view, min(seq), max(seq)
            FROM readings NOT INDEXED WHERE id > ? GROUP BY 1, 2, 3, 4
            ON CONFLICT DO UPDATE SET first_seq = min(first_seq, excluded.first_seq),
                last_seq = max(last_seq, excluded.last_seq)""",
        (after_reading_id,),
    )


def _runs_by_stream(store: Store, camera: str | None) -> dict[int, _Runs]:
    found: dict[int, _Runs] = defaultdict(lambda: defaultdict(list))
    for stream_id, plot, is_view, *run in store.rows(
        """SELECT stream_id, nullif(plot, ''), is_view, utc_day, first_seq, last_seq
           FROM declared_plots
           WHERE ?1 IS NULL OR stream_id IN (SELECT id FROM streams WHERE camera = ?1)""",
        (camera,),
    ):
        found[stream_id][_Declared(plot, is_view)].append(_Run(*run))
    return found


def _follow(store: Store, stream: Stream, runs: _Runs, before: Placement, after: Placement) -> None:
    moving: list[_Run] = []
    for period in after.steady_periods(before, stream.camera):
        at = period.start
        for declared, own in runs.items():
            plot = after.plot_of(stream, at, *declared)
            if plot != before.plot_of(stream, at, *declared):
                moving += (one for one in own if one.overlaps(period))
            elif plot and after.is_assigned(stream, at, plot) != before.is_assigned(
                stream, at, plot
            ):
                _outdate_if_shared(store, plot, period)
    if moving:
        seqs = min(one.first_seq for one in moving), max(one.last_seq for one in moving)
        _move(store, stream, seqs, after)


def _outdate_if_shared(store: Store, plot: str, period: range) -> None:
    """Only an assignment clears a camera that shares its plot of being a clone."""
    if has_several_streams(store, plot, period.start - DAY_S, period.stop + DAY_S):
        mark_period(store, period.start, period.stop, plot)


def _move(store: Store, stream: Stream, seqs: tuple[int, int], placement: Placement) -> None:
    moves = [
        (id, at, old, new)
        for id, at, declared, is_view, old in store.rows(
            """SELECT id, at, declared_plot, is_view, plot FROM readings
               WHERE stream_id = ? AND seq BETWEEN ? AND ?""",
            (stream.id, *seqs),
        )
        if (new := placement.plot_of(stream, at, declared, is_view)) != old
    ]
    store.write_many(
        "UPDATE readings SET plot = ? WHERE id = ?", ((new, id) for id, _, _, new in moves)
    )
    mark_days(store, ((plot, at) for _, at, *plots in moves for plot in plots))
    if any(None in plots for _, _, *plots in moves):
        retime_stream(store, stream.id)
