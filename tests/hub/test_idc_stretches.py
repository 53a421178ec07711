"""A visit that is photographed in stretches with different colour casts."""

import json
from datetime import timedelta

import numpy as np
import pytest

from plotcam.hub.analysis.ranking import IDC, ranking_of
from plotcam.hub.analysis.ranking.idc_casts import levelled
from plotcam.hub.db.idc_ratings import IdcValue
from plotcam.hub.db.plots import Plot
from plotcam.hub.imports.idc import import_idc_ratings
from plotcam.hub.imports.plots import import_layout
from plotcam.idc import IdcModel
from plotcam.idc.leaves import Leaves
from tests.support import idc_trials as trials
from tests.support.field_trials import correlation, estimates_of
from tests.support.scenes import colour
from tests.support.trial import NOON, exported

MODEL = IdcModel.load()
CANOPIES = [
    Leaves(np.array([[colour(hue_deg + offset) for offset in range(-6, 7)]], np.uint8))
    for hue_deg in np.linspace(90, 55, 100)
]
WARM_AND_COOL = 0.1, -0.1


def trial(stretch_of, warmths, seed=0):
    return trials.photographed(CANOPIES, MODEL, seed, 20, 3, stretch_of, warmths)[:2]


def true_colour(seed=0):
    return trials.estimates(*trial(trials.halves, (0, 0), seed), is_levelled=False)


@pytest.fixture
def imported(store, table):
    """Import a trial as `plotcam idc` prints it, with the second stretch `hours` later."""

    def load(plots, ratings, *, hours=0, columns=("hue_deg", "anchor", "stretch"), files=1):
        lines = (f"{one.id},{one.genotype},{one.rep},{one.row},{one.column}" for one in plots)
        import_layout(store, table("\n".join(["plot,line,rep,row,column", *lines])))
        tables = [
            [f"plot,file,model,rating,score,taken_at,{','.join(columns)}"] for _ in range(files)
        ]
        for one in ratings:
            at = NOON + timedelta(hours=hours * (one.stretch - 1))
            written = one._replace(stretch=1) if files > 1 else one
            cells = one.plot, f"{one.plot}.jpg", MODEL.id, round(one.value), one.value, at
            cells += tuple(getattr(written, name) for name in columns)
            tables[one.stretch % files].append(",".join(map(str, cells)))
        for number, rows in enumerate(tables):
            import_idc_ratings(store, table("\n".join(rows), f"phone{number}.csv"))
        return ranking_of(store, IDC)

    return load


@pytest.mark.parametrize("stretch_of", [trials.halves, trials.in_turns, trials.at_random])
def test_two_casts_reorder_genotypes_unless_they_are_levelled(stretch_of):
    def agreement(seed, is_levelled):
        shot = trial(stretch_of, WARM_AND_COOL, seed)
        return correlation(trials.estimates(*shot, is_levelled=is_levelled), true_colour(seed))

    assert np.mean([agreement(seed, is_levelled=False) for seed in range(3)]) < 0.96
    assert np.mean([agreement(seed, is_levelled=True) for seed in range(3)]) > 0.98


@pytest.mark.parametrize(
    "options", [{}, {"files": 2}, {"hours": 5, "columns": ["hue_deg", "anchor"]}]
)
def test_stretches_are_known_by_their_number_their_table_or_a_pause(imported, options):
    shot = trial(trials.at_random, WARM_AND_COOL)
    ranking = imported(*shot, **options)
    expected = trials.estimates(*shot, is_levelled=True)
    assert estimates_of(ranking.treatments[0]) == pytest.approx(expected, abs=0.01)
    assert "were brought to one level" in " ".join(ranking.notes)


def test_a_table_that_has_lost_its_hues_is_levelled_on_its_scores(imported):
    shot = trial(trials.at_random, WARM_AND_COOL)
    found = estimates_of(imported(*shot, columns=["anchor", "stretch"]).treatments[0])
    as_measured = trials.estimates(*shot, is_levelled=False)
    assert correlation(found, true_colour()) > correlation(as_measured, true_colour()) + 0.1


def test_a_stretch_with_no_chart_is_brought_to_those_that_have_one():
    plots, ratings = trial(trials.in_turns, (0, 0.1))
    true = [one.value for one in trial(trials.in_turns, (0, 0))[1]]
    ratings[::2] = (one._replace(stretch=None) for one in ratings[::2])
    scores = [one.value for one in levelled(ratings, {plot.id: plot for plot in plots})]
    assert scores[::2] == true[::2]
    before, after = (abs(np.subtract(s, true)).mean() for s in ([o.value for o in ratings], scores))
    assert after < before / 2


@pytest.mark.parametrize("factor", ["site", "treatment"])
def test_a_stretch_that_is_a_whole_site_or_treatment_keeps_its_level(factor):
    plots = {str(n): Plot(str(n), f"G{n % 4}", **{factor: str(n // 8)}) for n in range(16)}
    ratings = [
        IdcValue(id, 0, 1 + n / 4, 90 - 2 * n, "walk", 1 + n // 8, None, None)
        for n, id in enumerate(plots)
    ]
    assert [one.value for one in levelled(ratings, plots)] == pytest.approx(
        [one.value for one in ratings], abs=1e-3
    )


def test_every_way_out_says_what_the_colours_rest_on(store, imported, command):
    plots, ratings = trial(trials.halves, WARM_AND_COOL)
    imported(plots, ratings)
    for what, options, column in [
        ("idc", (), "anchor"),
        ("idc-ranking", (), "anchor"),
        ("plot-values", ("--trait", "idc"), "anchor"),
        ("statgenhtp", (), "anchor"),
        ("fieldbook", (), "idc_last_anchor"),
    ]:
        done = command("export", what, "--format", "json", *options)
        assert {row[column] for row in json.loads(done.stdout)} == {"walk"}
        assert what == "idc" or "No chart vouches for the colours of 60 photos" in done.stderr
    done = command("export", "brapi")
    first = json.loads(done.stdout)[0]
    assert first["additionalInfo"] == {"model": MODEL.id, "anchor": "walk", "stretch": "1"}
    assert float(first["value"]) == ratings[0].value  # as it was measured
    assert "60 on the walk's middle" in done.stderr


@pytest.mark.parametrize("worst", [4, 9])
def test_ratings_kept_as_written_are_not_ranked_with_converted_ones(store, command, table, worst):
    import_layout(store, table("plot,line\n1,A\n2,B\n"))
    june, july = (
        table(f"plot,date,idc\n1,2026-0{n}-20,2\n2,2026-0{n}-20,{worst}\n", f"{n}.csv")
        for n in (6, 7)
    )
    for file, options in [(june, ()), (july, ()), (june, ("--scale", "1-9"))]:
        command("import", "idc", file, *options)
    assert [row["raw_mean"] for row in exported(store, "idc-ranking")] == [1.5, (worst + 1) / 2]
    assert [(one.plot, one.days) for one in ranking_of(store, IDC).left_out] == [
        ("1", ["2026-07-20"]),
        ("2", ["2026-07-20"]),
    ]
