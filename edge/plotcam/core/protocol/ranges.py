"""Ranges of row numbers, both ends included."""

from collections.abc import Iterable, Sequence


def merged(ranges: Iterable[Sequence[int]]) -> list[tuple[int, int]]:
    """The same numbers, as few ranges in order."""
    result: list[tuple[int, int]] = []
    for first, last in sorted((first, last) for first, last in ranges if first <= last):
        if result and first <= result[-1][1] + 1:
            result[-1] = result[-1][0], max(last, result[-1][1])
        else:
            result.append((first, last))
    return result
