"""Ranges of row numbers, both ends included."""

from collections.abc import Iterable, Iterator, Sequence

Range = tuple[int, int]


def merged(ranges: Iterable[Sequence[int]]) -> list[Range]:
    """The same numbers, as few ranges in order."""
    result: list[Range] = []
    for first, last in sorted((first, last) for first, last in ranges if first <= last):
        if result and first <= result[-1][1] + 1:
            result[-1] = result[-1][0], max(last, result[-1][1])
        else:
            result.append((first, last))
    return result


def without(ranges: Iterable[Range], holes: Sequence[Range]) -> Iterator[Range]:
    """What `ranges` has and `holes`, which is in order, has not."""
    for first, last in ranges:
        for hole_first, hole_last in holes:
            if hole_first <= last and first <= hole_last:
                if first < hole_first:
                    yield first, hole_first - 1
                first = hole_last + 1
        if first <= last:
            yield first, last
