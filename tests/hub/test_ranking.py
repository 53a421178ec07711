"""The ranking recovers what was put in, and declines when it cannot know."""

import json
import random
from datetime import timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from plotcam.core.errors import PlotcamError
from plotcam.hub.analysis.ranking import IDC, ranking_of, refit_rankings
from plotcam.hub.analysis.ranking.evidence import DAY_MEASURES
from plotcam.hub.analysis.ranking.genotypes import rank_treatments
from plotcam.hub.analysis.ranking.results import Observation
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.idc_ratings import remove_idc_rating
from plotcam.hub.db.outdated import outdate_rankings
from plotcam.hub.db.plots import Plot
from plotcam.hub.db.rankings import kept_queries
from plotcam.hub.db.recording import record_readings
from plotcam.hub.imports.idc import import_idc_ratings
from plotcam.hub.imports.plots import import_layout
from tests.support.idc_ratings import add_idc_rating
from tests.support.trial import DAY, NOON, Trial, exported, simulate_trial

WILT = DAY_MEASURES["midday_mean"]


def rank(values, **plot_fields):
    """`values` maps a genotype to its plots' values, one for each block, on one day."""
    cells = [(name, str(n), v) for name, row in values.items() for n, v in enumerate(row)]
    plots = [Plot(name + block, name, block=block, **plot_fields) for name, block, _ in cells]
    observed = [Observation(name + block, "d", value, value) for name, block, value in cells]
    [ranking] = rank_treatments(observed, plots, WILT).treatments
    return ranking


def order(ranking):
    return [entry.genotype for entry in ranking.genotypes]


def test_known_effects_are_recovered_through_missing_data(store):
    trial = simulate_trial(store, genotypes=15, blocks=3, days=4, lost_share=0.2)
    assert sum(day["midday_mean"] is None for day in exported(store, "days")) > 20
    [ranking] = ranking_of(store).treatments
    true = [trial.effects[name] for name in order(ranking)]
    slope, _ = np.polyfit(true, [entry.estimate for entry in ranking.genotypes], 1)
    assert np.corrcoef(true, [entry.estimate for entry in ranking.genotypes])[0, 1] > 0.95
    assert slope == pytest.approx(1, abs=0.15)
    assert [entry.rank for entry in ranking.genotypes] == list(range(1, 16))


def test_missing_the_hard_days_is_no_advantage():
    levels, weather = {"a": 1.0, "b": 1.2, "c": 1.4, "d": 1.6}, [0, 0.1, 1.5, 1.6]
    plots = [Plot(f"{name}{n}", name, rep=str(n)) for name in levels for n in range(2)]
    observed = [
        Observation(plot.id, str(day), levels[plot.genotype] + effect, 2)
        for plot in plots
        for day, effect in enumerate(weather)
        if plot.genotype != "d" or day < 2
    ]
    [ranking] = rank_treatments(observed, plots, WILT).treatments
    assert [(g.genotype, g.estimate) for g in ranking.genotypes] == [
        (name, round(level + 0.8, 3)) for name, level in levels.items()
    ]
    assert min(ranking.genotypes, key=lambda entry: entry.raw_mean).genotype == "d"


def test_a_good_line_in_a_dry_block_is_not_punished():
    draw = random.Random(1)
    cells = [("good", 1.0, "dry")] * 2 + [("poor", 1.5, "wet")] * 2
    cells += [(f"check{n}", 0.5 + n / 2, block) for n in range(5) for block in ("dry", "wet")]
    plots = [Plot(str(n), name, block=block) for n, (name, _, block) in enumerate(cells)]
    observed = [
        Observation(str(n), "d", level + (block == "dry") + draw.gauss(0, 0.03), 2)
        for n, (_, level, block) in enumerate(cells)
    ]
    by_name = {
        g.genotype: g for g in rank_treatments(observed, plots, WILT).treatments[0].genotypes
    }
    assert by_name["good"].raw_mean > by_name["poor"].raw_mean
    assert by_name["poor"].estimate - by_name["good"].estimate == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"a": [0.1, 0.2], "b": [0.3, 0.3], "c": [0.0, 0.1]}, "too little stress"),
        ({"a": [1], "b": [2], "c": [3]}, "too little replication"),
        ({"a": [1, 1.1], "b": [2], "c": [3]}, "too little replication"),
        ({"a": [1, 2, 3]}, "fewer than two"),
        ({"a": [1, 2, 3], "b": [2, 3, 1], "c": [3, 1, 2]}, "differ no more"),
        ({"a": [2, 2], "b": [2, 2], "c": [2, 2]}, "differ no more"),
    ],
)
def test_it_says_when_it_cannot_rank(values, cause):
    ranking = rank(values)
    assert cause in ranking.refusal
    assert [(g.rank, g.estimate) for g in ranking.genotypes] == [(None, None)] * len(values)
    means = sorted(map(np.mean, values.values()))
    assert [g.raw_mean for g in ranking.genotypes] == pytest.approx(means)


