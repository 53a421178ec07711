"""Which plot-days can be compared: a value says nothing but beside another plot's of that day."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from itertools import chain

from plotcam.hub.analysis.ranking.results import Observation, Omission
from plotcam.hub.db.plots import Plot

ALONE = "no other plot of its site and treatment has a value that day"
UNLINKED = "no day or genotype links them to the rest of the trial"
_MAIN_GROUP = object()  # shared by each site's largest group, so that all of those count


def linked_groups(
    observed: Sequence[Observation], plots: Mapping[str, Plot]
) -> tuple[list[list[Observation]], list[Omission]]:
    """Those of one treatment, in groups whose plots are linked by shared days; and the rest.

    A group counts if it is its site's largest, or has a genotype of one that counts.
    """
    by_day: dict[tuple[str | None, str], list[Observation]] = defaultdict(list)
    for one in observed:
        by_day[plots[one.plot].site, one.day].append(one)
    shared = [day for day in by_day.values() if len(day) > 1]
    plots_by_day = [{one.plot for one in day} for day in shared]
    clusters = sorted(
        overlapping(plots_by_day), key=lambda days: -sum(len(shared[n]) for n in days)
    )
    groups = [list(chain.from_iterable(shared[n] for n in days)) for days in clusters]
    marks: list[set[Hashable]] = [
        {plots[id].genotype for id in set[str]().union(*(plots_by_day[n] for n in days))}
        for days in clusters
    ]
    seen = Counter[str | None]()
    for group, own in zip(groups, marks, strict=True):
        seen[site := plots[group[0].plot].site] += 1
        if seen[site] == 1:
            own.add(_MAIN_GROUP)
    kept = next((members for members in overlapping(marks) if 0 in members), [])
    alone = [Omission(day[0].plot, day[0].day, ALONE) for day in by_day.values() if len(day) == 1]
    unlinked = [one for n, group in enumerate(groups) if n not in kept for one in group]
    return [groups[n] for n in kept], alone + [
        Omission(one.plot, one.day, UNLINKED) for one in unlinked
    ]


def overlapping(sets: Iterable[Set[Hashable]]) -> list[list[int]]:
    """The positions of the sets that overlap, directly or through others."""
    clusters: list[tuple[set[Hashable], list[int]]] = []
    for position, items in enumerate(sets):
        touching = [cluster for cluster in clusters if not items.isdisjoint(cluster[0])]
        clusters = [cluster for cluster in clusters if items.isdisjoint(cluster[0])]
        members = [n for _, positions in touching for n in positions]
        clusters.append((set(items).union(*(own for own, _ in touching)), [*members, position]))
    return [sorted(positions) for _, positions in clusters]
