"""Season traits, on simulated seasons whose genotypes are known."""

from datetime import datetime, time, timedelta
from statistics import correlation

import pytest

from plotcam.demo.scene import Genotype
from plotcam.demo.season import SimulatedSeason
from plotcam.hub.analysis.ranking import ranking_of
from plotcam.hub.analysis.season import SEASON_TRAITS
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.events import EventKind, add_event
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.store import Store
from plotcam.hub.db.weather import WeatherRow
from plotcam.hub.exports import ExportOptions
from plotcam.hub.trial.weather import record_weather
from tests.support.pages import lay_out
from tests.support.seasons import LAST_DAY, grow_trial, true_traits
from tests.support.trial import DAY, FIELD, SCHEDULE, day_of_readings, exported, status

HARDY = Genotype(1.0, 0.5, 99, 0.9, 5)


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("grown")) as store:
        yield store, *grow_trial(store, 8, 2, 18, storm_days=[9], slots_apart=2, noise=0.15)


def days_of(store, *wilts, plot="p1"):
    """Each is a day's wilt as `day_of_readings` takes it, or None for a day with no frames."""
    record_status(store, status(camera=f"cam-{plot}"))
    for number, wilt in enumerate(wilts):
        if wilt is not None:
            day, names = DAY + timedelta(days=number), {"plot": plot, "camera": f"cam-{plot}"}
            record_readings(store, day_of_readings(wilt, day, 1 + 100 * number, **names))


def water(store, number, amount_mm=None, **whose):
    at = datetime.combine(DAY + timedelta(days=number), time(6), SCHEDULE.zone)
    whose = {"plot": None, "treatment": None, **whose}
    add_event(store, EventKind.IRRIGATION, at, None, amount_mm=amount_mm, note="", **whose)


def by_plot(store, trait):
    return {row["plot"]: row[trait] for row in exported(store, "season")}


