"""Fitting the chosen classifier on everything, and writing it down as a table of ratings."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from plotcam.core.errors import PlotcamError
from plotcam.core.files import write_atomically
from plotcam.idc import IdcModel, Mark, canopy_graph_svg
from plotcam.idc.model import CELLS, FeatureSet, encode_model
from plotcam.train.idc.cast_copies import fit_lone_starts, healthy_leaf_deg
from plotcam.train.idc.classifiers import CLASSIFIERS, FittedClassifier
from plotcam.train.idc.compare import Figures, plots_of, points_of, ratings_of
from plotcam.train.idc.dataset import Canopy

BEST = "best"


def feature_set(canopies: Sequence[Canopy], wanted: FeatureSet | None) -> FeatureSet:
    has_hue = not any(math.isnan(canopy.shares.hue_deg) for canopy in canopies)
    if wanted == "hue" and not has_hue:
        raise PlotcamError("--features hue needs photos, or a hue_deg in every row")
    return wanted or ("hue" if has_hue else "shares")


def check_classifier(name: str) -> None:
    if name not in (BEST, *CLASSIFIERS):
        raise PlotcamError(
            f"no classifier is called {name}: use {', '.join(CLASSIFIERS)} or {BEST}"
        )


def choose(comparison: Sequence[Figures], name: str) -> Figures:
    if name == BEST:
        chosen = max(comparison, key=lambda figures: figures.cv_mpca or 0)
    else:
        chosen = next(figures for figures in comparison if figures.classifier == name)
    if chosen.cv_mpca is None:
        raise PlotcamError(f"{chosen.classifier} needs more canopies of each rating")
    return chosen


def fit_model(
    canopies: Sequence[Canopy], features: FeatureSet, classifier: str, card: dict[str, Any]
) -> bytes:
    """The model's file."""
    fitted = FittedClassifier(classifier, points_of(canopies, features), ratings_of(canopies))
    steps = np.arange(CELLS, dtype=np.float64)
    cells = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    table = fitted.predict(cells).reshape(CELLS, CELLS)
    lone_starts = fit_lone_starts(IdcModel.decode(encode_model(table, features, card)), canopies)
    return encode_model(table, features, card, lone_starts, healthy_leaf_deg(canopies))


def save_model(
    path: Path, canopies: Sequence[Canopy], features: FeatureSet, chosen: Figures, data: str
) -> IdcModel:
    card = {
        "data": data,
        "canopies": len(canopies),
        "plots": len(set(plots_of(canopies))),
        "ratings": dict(sorted(Counter(str(canopy.rating) for canopy in canopies).items())),
        **chosen._asdict(),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, fit_model(canopies, features, chosen.classifier, card))
    return IdcModel.load(path)


def save_graph(path: Path, model: IdcModel, canopies: Sequence[Canopy]) -> None:
    """Each dot has the colour of the rating that it was given, so errors stand out."""
    marks = (Mark(canopy.shares, canopy.rating, canopy.name) for canopy in canopies)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, canopy_graph_svg(model, marks).encode())
