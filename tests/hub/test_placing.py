"""A change of assignments, numbers or seasons moves the readings that it must, and no others."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest

from plotcam.core.errors import PlotcamError
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.assignments import add_assignment, assignments, remove_assignment
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.events import EventKind, add_event
from plotcam.hub.db.outdated import are_days_outdated, mark_days
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.placing import set_field
from plotcam.hub.db.plots import Plot, store_plots
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.seasons import in_season_of
from plotcam.hub.db.streams import find_stream, retime_stream, streams
from plotcam.hub.imports.seasons import record_join, record_start
from plotcam.hub.imports.undo import undo_import
from plotcam.hub.times import epoch
from plotcam.hub.trial.events import log_event
from plotcam.hub.trial.location import Place
from tests.support.trial import DAY, FIELD, NOON, exported, reading, simulate_trial, status

TIMES = [NOON + timedelta(days=day, hours=hour) for day in range(4) for hour in (-1, 0, 1)]
CAMERAS = {"cam-1": ["1"], "cam-2": ["2", "3"], "cam-3": [None], "cam-4": ["1"]}


def shoot(store):
    """With views, a camera that names no plot, two on one plot, and a late correction."""
    for camera, plots in CAMERAS.items():
        record_status(store, status(camera=camera))
        shots = [(at, plot, f"{at} {plot}") for at in TIMES for plot in plots]
        view = (0, 0, 0.5, 0.5) if plots[1:] else None
        record_readings(
            store,
            [
                reading(seq, at, camera=camera, plot=plot, capture=capture, view=view, board="b1")
                for seq, (at, plot, capture) in enumerate([*shots, shots[0]], 1)
            ],
        )


def change_something(store, draw):
    at, camera = draw.choice(TIMES), draw.choice(list(CAMERAS))
    season = in_season_of(store, epoch(at))
    match draw.randrange(11):
        case 0 | 1:
            plot, view = draw.choice(["1", "2", "a", None]), draw.choice([None, None, "2"])
            board = draw.choice([None, None, "b1", "b2"])
            add_assignment(season, camera, plot, draw.choice([at, None]), board, view)
        case 2:
            for one in assignments(season)[:1]:
                remove_assignment(store, one.id)
        case 3:
            numbered = zip("abc", draw.sample("1234", 3), strict=True)
            treatments = draw.choices(["dry", "wet"], k=3)
            plots = [Plot(id, None, treatments.pop(), number=number) for id, number in numbered]
            store_plots(season, plots, replace=True)
        case 4 | 5:
            place = draw.choice([None, Place(35, -60)])
            record_start(store, str(draw.random()), at.date(), place)
        case 6:
            record_join(season)
        case 7:
            undo_import(store)
        case 8:
            set_field(store, "other")
            set_field(store, FIELD)
        case 9:
            end, treatment = draw.choice([(None, None), (at + timedelta(days=2), "dry")])
            scope = {"plot": None if treatment else "1", "treatment": treatment}
            add_event(store, EventKind.EXCLUDE, at, end, **scope, amount_mm=None, note="")
        case 10:  # a second board's backlog, which comes in any order
            seq, plot = draw.randrange(1, 10**6), draw.choice(["1", "2", None])
            late = reading(seq, at, camera=camera, plot=plot, stream="s2", board="b2")
            record_readings(store, [late])


def stream_times(store):
    return store.rows("SELECT id, first_at, last_at, moved_at FROM streams")


def made_days(store):
    refresh_days(store)
    return store.rows("SELECT * FROM days")


@pytest.mark.parametrize("seed", range(4))
def test_any_changes_leave_what_working_it_all_out_afresh_would(store, seed):
    shoot(store)
    draw = random.Random(seed)
    for _ in range(25):
        with suppress(PlotcamError):
            change_something(store, draw)
        placement = Placement(store)
        rows = store.rows("SELECT plot, stream_id, at, declared_plot, is_view FROM readings")
        for plot, stream_id, *declared in rows:
            assert plot == placement.plot_of(find_stream(store, stream_id), *declared)
        times = stream_times(store)
        for stream in streams(store):
            retime_stream(store, stream.id)
        assert stream_times(store) == times
        days = made_days(store)
        store.write("DELETE FROM days")
        mark_days(store, [(plot, at) for plot, _, at, *_ in rows])
        assert made_days(store) == days


def test_a_change_that_moves_no_reading_remakes_no_day(store):
    simulate_trial(store, genotypes=2, blocks=2)
    add_assignment(store, "cam-1", "1", None, None, None)
    store_plots(store, [Plot("2", number="202")])
    record_start(store, "late", DAY + timedelta(days=1))
    record_join(store)
    undo_import(store)
    assert not are_days_outdated(store)


def test_a_new_number_remakes_only_the_plots_that_it_names(store):
    simulate_trial(store, genotypes=2, blocks=2)
    store_plots(store, [Plot("north-2", number="2")], replace=True)
    assert {plot for (plot,) in store.rows("SELECT plot FROM stale_days")} == {"2", "north-2"}


@pytest.mark.parametrize("new", [Plot("2"), Plot("N2", number="2")])
def test_a_plot_that_gets_another_id_keeps_its_exclusions_and_cameras(store, new):
    simulate_trial(store, genotypes=2, blocks=2, days=1)
    store_plots(store, [Plot("north-2", number="2"), Plot("north-3", number="3")], replace=True)
    log_event(store, EventKind.EXCLUDE, DAY, plot="north-2")
    add_assignment(store, "cam-3", "north-2", None, None, None)

    store_plots(store, [new], replace=True)

    usable = {row["plot"]: bool(row["usable"]) for row in exported(store, "days")}
    assert usable == {"1": True, new.id: False, "4": True}
