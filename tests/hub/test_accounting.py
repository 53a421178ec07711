"""Each plot-day is used, or is left out by name and for its true reason."""

import csv
from datetime import timedelta

import pytest
from msgspec.structs import replace

from plotcam.core.errors import PlotcamError
from plotcam.hub.analysis.counting import CLAIMED_TWICE
from plotcam.hub.analysis.ranking import IDC, ranking_of
from plotcam.hub.analysis.ranking.links import ALONE, UNLINKED
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.events import EventKind
from plotcam.hub.db.placing import set_field
from plotcam.hub.db.plots import Plot, store_plots
from plotcam.hub.db.recording import record_readings
from plotcam.hub.trial.events import log_event
from tests.support.idc_ratings import add_idc_rating
from tests.support.trial import DAY, NOON, day_of_readings, exported, status

LEVELS = {"a": 1.0, "b": 2.0, "c": 3.0}
PLOTS = [f"{name}{rep}" for name in LEVELS for rep in (1, 2)]


@pytest.fixture(autouse=True)
def _sown(store):
    plots = [Plot(id, id[0], rep=id[1], is_check=id[0] == "b") for id in PLOTS]
    store_plots(store, plots)
    record_status(store, status(camera="a1"))


def shoot(store, plots, day=0, **fields):
    for plot in plots:
        wilt = LEVELS.get(plot[0], 4) - sum(plot.encode()) % 3 / 20
        names = {"camera": plot, "plot": plot, "stream": f"{day}{fields.get('model')}", **fields}
        record_readings(store, day_of_readings(wilt, DAY + timedelta(days=day), **names))


def left_out(store, trait="midday_mean", **options):
    losses = ranking_of(store, trait, **options).left_out
    return {(one.plot, one.reason): [day[-2:] for day in one.days] for one in losses}


def test_a_thin_day_is_used_if_it_links_two_plots(store):
    shoot(store, PLOTS[:5])
    shoot(store, ["a1", "c2"], day=1)
    shoot(store, ["b1"], day=2)
    ranking = ranking_of(store)
    assert "7 of 8 plot-days that the hub holds, from 6 plots on 2 days" in ranking.basis
    assert left_out(store)["b1", ALONE] == ["12"]
    assert left_out(store)["c2", "no reading came"] == ["10", "12"]
    [one] = ranking.treatments
    assert one.plot_days + len(exported(store, "left-out")) == len(PLOTS) * 3


def test_plots_that_nothing_links_to_the_trial_get_no_rank(store):
    store_plots(store, [Plot(id, id) for id in ("x", "y")])
    shoot(store, PLOTS)
    shoot(store, ["x", "y"], day=1)
    assert left_out(store)["x", UNLINKED] == ["11"]
    assert "No rank, since all of their plots are left out: x, y." in ranking_of(store).notes


def test_a_line_whose_cameras_could_not_rescore_is_named(store, command):
    shoot(store, PLOTS)
    for day in (0, 1):
        shoot(store, PLOTS[2:], day, model="m2")
    result = command("export", "ranking")
    reason = "scored by model m1, and not by m2"
    assert f"Left out ({reason}): 2 plot-days of 2 plots. a1 (a; 2026-08-10), a2" in result.stderr
    *_, row = csv.DictReader(result.stdout.splitlines())
    assert (row["genotype"], row["rank"]) == ("a", "")
    assert f"Left out ({reason}): 2 plot-days" in row["left_out"]


def test_every_other_loss_has_its_own_reason(store):
    for day in (0, 1):
        shoot(store, [plot for plot in PLOTS if day == 0 or plot[0] != "c"], day)
    shoot(store, ["a1"], camera="clone")
    shoot(store, ["c1"], 1, simulated=True)
    shoot(store, ["stray"])
    fogged = day_of_readings(day=DAY + timedelta(days=1), camera="c2", plot="c2")
    record_readings(store, [replace(one, quality="fogged", wilt=None) for one in fogged])
    hours = timedelta(hours=3)
    log_event(store, EventKind.EXCLUDE, NOON - hours, NOON + hours, plot="b1", note="sprayed")
    assert left_out(store) == {
        ("a1", CLAIMED_TWICE): ["10"],
        ("b1", "excluded"): ["10"],
        ("c1", "the readings are simulated"): ["11"],
        ("c2", "too few frames at midday"): ["11"],
        ("stray", "the plot is not in the layout"): ["10"],
    }
    excluded = "Frames that you excluded: plot b1 from 2026-08-10 10:15 to 2026-08-10 16:15"
    assert f"{excluded} (sprayed)." in ranking_of(store).notes


def test_a_ranking_names_the_field_that_it_does_not_analyse(store):
    set_field(store, "bench")
    assert len(ranking_of(store).notes) == 1
    shoot(store, PLOTS)
    assert "Readings from the field sandhills are left out" in ranking_of(store).notes[1]


def test_every_idc_visit_is_used_or_named(store):
    for day, plots, model in [(0, PLOTS, None), (2, PLOTS[:3], None), (9, ["c1"], "bundled")]:
        for plot in plots:
            rating = 1 + LEVELS[plot[0]] + day / 4
            add_idc_rating(store, plot, rating, taken_at=NOON + timedelta(days=day), model=model)
    [one] = ranking_of(store, IDC).treatments
    assert (one.days, one.plot_days, [line.genotype for line in one.genotypes]) == (2, 9, [*"abc"])
    assert left_out(store, IDC) == {
        ("c1", "rated by bundled, and not by raters"): ["19"],
        **{(plot, "not rated"): ["12"] for plot in PLOTS[3:]},
    }
    add_idc_rating(store, "a1", 2)
    assert ("a1", "the rating has no date") in left_out(store, IDC, since=DAY)


def test_checks_are_marked_and_a_plot_that_lacks_its_covariate_is_named(store, command):
    cells = dict(zip(PLOTS, ["1", "3", "2", "2", "1", "NA"], strict=True))
    store_plots(store, [Plot(id, extras={"Stand": cell}) for id, cell in cells.items()])
    shoot(store, PLOTS)
    assert [row["check"] for row in exported(store, "ranking")] == [False, True, False]
    said = command("export", "ranking", "--covariate", "stand").stderr
    assert "too little replication to correct for Stand" in said
    assert "Left out (the layout gives no Stand): 1 plot-day of 1 plot. c2 (c;" in said
    with pytest.raises(PlotcamError, match="no other column 'MG'; it has: Stand"):
        command("export", "ranking", "--covariate", "MG")
