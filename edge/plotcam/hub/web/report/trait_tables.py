"""Every season trait's estimates side by side, a table for each treatment."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from plotcam.core.wording import counted
from plotcam.hub.analysis.ranking import Ranking
from plotcam.hub.analysis.ranking.results import GenotypeRank, TreatmentRanking
from plotcam.hub.analysis.season import SEASON_TRAITS, SeasonTrait
from plotcam.hub.db.store import Store
from plotcam.hub.exports import ExportOptions
from plotcam.hub.exports.rankings import chosen_ranking


class TraitColumn(NamedTuple):
    trait: SeasonTrait
    heritability: float | None
    lines: dict[str, GenotypeRank]
    caveats: list[str]


class TraitTable(NamedTuple):
    treatment: str | None
    genotypes: list[str]  # in the order of the report's ranking
    columns: list[TraitColumn]


def trait_tables(store: Store, options: ExportOptions, ranking: Ranking) -> list[TraitTable]:
    rankings = [chosen_ranking(store, replace(options, trait=trait)) for trait in SEASON_TRAITS]
    return [
        TraitTable(
            one.treatment,
            [line.genotype for line in one.genotypes],
            [_column(own, one.treatment) for own in rankings],
        )
        for one in ranking.treatments
    ]


def _column(ranking: Ranking, treatment: str | None) -> TraitColumn:
    nothing = TreatmentRanking(treatment, None, 0, 0, 0, [])
    own = next((one for one in ranking.treatments if one.treatment == treatment), nothing)
    reasons = Counter(one.reason for one in ranking.left_out if one.treatment == treatment)
    caveats = [f"plain means, as {own.refusal}"] if own.refusal else []
    caveats += [f"withheld for {counted(count, 'plot')} ({why})" for why, count in reasons.items()]
    if bounded := len({one.plot for one in own.plot_values} & {*ranking.bounded_plots}):
        caveats.append(f"a bound stands in for {counted(bounded, 'plot')}")
    lines = {line.genotype: line for line in own.genotypes}
    return TraitColumn(SEASON_TRAITS[ranking.trait], own.heritability, lines, caveats)
