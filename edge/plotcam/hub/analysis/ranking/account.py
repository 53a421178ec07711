"""Saying what a ranking rests on, and what it left out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import groupby

from plotcam.core.wording import counted, some_of
from plotcam.hub.analysis.ranking.evidence import Evidence
from plotcam.hub.analysis.ranking.results import LeftOut, Omission, TreatmentRanking
from plotcam.hub.db.plots import Plot
from plotcam.hub.trial.layout import natural_key

_NAMES_SHOWN = 10
_PERIODS_SHOWN = 3


def absences(evidence: Evidence, plots: Sequence[Plot]) -> list[Omission]:
    """The layout's plots that have nothing at all, or nothing on a day when their site has."""
    seen: dict[str, set[str | None]] = defaultdict(set)
    for one in evidence.observations:
        seen[one.plot].add(one.day)
    days: dict[str | None, set[str | None]] = defaultdict(set)
    for plot in plots:
        days[plot.site].update(seen.get(plot.id, ()))
    for omitted in evidence.omissions:
        seen[omitted.plot].add(omitted.day)
    if not seen:
        return []
    return [
        Omission(plot.id, day, evidence.absence)
        for plot in plots
        for day in (days[plot.site] - seen[plot.id] if plot.id in seen else {None})
    ]


def left_out_of(omissions: Iterable[Omission], plots: Sequence[Plot]) -> list[LeftOut]:
    """By reason and plot."""
    known = {plot.id: plot for plot in plots}
    days: dict[tuple[str, str], list[str | None]] = defaultdict(list)
    for id, day, reason in omissions:
        days[reason, id].append(day)
    left_out = []
    for reason, id in sorted(days, key=lambda key: (key[0], natural_key(key[1]))):
        plot, own = known.get(id, Plot(id)), sorted(filter(None, days[reason, id]))
        left_out.append(LeftOut(reason, id, plot.genotype, plot.treatment, own))
    return left_out


def left_out_notes(left_out: Sequence[LeftOut]) -> Iterator[str]:
    """A sentence for each reason, which names the first few plots."""
    for reason, group in groupby(left_out, lambda one: one.reason):
        plots = list(group)
        count = sum(len(one.days) for one in plots)
        amount = counted(count, "plot-day") + " of " if count else ""
        shown = some_of(list(map(_described, plots)), _NAMES_SHOWN)
        yield f"Left out ({reason}): {amount}{counted(len(plots), 'plot')}. {shown}."


def unranked_notes(treatments: Sequence[TreatmentRanking], plots: Sequence[Plot]) -> Iterator[str]:
    """The layout's genotypes that have no rank, in the treatments that have ranks."""
    for one in treatments:
        sown = {plot.genotype for plot in plots if plot.treatment == one.treatment}
        ranked = {entry.genotype for entry in one.genotypes if entry.rank}
        names = sorted(filter(None, sown - ranked), key=natural_key)
        if names and not one.refusal:
            where = f" ({one.treatment})" if one.treatment else ""
            shown = some_of(names, _NAMES_SHOWN)
            yield f"No rank{where}, since all of their plots are left out: {shown}."


def extent_of(treatments: Sequence[TreatmentRanking], days: set[str], held: int) -> str:
    """`held` counts the plot-days of which the hub has anything."""
    used, plots = sum(t.plot_days for t in treatments), sum(t.plots for t in treatments)
    return (
        f"{used:,} of {counted(held, 'plot-day')} that the hub holds, "
        f"from {counted(plots, 'plot')} on {counted(len(days), 'day')} "
        f"({_in_brief(sorted(days))})."
    )


def season_extent_of(treatments: Sequence[TreatmentRanking], days: list[str], held: int) -> str:
    """`held` counts the plots of which the hub has anything."""
    return (
        f"{sum(one.plots for one in treatments):,} of {counted(held, 'plot')}, "
        f"over {counted(len(days), 'day')} ({_in_brief(days)})."
    )


def corrections_of(
    treatments: Sequence[TreatmentRanking], covariates: Sequence[str]
) -> Iterator[str]:
    ranked = [one for one in treatments if not one.refusal]
    plain = [one.treatment or "no treatment" for one in ranked if not one.is_spatial]
    corrected = ["the field's trend"] * (len(plain) < len(ranked)) + list(covariates)
    if ranked and corrected:
        yield f"Corrected for {' and '.join(corrected)}."
    if plain:
        where = f" in {', '.join(plain)}" if len(plain) < len(ranked) else ""
        yield f"No spatial correction{where}: it takes a larger trial, with rows and columns."


def periods(days: Sequence[str]) -> list[str]:
    """Sorted days, with each unbroken run as `first to last`."""

    def run_of(numbered: tuple[int, str]) -> object:
        position, day = numbered
        try:
            return date.fromisoformat(day).toordinal() - position
        except ValueError:  # a visit with no date, or a whole season
            return day

    runs = ([day for _, day in run] for _, run in groupby(enumerate(days), run_of))
    return [run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs]


def _described(one: LeftOut) -> str:
    details = "; ".join(filter(None, [one.genotype, _in_brief(one.days)]))
    return f"{one.plot} ({details})" if details else one.plot


def _in_brief(days: Sequence[str]) -> str:
    return some_of(periods(days), _PERIODS_SHOWN)
