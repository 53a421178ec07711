"""What goes into a ranking, and what comes out."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import msgspec


class Measure(NamedTuple):
    """How to read a trait's values."""

    lowest: float = -math.inf  # of its scale
    highest: float = math.inf
    is_lower_better: bool = True
    # In the unit of `Observation.stress`: a healthy plot's, and the least that tells lines apart.
    no_stress: float = 0
    min_stress: float = 0


class Observation(msgspec.Struct, frozen=True, gc=False):  # as many as there are plot-days
    """A plot's value on a day. A trait of the whole season gives every plot the same `day`."""

    plot: str
    day: str
    value: float
    stress: float = 0
    weight: float = 1  # the share of a full day's frames that it rests on


class Omission(NamedTuple):
    """A plot-day that is not used. With no day, a plot that has none."""

    plot: str
    day: str | None
    reason: str


@dataclass(frozen=True)
class LeftOut:
    """All of one plot's omissions for one reason."""

    reason: str
    plot: str
    genotype: str | None
    treatment: str | None
    days: list[str]


@dataclass(frozen=True, kw_only=True)
class GenotypeRank:
    rank: int | None = None  # 1 is the best, and equal estimates share one
    genotype: str
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    plots: int = 0
    raw_mean: float | None = None
    check: bool = False
    plot_days: int = 0


@dataclass(frozen=True)
class PlotValue:
    plot: str
    value: float  # its mean over the days, allowing for those that it lacks
    trend: float | None
    adjusted: float  # less the trend, reps, blocks and covariates
    weight: float
    days: int


@dataclass(frozen=True)
class Variance:
    component: str
    site: str | None
    variance: float
    effective_dimension: float


@dataclass(frozen=True)
class TreatmentRanking:
    treatment: str | None
    refusal: str | None  # why its genotypes have only raw means
    days: int
    plots: int
    plot_days: int
    genotypes: list[GenotypeRank]
    heritability: float | None = None
    mean: float | None = None
    is_spatial: bool = False
    caveat: str | None = None  # what of the layout its ranks do not account for
    variances: list[Variance] = field(default_factory=list)
    plot_values: list[PlotValue] = field(default_factory=list)


@dataclass(frozen=True)
class Contrast:
    """A genotype's estimate in the harsher of two treatments, less that in the milder."""

    genotype: str
    treatment: str
    less: str
    contrast: float
    low: float
    high: float


@dataclass(frozen=True)
class Ranking:
    trait: str
    model: str | None
    simulated: bool
    notes: list[str]  # what a reader must know, such as what is left out
    fitted_at: datetime
    season: str | None
    basis: str | None = None  # what it rests on, in a sentence or two
    treatments: list[TreatmentRanking] = field(default_factory=list)
    contrasts: list[Contrast] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    bounded_plots: list[str] = field(default_factory=list)  # a bound stands in for their values
    covariates: list[str] = field(default_factory=list)  # the layout's columns that were fitted
    anchor: str | None = None  # what the colours of IDC photos rest on, as in `chart+walk`
    is_levelled: bool = False  # differences between those photos' casts were taken out
