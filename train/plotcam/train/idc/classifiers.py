"""The paper's ten classifiers, and an eleventh that can never rate a sicker canopy better.

Most plots of a trial are healthy and the measure is mean per-class accuracy, so wherever a
classifier allows it, every rating weighs the same.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

Points = NDArray[np.float64]  # a row for each canopy: yellowness, then brown
Ratings = NDArray[np.int64]

_MEDIUM = 3
_SVM_TOTAL_COST = 10_000  # shared among the canopies, so that more of them do not harden the margin
_COVARIANCE_FLOOR = 0.003  # canopies with no green left lie on one line
_CANOPIES_PER_COMPONENT = 30
_MAX_COMPONENTS = 3
_BROWN_MARGIN_SD = 0.25  # beyond the brownest canopies of the ratings below


class Classifier(Protocol):
    def predict(self, points: Points, /) -> Ratings: ...


Fit = Callable[[Points, Ratings], Classifier]


def _even_priors(ratings: Ratings) -> NDArray[np.float64]:
    count = len(np.unique(ratings))
    return np.full(count, 1 / count)


def _tree(points: Points, ratings: Ratings) -> Classifier:
    tree = DecisionTreeClassifier(min_samples_leaf=3, class_weight="balanced", random_state=0)
    return _fitted(tree, points, ratings)


def _forest(points: Points, ratings: Ratings) -> Classifier:
    forest = RandomForestClassifier(50, min_samples_leaf=3, class_weight="balanced", random_state=0)
    return _fitted(forest, points, ratings)


def _naive_bayes(points: Points, ratings: Ratings) -> Classifier:
    bayes = GaussianNB(priors=_even_priors(ratings), var_smoothing=_COVARIANCE_FLOOR)
    return _fitted(bayes, points, ratings)


def _lda(points: Points, ratings: Ratings) -> Classifier:
    return _fitted(LinearDiscriminantAnalysis(priors=_even_priors(ratings)), points, ratings)


def _qda(points: Points, ratings: Ratings) -> Classifier:
    qda = QuadraticDiscriminantAnalysis(priors=_even_priors(ratings), reg_param=_COVARIANCE_FLOOR)
    return _fitted(qda, points, ratings)


def _svm(points: Points, ratings: Ratings) -> Classifier:
    svm = SVC(kernel="linear", C=_SVM_TOTAL_COST / len(ratings), class_weight="balanced")
    return _fitted(svm, points, ratings)


def _knn(points: Points, ratings: Ratings) -> Classifier:
    return _fitted(KNeighborsClassifier(min(5, len(ratings))), points, ratings)


class _Estimator(Classifier, Protocol):
    def fit(self, points: Points, ratings: Ratings, /) -> Self: ...


def _fitted(estimator: _Estimator, points: Points, ratings: Ratings) -> Classifier:
    """A branch of a hierarchy may see one rating only."""
    if len(np.unique(ratings)) == 1:
        estimator = DummyClassifier()
    return estimator.fit(points, ratings)


class _Mixtures:
    """A Gaussian mixture for each rating; the likeliest wins."""

    def __init__(self, points: Points, ratings: Ratings) -> None:
        self._ratings: Ratings = np.unique(ratings)
        self._mixtures = [self._mixture(points[ratings == rating]) for rating in self._ratings]

    @staticmethod
    def _mixture(points: Points) -> GaussianMixture:
        components = min(1 + len(points) // _CANOPIES_PER_COMPONENT, _MAX_COMPONENTS)
        return GaussianMixture(components, reg_covar=_COVARIANCE_FLOOR, random_state=0).fit(points)

    def predict(self, points: Points) -> Ratings:
        likelihoods = [mixture.score_samples(points) for mixture in self._mixtures]
        return np.asarray(self._ratings[np.argmax(likelihoods, axis=0)])


class _Hierarchy:
    """First low (1-2), medium (3) or high (4-5); then an SVM within the group."""

    def __init__(self, first_step: Fit, points: Points, ratings: Ratings) -> None:
        groups = np.sign(ratings - _MEDIUM)
        self._grouper = first_step(points, groups)
        self._within = {
            group: _svm(points[groups == group], ratings[groups == group])
            for group in np.unique(groups)
        }

    def predict(self, points: Points) -> Ratings:
        groups = self._grouper.predict(points)
        ratings = np.zeros(len(points), np.int64)
        for group in np.unique(groups):
            ratings[groups == group] = self._within[group].predict(points[groups == group])
        return ratings


class _Step(NamedTuple):
    slopes: Points
    offset: float
    too_brown: float


class _Ordinal:
    """A linear SVM at each step of the scale; a canopy gets the highest step that it is past.

    Where it has seen no canopies, a free classifier's boundaries go anywhere: fitted on 112, the
    SVM hierarchy calls a half-dead plant healthy. So these lines may only slope the way that raters
    do, and, as in the paper's graph, enough brown settles the matter alone.
    """

    def __init__(self, points: Points, ratings: Ratings) -> None:
        self._ratings: Ratings = np.unique(ratings)
        weights = compute_sample_weight("balanced", ratings)
        self._steps = [self._step(points, ratings, r, weights) for r in self._ratings[1:]]

    @staticmethod
    def _step(points: Points, ratings: Ratings, rating: int, weights: Points) -> _Step:
        past, used = ratings >= rating, np.ones(2)
        for _ in used:  # a feature that pulls the wrong way is dropped
            svm = SVC(kernel="linear", C=_SVM_TOTAL_COST / len(points))
            slopes = svm.fit(points * used, past, sample_weight=weights).coef_[0]
            used = used * (slopes >= 0)
            if (slopes >= 0).all():
                break
        brownest = max(np.percentile(points[ratings == r, 1], 99) for r in set(ratings[~past]))
        return _Step(slopes * used, svm.intercept_[0], float(brownest) + _BROWN_MARGIN_SD)

    def predict(self, points: Points) -> Ratings:
        steps_past = np.zeros(len(points), np.int64)
        for index, (slopes, offset, too_brown) in enumerate(self._steps, start=1):
            steps_past[(points @ slopes + offset > 0) | (points[:, 1] > too_brown)] = index
        return self._ratings[steps_past]


CLASSIFIERS: dict[str, Fit] = {
    "ordinal-svm": _Ordinal,
    "hierarchy-svm": lambda points, ratings: _Hierarchy(_svm, points, ratings),
    "hierarchy-lda": lambda points, ratings: _Hierarchy(_lda, points, ratings),
    "svm": _svm,
    "lda": _lda,
    "qda": _qda,
    "naive-bayes": _naive_bayes,
    "gmm": _Mixtures,
    "knn": _knn,
    "tree": _tree,
    "forest": _forest,
}


class FittedClassifier:
    """One of CLASSIFIERS, fitted on standardised features."""

    def __init__(self, name: str, points: Points, ratings: Ratings) -> None:
        self._scaler = StandardScaler().fit(points)
        self._classifier = CLASSIFIERS[name](self._scaler.transform(points), ratings)

    def predict(self, points: Points) -> Ratings:
        return self._classifier.predict(self._scaler.transform(points))
