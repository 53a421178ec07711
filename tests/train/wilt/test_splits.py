from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plotcam.core.errors import PlotcamError
from plotcam.train.wilt.intervals import covered_by_other_plots, margin_for
from plotcam.train.wilt.labels import Label
from plotcam.train.wilt.options import SplitKind, SplitPlan
from plotcam.train.wilt.splits import make_splits, refuse_leaks


def labelled(plots, ratings=None):
    pairs = zip(plots, ratings or [0] * len(plots), strict=True)
    return [Label(Path(), rating, f"line {n}", plot) for n, (plot, rating) in enumerate(pairs, 2)]


@given(
    st.lists(st.sampled_from("abcdefg")).filter(lambda plots: len(set(plots)) > 1),
    st.sampled_from([SplitKind.PLOTS, SplitKind.FOLDS, SplitKind.EACH_PLOT]),
)
def test_no_plot_is_on_both_sides(plots, kind):
    splits = make_splits(labelled(plots), SplitPlan(kind), seed=0)
    for split in splits:
        assert not {plots[i] for i in split.train} & {plots[i] for i in split.test}
        assert len(split.train) + len(split.test) == len(plots)
    if kind is not SplitKind.PLOTS:
        assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(plots)))


def test_the_default_holds_out_the_plot_with_the_widest_spread():
    [split] = make_splits(labelled("aaabbbccc", [0, 0, 1, 0, 2, 4, 3, 3, 3]), SplitPlan(), seed=0)
    assert split.name == "plot b"


def test_the_random_split_has_the_counts_of_table_5():
    ratings = np.repeat(range(5), [524, 473, 369, 216, 206])
    labels = labelled([None] * len(ratings), list(ratings))
    first, again, other = (
        make_splits(labels, SplitPlan(SplitKind.RANDOM), s)[0] for s in (0, 0, 1)
    )
    assert np.bincount(ratings[first.test]).tolist() == [79, 71, 55, 32, 31]
    assert first.test.tolist() == again.test.tolist() != other.test.tolist()


def test_a_fold_column_is_followed_unless_it_divides_a_plot():
    labels = [
        replace(label, fold=fold) for label, fold in zip(labelled("abca"), "1221", strict=True)
    ]
    splits = make_splits(labels, SplitPlan(SplitKind.FOLDS), seed=0)
    assert [split.test.tolist() for split in splits] == [[0, 3], [1, 2]]
    labels[3] = replace(labels[3], fold="2")
    with pytest.raises(PlotcamError, match="line 5: plot a is in fold 2, and also in 1"):
        make_splits(labels, SplitPlan(SplitKind.FOLDS), seed=0)


@pytest.mark.parametrize(
    ("plots", "plan", "cause"),
    [
        ("aa", SplitPlan(), "two plots or more"),
        (["a", "b", None], SplitPlan(), "line 4: the frame has no plot"),
        ("ab", SplitPlan(test_plots=("z",)), "no frame is of plot z"),
        ("ab", SplitPlan(test_plots=("a", "b")), "no frames to train on"),
        ("ab", SplitPlan(SplitKind.FOLDS, folds=3), "3 folds need 3 plots"),
    ],
)
def test_an_impossible_split_says_why(plots, plan, cause):
    with pytest.raises(PlotcamError, match=cause):
        make_splits(labelled(plots), plan, seed=0)


def test_a_picture_may_repeat_within_a_side_but_not_across():
    labels = labelled("aab")
    splits = make_splits(labels, SplitPlan(SplitKind.EACH_PLOT), seed=0)
    refuse_leaks(labels, [b"x", b"x", b"y"], splits)
    with pytest.raises(PlotcamError, match=r"line 4: the same picture .*\(line 2\)"):
        refuse_leaks(labels, [b"x", b"y", b"x"], splits)


def test_the_margin_covers_nine_new_errors_in_ten():
    errors = np.random.default_rng(0).laplace(size=(2, 5000))
    assert (abs(errors[1]) <= margin_for(errors[0])).mean() == pytest.approx(0.9, abs=0.015)
    assert margin_for(np.zeros(5)) == 4  # too few errors to promise anything


def test_coverage_is_measured_without_the_plot_itself():
    errors, plots = np.repeat([0.1, 0.9], 20), ["a"] * 20 + ["b"] * 20
    assert covered_by_other_plots(errors, plots).tolist() == [True] * 20 + [False] * 20
    assert covered_by_other_plots(errors, ["a"] * 40) is None


def test_a_plot_under_two_spellings_is_not_held_out_under_one():
    with pytest.raises(PlotcamError, match="line 2: plot A1 is also spelled a 1"):
        make_splits(labelled(["A1", "B1", "a 1"]), SplitPlan(SplitKind.EACH_PLOT), seed=0)
