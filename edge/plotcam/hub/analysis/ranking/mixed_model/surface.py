"""A field's trend as random terms: SpATS's P-spline surface, with rows, columns and patches.

Rodriguez-Alvarez, Boer, van Eeuwijk and Eilers 2018, doi:10.1016/j.spasta.2017.10.003. Here the
plane is random too, so that a small or even field pays nothing for a trend that it lacks.
Patches that are too small for the surface make neighbours alike, as in the AR1 x AR1 model of
Gilmour, Cullis and Verbyla 1997.
"""

import math

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from plotcam.hub.analysis.ranking.mixed_model.factors import Codes, Floats, codes, indicators

_PLOTS_PER_SEGMENT = 2
_MIN_PLACES_FOR_CURVE = 4
# The penalty leaves next to nothing of rougher curves, and they would take most of the time.
_MAX_CURVES = 16
_MAX_CURVE_PRODUCTS = 120
_NEIGHBOUR_CORRELATION = 0.7
_MAX_PATCHES = 450


def trend_terms(rows: Codes, columns: Codes, *, share: float) -> dict[str, Floats]:
    """Of one area, in which a row and a column name one place. It has `share` of its site."""
    (down, row_curves), (across, column_curves) = _axis(rows), _axis(columns)
    products = (row_curves[:, :, None] * column_curves[:, None, :]).reshape(len(rows), -1)
    smoothest = np.argsort(-np.square(products).sum(axis=0))[
        : math.ceil(share * _MAX_CURVE_PRODUCTS)
    ]
    return {
        "plane": np.hstack([down, across, down * across]),
        "f(row)": row_curves,
        "f(column)": column_curves,
        "f(row):column": row_curves * across,
        "row:f(column)": column_curves * down,
        "f(row):f(column)": products[:, smoothest],
        "row": indicators(codes(rows.tolist())),
        "column": indicators(codes(columns.tolist())),
        "patch": _patches(rows, columns, math.ceil(share * _MAX_PATCHES)),
    }


def _patches(rows: Codes, columns: Codes, most: int) -> Floats:
    """A root of the plots' correlations. In a large field, of what evenly spread plots predict."""
    places = np.unique(np.c_[rows, columns], axis=0)
    chosen = np.linspace(0, len(places) - 1, min(len(places), most)).round().astype(int)
    knot_rows, knot_columns = places[chosen].T

    def with_knots(rows: Codes, columns: Codes) -> Floats:
        steps = np.abs(rows[:, None] - knot_rows) + np.abs(columns[:, None] - knot_columns)
        return np.asarray(np.exp(np.log(_NEIGHBOUR_CORRELATION) * steps.clip(max=100)))

    root = cholesky(with_knots(knot_rows, knot_columns), lower=True)
    return np.asarray(solve_triangular(root, with_knots(rows, columns).T, lower=True).T)


def _axis(positions: Codes) -> tuple[Floats, Floats]:
    """A straight line, and curves scaled so that the penalty gives them equal variances."""
    places = len(np.unique(positions))
    share = (positions - positions.min())[:, None] / max(np.ptp(positions), 1)
    line = 2 * share - 1 if places > 1 else 0 * share
    if places < _MIN_PLACES_FOR_CURVE:
        return line, np.empty((len(positions), 0))
    segments = min(places // _PLOTS_PER_SEGMENT, 4 * _MAX_CURVES)
    distances = np.abs(share * segments - np.arange(-1, segments + 2))
    splines = ((2 - distances).clip(0) ** 3 - 4 * (1 - distances).clip(0) ** 3) / 6  # cubic
    second_differences = np.diff(np.eye(segments + 3), 2, axis=0)
    _, roughness, shapes = np.linalg.svd(second_differences, full_matrices=False)
    return line, (splines @ shapes.T / roughness)[:, -_MAX_CURVES:]