@pytest.mark.parametrize("noise", [0, 1e-5, 1e-3, 0.03])
def test_replicates_may_agree_as_closely_as_they_like(noise):
    draw = random.Random(1)
    levels = {"a": 3, "b": 1, "c": 2}
    ranking = rank({k: [v + draw.gauss(0, noise) for _ in range(3)] for k, v in levels.items()})
    assert [g.estimate for g in ranking.genotypes] == pytest.approx([1, 2, 3], abs=0.05)


def test_equal_estimates_share_a_rank():
    ranking = rank({"a": [1, 1.2, 1], "b": [2, 2.2, 2.1], "c": [2.1, 2.2, 2], "d": [3, 3.3, 3]})
    assert [entry.rank for entry in ranking.genotypes] == [1, 2, 2, 4]


def test_intervals_stay_on_the_scale():
    ranking = rank({"a": [0, 0.4], "b": [2.5, 1.5], "c": [4, 3.5]})
    assert (ranking.genotypes[0].low, ranking.genotypes[-1].high) == (0, 4)


@pytest.mark.parametrize(("genotypes", "reps", "has_one"), [(4, 4, 0), (6, 2, 0), (6, 3, 1)])
def test_too_little_data_gets_no_heritability(genotypes, reps, has_one):
    draw = random.Random(1)
    ranking = rank(
        {str(n): [draw.gauss(n / 2, 0.1) for _ in range(reps)] for n in range(genotypes)}
    )
    assert (ranking.refusal, ranking.heritability is not None) == (None, has_one)


def test_one_wilted_plot_among_many_calm_ones_is_stress():
    values = {f"calm{n}": [0.1, 0.2 - n / 100] for n in range(12)}
    ranking = rank({"alone": [4, 0.6], **values, "also": [0.7, 0.7]})
    assert (ranking.refusal, order(ranking)[-1]) == (None, "alone")


def test_treatments_are_ranked_apart():
    plots, observed = [], []
    for treatment, levels in (("dry", (1, 2, 3)), ("late", (3, 2, 1)), ("wet", (0, 0.1, 0.2))):
        for name, level in zip("abc", levels, strict=True):
            for rep in "12":
                plots.append(Plot(treatment + name + rep, name, treatment, rep=rep))
                observed.append(Observation(plots[-1].id, "d", level, level))
    dry, late, wet = rank_treatments(observed, plots, WILT).treatments
    assert (order(dry), order(late)) == (list("abc"), list("cba"))
    assert "too little stress" in wet.refusal


@pytest.mark.parametrize(
    ("place", "said"),
    [
        (lambda name, n: (n, n), None),
        (
            lambda name, n: (n, name),
            "blocks share too few genotypes, so they are not accounted for",
        ),
        (
            lambda name, n: (f"{name}{n}", ""),
            "reps share too few genotypes, so they are not accounted for",
        ),
    ],
)
def test_it_says_what_of_the_layout_it_could_not_account_for(store, table, command, place, said):
    cells = [(name, n, level + n / 10) for level, name in enumerate("abc", 2) for n in range(3)]
    lines = ["{}{},{},{},{},{}".format(g, n, g, *place(g, n), value) for g, n, value in cells]
    path = table("\n".join(["plot,line,rep,block,idc", *lines]))
    import_layout(store, path)
    import_idc_ratings(store, path)
    assert {row["note"] for row in exported(store, "idc-ranking")} == {said}
    assert command("export", "idc-ranking").stderr.splitlines()[1:] == (
        [f"Take care: {said}."] if said else []
    )


def test_a_fit_that_a_correction_overtakes_is_not_shown(store, table):
    trial = simulate_trial(store, genotypes=4, days=1)
    ranking_of(store)
    outdate_rankings(store)

    def correct_the_layout():  # the clock is read as a fit ends
        store.now = lambda: NOON
        import_layout(store, table(trial.layout_csv().replace("G1", "Renamed")))
        return NOON

    store.now = correct_the_layout
    refit_rankings(store)
    assert "Renamed" in order(ranking_of(store, for_page=True).treatments[0])


def rescored(trial, share, **changes):
    """The trial's readings again, upside down, for the first `share` of its rows."""
    rows = list(Trial(genotypes=trial.genotypes, days=trial.days).readings())
    rows = rows[: int(len(rows) * share)]
    return [replace(r, seq=r.seq + 1000, wilt=4 - r.wilt, **changes) for r in rows]


def test_a_season_is_ranked_on_one_model_and_moves_once_it_is_rescored(store):
    trial = simulate_trial(store, genotypes=4, days=2)
    before = ranking_of(store)
    record_readings(store, rescored(trial, 0.5, model="m2"))
    halfway = ranking_of(store)
    assert (halfway.model, halfway.treatments) == ("m1", before.treatments)
    assert "m2" in halfway.notes[0]
    record_readings(store, rescored(trial, 1, model="m2"))
    after = ranking_of(store)
    assert (after.model, order(after.treatments[0])) == ("m2", order(before.treatments[0])[::-1])
    assert ranking_of(store, model="m1").treatments == before.treatments
    with pytest.raises(PlotcamError, match="m2, m1"):
        ranking_of(store, model="m3")


