"""Colour casts, as gains for red, green and blue."""

import numpy as np
from numpy.typing import NDArray

Gains = NDArray[np.float64]

LIKELY_CAST = 0.1  # how far a phone's automatic white balance is taken to err


def warming(amount: float) -> Gains:
    """Red up and blue down by this share. A negative amount cools."""
    return np.array([1 + amount, 1, 1 - amount])


def casts_of(amount: float) -> list[Gains]:
    """Warm, cool, green and magenta."""
    greens = [np.array([1, 1 + tint, 1]) for tint in (amount, -amount)]
    return [warming(amount), warming(-amount), *greens]
