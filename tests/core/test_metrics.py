import numpy as np
import pytest
from sklearn import metrics as reference

from plotcam.core.metrics import agreement, to_ratings
from plotcam.core.scales import IDC_SCALE


def test_figures_match_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.integers(1, 6, 300)
    predicted = to_ratings(truth + random.normal(0.2, 1, 300), IDC_SCALE)
    found = agreement(truth, predicted, IDC_SCALE)
    pair = truth, predicted
    assert found.confusion == reference.confusion_matrix(*pair).tolist()
    assert found.accuracy == pytest.approx(reference.accuracy_score(*pair))
    assert found.mae == pytest.approx(reference.mean_absolute_error(*pair))
    assert found.rmse == pytest.approx(reference.root_mean_squared_error(*pair))
    assert found.kappa == pytest.approx(reference.cohen_kappa_score(*pair, weights="quadratic"))
    assert found.macro_accuracy == pytest.approx(reference.balanced_accuracy_score(*pair))
    assert found.macro_f1 == pytest.approx(reference.f1_score(*pair, average="macro"))
    assert found.macro_precision == pytest.approx(reference.precision_score(*pair, average="macro"))


def test_a_small_case_by_hand():
    found = agreement([0, 0, 0, 4], [0, 1, 0, 2])
    assert (found.within_one, found.bias, found.macro_within_one) == (0.75, -0.25, 0.5)
    assert found.macro_mae == pytest.approx((1 / 3 + 2) / 2)
    assert (found.classes[3].accuracy, found.classes[4].precision) == (None, None)


def test_kappa_is_unknown_without_spread():
    assert agreement([2, 2], [2, 2]).kappa is None


def test_halves_round_up_and_ends_are_held():
    assert to_ratings([-0.6, 0.49, 0.5, 2.5, 4.7]).tolist() == [0, 0, 1, 3, 4]


@pytest.mark.parametrize(
    ("truth", "predicted"), [([], []), ([1], [1, 2]), ([5], [1]), ([1], [1.4])]
)
def test_ratings_that_cannot_be_compared_are_refused(truth, predicted):
    with pytest.raises(ValueError, match="ratings"):
        agreement(truth, predicted)
