"""Which terms a treatment's layout calls for, and which of them it can carry."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from plotcam.core.tables.values import parse_number
from plotcam.hub.analysis.ranking.mixed_model.factors import (
    Codes,
    Floats,
    basis_of,
    codes,
    indicators,
    per_plot,
    within,
)
from plotcam.hub.analysis.ranking.mixed_model.surface import trend_terms
from plotcam.hub.db.plots import Plot
from plotcam.hub.trial.layout import areas

MIN_ERROR_DF = 2
MIN_PLOTS_FOR_TREND = 24
MIN_ERROR_DF_FOR_TREND = 10

# Of what a randomised layout would show of a term within genotypes.
_MIN_SEPARABLE_SHARE = 0.2


class Term(NamedTuple):
    name: str
    site: str | None
    rows: Codes  # the plots that it touches
    columns: Floats  # for those alone

    def over(self, plots: int) -> Floats:
        """Its columns, with a row for each of the treatment's plots."""
        columns = np.zeros((plots, self.columns.shape[1]))
        columns[self.rows] = self.columns
        return columns


class Design:
    """Reps are fixed, or blocks where there are no reps. Blocks within reps are random."""

    def __init__(self, plots: list[Plot], groups: list[int], covariates: Sequence[str]) -> None:
        self._plots = plots
        self.genotypes = codes(plot.genotype for plot in plots)
        self.caveats: list[str] = []
        self._has_reps = any(plot.rep for plot in plots)
        reps = [plot.rep if self._has_reps else plot.block for plot in plots]
        others = [_covariate([plot.extras[name] for plot in plots]) for name in covariates]
        self._fix(indicators(codes(zip(groups, reps, strict=True))), others)
        if self.error_df < MIN_ERROR_DF:
            self._fix(indicators(codes(groups)), others)
            self._note_ignored("reps" if self._has_reps else "blocks")

    def block_terms(self) -> list[Term]:
        if not (self._has_reps and any(plot.block for plot in self._plots)):
            return []
        blocks = indicators(codes((plot.site, plot.rep, plot.block) for plot in self._plots))
        term = Term("block", None, np.arange(len(blocks)), blocks)
        if not self._adds_to_fixed(term):
            return []
        if blocks.shape[1] == len(blocks) or not self._is_separable(term):
            self._note_ignored("blocks")
            return []
        return [term]

    def trend_terms(self) -> list[Term]:
        """Each site has its own variances, which its areas share."""
        placed = [plot for plot in self._plots if None not in (plot.row, plot.column)]
        sizes = Counter(plot.site for plot in placed)
        placed = [plot for plot in placed if sizes[plot.site] >= MIN_PLOTS_FOR_TREND]
        if not placed or self.error_df < MIN_ERROR_DF_FOR_TREND:
            return []
        if lacking := len(self._plots) - len(placed):
            self.caveats.append(
                f"{lacking:,} of the plots are not corrected for the field's trend: "
                "they have no row and column, or their site is too small"
            )
        by_site: dict[str | None, list[list[Plot]]] = defaultdict(list)
        for area in areas(placed):
            by_site[area[0].site].append(area)
        terms = [term for site, own in by_site.items() for term in self._site_terms(site, own)]
        separable = [term for term in terms if self._is_separable(term)]
        if len(separable) < len(terms):
            self.caveats.append(
                "genotypes keep to the same rows or columns, so a trend across those "
                "cannot be told from their differences"
            )
        return separable

    def _site_terms(self, site: str | None, own_areas: list[list[Plot]]) -> Iterator[Term]:
        position = {plot.id: n for n, plot in enumerate(self._plots)}
        rows = np.array([position[plot.id] for area in own_areas for plot in area])
        places = (np.array([(plot.row, plot.column) for plot in area]).T for area in own_areas)
        by_area = [trend_terms(*own, share=own.shape[1] / len(rows)) for own in places]
        for name in by_area[0]:
            term = Term(name, site, rows, block_diag(*(terms[name] for terms in by_area)))
            if self._adds_to_fixed(term):
                yield term._replace(columns=per_plot(term.columns))

    def _fix(self, reps: Floats, covariates: list[Floats]) -> None:
        self.fixed = basis_of(np.hstack([reps, *covariates]))
        self._fixed_within = basis_of(within(self.genotypes, self.fixed))
        parameters = self.genotypes.max() + 1 + self._fixed_within.shape[1]
        # With none beyond the fixed ones, reps and genotypes cannot be told apart.
        self.error_df = int(len(reps) - parameters) if parameters > self.fixed.shape[1] else 0

    def _adds_to_fixed(self, term: Term) -> bool:
        size = float(np.square(term.columns).sum())
        return _squares_beside(self.fixed[term.rows], term.columns) > 1e-8 * size

    def _is_separable(self, term: Term) -> bool:
        """Whether replicates of a genotype differ in it. If not, it would take their effects."""
        columns = term.over(len(self._plots))
        seen = _squares_beside(self._fixed_within, within(self.genotypes, columns))
        usual_share = self.error_df / int(len(columns) - self.fixed.shape[1])
        return seen >= _MIN_SEPARABLE_SHARE * usual_share * _squares_beside(self.fixed, columns)

    def _note_ignored(self, factor: str) -> None:
        self.caveats.append(f"{factor} share too few genotypes, so they are not accounted for")


def _squares_beside(basis: Floats, columns: Floats) -> float:
    return float(np.square(columns).sum() - np.square(basis.T @ columns).sum())


def _covariate(cells: list[str]) -> Floats:
    """A slope if every cell is a number, or else an effect for each level."""
    try:
        numbers = np.array([parse_number(cell) for cell in cells])
    except ValueError:
        return indicators(codes(cells))
    return np.asarray((numbers - numbers.mean())[:, None] / (numbers.std() or 1))
