"""A visit that is photographed in stretches with different colour casts."""

import json
from datetime import timedelta

import numpy as np
import pytest

from plotcam.hub.analysis.ranking import IDC, ranking_of
from plotcam.hub.analysis.ranking.idc_casts import levelled, unlinked_notes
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
    before, after = [], []
    for seed in range(4):
        plots, ratings = trial(trials.in_turns, (0, 0.1), seed)
        true = np.array([one.value for one in trial(trials.in_turns, (0, 0), seed)[1]])
        ratings[::2] = (one._replace(stretch=None) for one in ratings[::2])
        before.append(abs([one.value for one in ratings] - true))
        by_id = {plot.id: plot for plot in plots}
        after.append(abs([one.value for one in levelled(ratings, by_id)] - true))
        assert not after[-1][::2].any()
    assert np.mean(after) < np.mean(before) / 2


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


def sown(lines, stretches, merits, photos=1):
    """Plots of those lines in those stretches, with no cast, and their ratings."""
    draw = np.random.default_rng(0)
    scores = 3 + np.asarray(merits)[lines] + draw.normal(0, 0.15, len(lines))
    plots = {str(n): Plot(str(n), f"G{line}") for n, line in enumerate(lines)}
    return plots, [
        IdcValue(id, 0, score, 98 - 8 * score, "walk", int(stretch) + 1, None, None)
        for id, score, stretch in zip(plots, scores, stretches, strict=True)
        for _ in range(photos)
    ]


N = np.arange(60)
TWO_FAMILIES = np.repeat([-1, 1], 10)


@pytest.mark.parametrize(
    ("design", "is_linked"),
    [
        ((N // 3, N // 30, TWO_FAMILIES), False),
        ((N % 20, N // 10, TWO_FAMILIES), False),
        ((N // 4, N // 4, np.linspace(-1, 1, 15)), False),
        ((N % 20, N, TWO_FAMILIES, 4), False),
        ((np.r_[0, 0, 1, 1, 2:22], N[:24] >= 4, np.r_[-1.5, -1.5, np.zeros(20)]), False),
        ((np.r_[0:4, 4:14, 0:4, 14:24], N[:28] // 14, np.r_[np.zeros(4), TWO_FAMILIES]), True),
    ],
    ids=[
        "a family in each stretch",
        "reps in one order",
        "a stretch for each line",
        "a stretch for each plot",
        "checks side by side",
        "checks in each stretch",
    ],
)
def test_the_merit_of_lines_is_not_taken_for_a_cast(design, is_linked):
    plots, ratings = sown(*design)
    scores = [one.value for one in levelled(ratings, plots)]
    assert scores == pytest.approx([one.value for one in ratings], abs=0.1)
    notes = list(unlinked_notes({"2026-06-20": ratings}, plots))
    assert ["no line in common (visit 2026-06-20)" in note for note in notes] == [True] * (
        not is_linked
    )


def test_checks_in_each_stretch_take_out_its_cast_and_leave_its_familys_merit():
    plots, true = sown(np.r_[0:4, 4:14, 0:4, 14:24], N[:28] // 14, np.r_[-1:1:4j, TWO_FAMILIES])
    cast = [one._replace(value=one.value - 0.5, hue_deg=one.hue_deg + 4) for one in true[14:]]
    scores = np.array([one.value for one in levelled(true[:14] + cast, plots)])
    assert scores[18:].mean() - scores[4:14].mean() == pytest.approx(2, abs=0.25)


def test_ratings_with_no_record_of_their_white_balance_rank_as_they_were_measured(imported):
    shot = trial(trials.at_random, WARM_AND_COOL)
    ranking = imported(*shot, hours=5, columns=["hue_deg"])
    expected = trials.estimates(*shot, is_levelled=False)
    assert estimates_of(ranking.treatments[0]) == pytest.approx(expected, abs=1e-3)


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
