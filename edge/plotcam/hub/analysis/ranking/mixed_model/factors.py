"""Factors as arrays."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


def codes(labels: Iterable[Hashable]) -> Codes:
    """Number the labels from 0, in the order in which they first come."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], dtype=np.intp)


def indicators(groups: Codes) -> Floats:
    """A column for each group, with 1 in its rows."""
    return np.asarray(groups[:, None] == np.arange(groups.max() + 1), np.float64)


def group_sums(groups: Codes, columns: Floats) -> Floats:
    """A row for each group."""
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], np.arange(groups.max() + 1))
    return np.add.reduceat(columns[order], starts)


def within(groups: Codes, columns: Floats) -> Floats:
    """Each column less its group's mean."""
    return columns - (group_sums(groups, columns) / np.bincount(groups)[:, None])[groups]


def basis_of(columns: Floats) -> Floats:
    """Orthonormal columns with the same span, so that none is redundant."""
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(vectors[:, lengths > 1e-8])


def per_plot(columns: Floats) -> Floats:
    """Scaled so that a term's variance is what it adds to an average plot's."""
    return np.asarray(columns * np.sqrt(columns.any(axis=1).sum() / np.square(columns).sum()))