def test_the_model_is_chosen_within_the_period(store):
    simulate_trial(store, genotypes=4, days=2)
    later = Trial(genotypes=4, days=1, first_day=DAY + timedelta(days=2))
    record_readings(store, (replace(r, model="m2") for r in later.readings(seq=1000)))
    recent = ranking_of(store, since=later.first_day)
    assert (ranking_of(store).model, recent.model, recent.treatments[0].plots) == ("m1", "m2", 12)


def test_the_ranking_follows_the_cameras_model_once_that_has_caught_up(store):
    trial = simulate_trial(store, genotypes=4, days=2)

    def ranked_once_cameras_run(model):
        for one in trial.statuses():
            record_status(store, replace(one, model=model))
        return ranking_of(store).model

    record_readings(store, rescored(trial, 0.5, model="m2"))
    assert ranked_once_cameras_run("m2") == "m1"
    record_readings(store, rescored(trial, 1, model="m2"))
    assert ranked_once_cameras_run("m2") == "m2"
    assert ranked_once_cameras_run("m1") == "m1"


def test_simulated_readings_are_ranked_alone_and_never_beside_real_ones(store):
    trial = simulate_trial(store, genotypes=4, days=1, simulated=True)
    alone = ranking_of(store)
    assert (alone.simulated, alone.notes) == (True, ["These readings are simulated."])
    record_readings(store, rescored(trial, 1, stream="real"))
    for one in trial.statuses():
        record_status(store, replace(one, simulated=False))
    real = ranking_of(store)
    assert (real.simulated, real.notes) == (False, ["Simulated readings are left out."])
    assert order(real.treatments[0]) == order(alone.treatments[0])[::-1]


def test_a_fit_is_kept_until_its_data_change(store, table):
    trial = simulate_trial(store, genotypes=4, days=1)
    first = ranking_of(store)
    store.now = lambda: NOON
    assert ranking_of(store) == first

    next_day = Trial(genotypes=4, days=1, first_day=DAY + timedelta(days=1))
    record_readings(store, next_day.readings(seq=100))
    assert ranking_of(store, for_page=True) == first
    assert ranking_of(store).treatments[0].days == 2

    refit_rankings(store)
    import_layout(store, table(trial.layout_csv().replace("G1", "Renamed")))
    assert "Renamed" in order(ranking_of(store, for_page=True).treatments[0])
    assert ranking_of(store, until=DAY).treatments[0].days == 1


def test_only_the_last_few_narrowed_fits_are_kept_beside_the_usual_ones(store):
    refit_rankings(store)
    usual = kept_queries(store)
    for days in range(6):
        ranking_of(store, since=DAY + timedelta(days=days))
    narrowed = sorted(set(kept_queries(store)) - set(usual))
    assert [json.loads(query)[2][-2:] for query in narrowed] == ["12", "13", "14", "15"]
    assert len(kept_queries(store)) == len(usual) + 4


def test_idc_is_ranked_by_visit_though_a_walk_takes_two_days(store, table):
    levels = {"a": 4, "b": 1, "c": 3}
    plots = [(f"{name}{rep}", name, rep) for rep in range(3) for name in levels]
    import_layout(store, table("plot,line,rep\n" + "".join(f"{p},{g},{r}\n" for p, g, r in plots)))
    for plot, name, rep in plots:
        add_idc_rating(store, plot, levels[name], taken_at=NOON + timedelta(days=rep // 2))
    slip = add_idc_rating(store, "b0", 5, taken_at=NOON)
    assert ranking_of(store, IDC).treatments[0].genotypes[0].raw_mean > 1
    remove_idc_rating(store, slip)
    [ranking] = ranking_of(store, IDC).treatments
    assert [(g.genotype, g.estimate, g.plots) for g in ranking.genotypes] == [
        ("b", 1, 3),
        ("c", 3, 3),
        ("a", 4, 3),
    ]


def test_the_nebraska_trial_is_ranked(store, data):
    trial = data / "trials/nebraska-idc.xlsx"
    assert import_layout(store, trial).read == "1,758 plots"
    rated = import_idc_ratings(store, trial).counts["added"]["IDC rating"]
    import_idc_ratings(store, trial)
    assert rated == len(exported(store, "idc"))
    [ranking] = ranking_of(store, IDC).treatments
    assert (len(ranking.genotypes), ranking.plots, ranking.refusal) == (265, rated, None)
    assert ranking.heritability == pytest.approx(0.8, abs=0.03)
    assert ranking.is_spatial
    pairs = np.array([(entry.estimate, entry.raw_mean) for entry in ranking.genotypes])
    assert np.corrcoef(pairs.T)[0, 1] > 0.8
    margins = {entry.plots: entry.high - entry.low for entry in ranking.genotypes}
    assert margins[max(margins)] < margins[min(margins)] / 2  # the checks are known best
