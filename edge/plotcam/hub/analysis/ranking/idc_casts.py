"""Photos that no chart corrects may share a colour cast. It must not pass for the genotypes'."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from plotcam.core.wording import counted, some_of
from plotcam.hub.analysis.ranking.links import overlapping
from plotcam.hub.db.idc_ratings import IdcValue
from plotcam.hub.db.plots import Plot
from plotcam.idc.anchors import MAX_PAUSE, TRUSTED_ANCHORS, anchors_summary

_DEG_PER_RATING = -8  # roughly; for a table that has lost its hues
_NEGLIGIBLE_CHANGE = 0.005


def with_stretches(ratings: Sequence[IdcValue]) -> list[IdcValue]:
    """A model's ratings, by time, with the stretches of all tables and walks numbered as one.

    A long pause always ends one, since a table may be several pasted together, or have lost that
    column. Ratings with no record of their white balance, such as release 0.1.0's, get none.
    """
    numbers: dict[Hashable, int] = {}
    last_s: dict[str | None, int] = {}
    pauses: dict[str | None, int] = defaultdict(int)
    numbered = []
    for one in ratings:
        if (one.at or 0) - last_s.get(one.source, 0) > MAX_PAUSE.total_seconds():
            pauses[one.source] += 1
        last_s[one.source] = one.at or 0
        if one.stretch or (one.anchor and one.anchor not in TRUSTED_ANCHORS):
            key = one.source, one.stretch, pauses[one.source]
            one = one._replace(stretch=numbers.setdefault(key, len(numbers) + 1))
        numbered.append(one)
    return numbered


def levelled(visit: Sequence[IdcValue], plots: Mapping[str, Plot]) -> list[IdcValue]:
    """One visit's ratings as they would be if each site's photos all had one cast."""
    by_site = defaultdict(list)
    for index, one in enumerate(visit):
        if (plot := plots.get(one.plot)) and plot.genotype:
            by_site[plot.site].append(index)
    found = list(visit)
    for indices in by_site.values():
        own = [visit[index] for index in indices]
        if len({one.stretch for one in own}) > 1:
            for index, score in zip(indices, _levelled_scores(own, plots), strict=True):
                found[index] = visit[index]._replace(value=score)
    return found


def _levelled_scores(ratings: Sequence[IdcValue], plots: Mapping[str, Plot]) -> list[float]:
    from plotcam.hub.analysis.ranking.mixed_model.levelling import levelled_scores

    scores = [one.value for one in ratings]
    hues_deg = [one.hue_deg for one in ratings if one.hue_deg is not None]
    if len(hues_deg) < len(scores):
        hues_deg = [_DEG_PER_RATING * score for score in scores]
    stretches = [one.stretch for one in ratings]
    return levelled_scores(scores, hues_deg, stretches, [plots[one.plot] for one in ratings])


def cast_notes(ratings: Sequence[IdcValue]) -> Iterator[str]:
    """What a reader of a model's ratings must know about their colours."""
    if summary := anchors_summary(one.anchor for one in ratings):
        yield f"{summary}."
    if unrecorded := sum(one.anchor is None for one in ratings):
        yield f"What the white balance of {counted(unrecorded, 'photo')} rests on was not recorded."
    if doubtful := sum(one.stretch is not None for one in ratings):
        yield (
            f"No chart vouches for the colours of {counted(doubtful, 'photo')}. A cast that they "
            "share can move all their scores by a rating or more, and their order far less."
        )


def levelling_note(measured: Sequence[IdcValue], ranked: Sequence[IdcValue]) -> str | None:
    changes = (abs(one.value - other.value) for one, other in zip(measured, ranked, strict=True))
    if (largest := max(changes, default=0)) < _NEGLIGIBLE_CHANGE:
        return None
    return (
        "Stretches of photos whose casts may differ were brought to one level within each visit, "
        f"by the lines that they share. That moved a score by up to {largest:.2f}."
    )


def unlinked_notes(
    visits: Mapping[str, Sequence[IdcValue]], plots: Mapping[str, Plot]
) -> Iterator[str]:
    if names := [name for name, visit in visits.items() if not _is_linked(visit, plots)]:
        yield (
            f"Some stretches of photos have no line in common (visit {some_of(names)}), so any "
            "difference between their casts stays in the ranking. Shoot a chart in each."
        )


def _is_linked(visit: Sequence[IdcValue], plots: Mapping[str, Plot]) -> bool:
    """Whether shared lines lead from each stretch to every other of its site and treatment."""
    trials: dict[Hashable, dict[str, set[int | None]]] = defaultdict(lambda: defaultdict(set))
    for one in visit:
        if (plot := plots.get(one.plot)) and plot.genotype:
            trials[plot.site, plot.treatment][plot.genotype].add(one.stretch)
    return all(len(overlapping(by_line.values())) == 1 for by_line in trials.values())