@pytest.mark.parametrize(
    ("trait", "tolerance"),
    {
        "wilt_area": 1.5,
        "days_to_wilt": 1,
        "recovery_pct": 6,
        "mean_onset_h": 1,
        "vpd_threshold_kpa": 0.2,
        "vpd_slope": 0.15,
        "days_to_closure": 0.5,
    }.items(),
)
def test_each_trait_is_found_again_and_ranked_with_the_best_first(grown, trait, tolerance):
    store, known, season = grown
    ranking = ranking_of(store, trait)
    lines = ranking.treatments[0].genotypes
    truths = [true_traits(season, known[line.genotype])[trait] for line in lines]
    estimates = [line.estimate for line in lines]
    assert correlation(truths, estimates) > 0.85
    errors = sorted(abs(a - b) for a, b in zip(truths, estimates, strict=True))
    assert errors[len(errors) // 2] < tolerance
    assert estimates == sorted(estimates, reverse=not SEASON_TRAITS[trait].is_lower_better)
    assert "16 of 16 plots, over 18 days" in ranking.basis


def test_days_give_the_vpd_the_days_since_water_and_the_cover(grown):
    store, _, season = grown
    days = exported(store, "days", ExportOptions(plot="1"))
    assert [day["days_since_water"] for day in days] == list(range(18))  # 2.4 mm is no watering
    assert all(2.2 < day["midday_vpd_kpa"] < 3.6 for day in days)
    assert days[0]["cover_pct"] < 60 < 90 < days[-1]["cover_pct"]
    assert [day["day"] for day in days if day["stormy"]] == [season.day(9)]


def test_the_area_bridges_a_lost_day_but_not_half_a_season(store):
    days_of(store, 0, 1, 1.5, 1, 1, plot="whole")
    days_of(store, 0, 1, None, 1, 1, plot="gap")
    days_of(store, 0, 1, plot="short")
    assert by_plot(store, "wilt_area") == {"whole": 4, "gap": 3.5, "short": None}


@pytest.mark.parametrize("lost", [(2, 3), (6, 7), (0, 4)])
def test_losing_the_hardest_days_is_no_advantage_in_area(store, lost):
    season = [0.4, 0.4, 1.6, 1.8, 0.6, 0.4, 1.4, 2]
    for plot, scale in (("mild", 0.5), ("harsh", 1.5)):
        days_of(store, *(scale * wilt for wilt in season), plot=plot)
    days_of(store, *(None if n in lost else wilt for n, wilt in enumerate(season)), plot="broken")
    assert by_plot(store, "wilt_area") == {"mild": 3.7, "broken": 7.4, "harsh": 11.1}


@pytest.mark.parametrize("calm_wilt", [0, 0.1])
def test_a_plot_that_saw_only_calm_days_gets_no_area_for_a_drought(store, calm_wilt):
    for plot in ("a", "b"):
        days_of(store, *[0.05] * 6, 2, 2, plot=plot)
    days_of(store, *[calm_wilt] * 6, None, None, plot="broken")
    areas = by_plot(store, "wilt_area")
    assert areas["broken"] is None
    assert areas["a"] == pytest.approx(3.275, abs=0.01)


def test_a_line_that_had_closed_before_the_frames_began_ranks_first_on_closure(store):
    lay_out(store, "plot,genotype\n" + "".join(f"{n},{'EML'[n % 3]}\n" for n in range(6)))
    record_status(store, status())
    for plot in range(6):
        for number in range(8):
            day, cover_pct = DAY + timedelta(days=number), 85 - 8 * (plot % 3) - plot + 2 * number
            fields = {"plot": str(plot), "camera": f"cam-{plot}", "cover_pct": cover_pct}
            record_readings(store, day_of_readings(0, day, 1 + 100 * number, **fields))
    lines = ranking_of(store, "days_to_closure").treatments[0].genotypes
    assert [(line.genotype, line.plots) for line in lines] == [("E", 2), ("M", 2), ("L", 2)]


def test_days_to_wilt_run_from_each_plots_own_last_water(store):
    lay_out(store, "plot,treatment\na,dry\nb,dry\nc,dry\nd,dry\ne,wet\n")
    days_of(store, 3, 0, 0, 3, 3, plot="a")  # the first day's wilt is of the spell before
    days_of(store, 0, 0, 0, 0, 3, plot="b")
    days_of(store, 0, 0, 0, None, 3, plot="c")
    days_of(store, 0, 0, 0, 0, 0, plot="d")
    days_of(store, 0, 0, 0, 0, 3, plot="e")
    assert "no irrigation or rain is recorded" in by_plot(store, "note")["a"]
    water(store, 0)
    water(store, 1, amount_mm=2)
    water(store, 2, treatment="Wet")
    assert by_plot(store, "days_to_wilt") == {"a": 3, "b": 4, "c": None, "d": None, "e": 2}
    assert "outlasted the dry spell" in by_plot(store, "note")["d"]


def test_a_stations_rain_counts_as_water_once_a_day_has_enough(store):
    days_of(store, 0, 0, 0, 3)
    night = datetime.combine(DAY + timedelta(days=1), time(1), SCHEDULE.zone)
    for hour in range(2):
        at = night + timedelta(hours=hour)
        period = {"rain_from": int(at.timestamp()) - 3600, "rain_until": int(at.timestamp())}
        assert by_plot(store, "days_to_wilt") == {"p1": None}
        record_weather(store, [WeatherRow.of(at, {"rain_mm": 3, **period})])
    assert by_plot(store, "days_to_wilt") == {"p1": 2}


def test_recovery_is_a_share_and_leaves_out_nights_with_water(store):
    def day(morning, midday):
        return lambda hours: morning if hours < -2.5 else midday

    days_of(store, day(0, 2), day(0.5, 2), day(0.5, 2), day(0, 0))
    water(store, 3)
    assert by_plot(store, "recovery_pct") == {"p1": 75}


def test_a_line_that_never_wilts_has_no_value_and_still_ranks_first(store):
    weak, fair = Genotype(1, 1.5, 1, 0.9, 5), Genotype(1.2, 1.4, 3, 0.9, 5)
    plots = {str(n): genotype for n, genotype in enumerate([HARDY, weak, fair] * 2)}
    lay_out(store, "plot,genotype\n" + "".join(f"{n},{'HWF'[n % 3]}\n" for n in range(6)))
    record_status(store, status())
    SimulatedSeason(plots, LAST_DAY, 9, "m1", slots_apart=2, field_name=FIELD).write(store)
    for trait in ("days_to_wilt", "mean_onset_h", "vpd_threshold_kpa", "vpd_slope"):
        ranking = ranking_of(store, trait)
        assert by_plot(store, trait)["0"] is None
        assert ranking.treatments[0].genotypes[0].genotype == "H"
        assert any(note.startswith("Ranked on a bound") for note in ranking.notes)


def test_what_the_data_cannot_carry_is_withheld_with_its_reason(store, command):
    days_of(store, 3, 3)
    [row] = exported(store, "season")
    assert [trait for trait in SEASON_TRAITS if row[trait] is not None] == ["mean_onset_h"]
    assert "vpd_slope: no weather covers its days of stress" in row["note"]
    assert "wilt_area: fewer than 3 days" in row["note"]
    assert (
        "no frame gives its cover"
        in command("export", "ranking", "--trait", "days_to_closure").stderr
    )
