"""A ranking as tables: its genotypes, and the fit, plots and omissions behind them."""

from collections import defaultdict
from dataclasses import astuple, replace
from operator import attrgetter

from plotcam.hub.analysis.model_choice import score_sets
from plotcam.hub.analysis.ranking import IDC, TRAITS, ranking_of
from plotcam.hub.analysis.ranking.account import left_out_notes, left_out_of
from plotcam.hub.analysis.ranking.evidence import Scope, day_evidence, wilt_notes
from plotcam.hub.analysis.ranking.results import Contrast, GenotypeRank, LeftOut, Ranking, Variance
from plotcam.hub.analysis.season import SEASON_TRAITS
from plotcam.hub.db.plots import DESIGN, design_of, layout
from plotcam.hub.db.store import Store
from plotcam.hub.exports.options import ExportOptions, Table
from plotcam.hub.trial.location import site_of

RANKINGS = "ranking", "idc-ranking"

_FROM_RANKING = ("ranking", "contrasts", "variances", "plot-values", "left-out")
_RANK = ("rank", "genotype", "estimate", "low", "high", "plots", "raw_mean")
_PLOT_VALUE = ("value", "trend", "adjusted", "weight", "days")
_SUBJECT = ("trait", "model", "simulated", "season", "anchor")
_subject_of = attrgetter(*_SUBJECT)


def chosen_ranking(store: Store, options: ExportOptions, *, for_page: bool = False) -> Ranking:
    options = options.for_idc(store) if options.trait == IDC else options
    return ranking_of(
        store,
        options.trait,
        model=options.model,
        since=options.since,
        until=options.until,
        site=options.site,
        covariates=options.covariates,
        for_page=for_page,
    )


def ranking_table(store: Store, options: ExportOptions) -> Table:
    """A genotype that lost every plot-day keeps its row, and `left_out` says why."""
    ranking = chosen_ranking(store, options)
    lost: dict[tuple[str | None, str | None], list[LeftOut]] = defaultdict(list)
    for omitted in ranking.left_out:
        lost[omitted.treatment, omitted.genotype].append(omitted)
    rows = []
    for one in ranking.treatments:
        listed = {entry.genotype for entry in one.genotypes}
        vanished = [
            GenotypeRank(genotype=name)
            for (treatment, name), own in lost.items()
            if treatment == one.treatment and name and name not in listed
            if ranking.trait in SEASON_TRAITS or any(omitted.days for omitted in own)
        ]
        rows += [
            (
                *attrgetter(*_RANK)(entry),
                *attrgetter("treatment", "days", "heritability")(one),
                *attrgetter("trait", "model", "simulated")(ranking),
                one.refusal or one.caveat,
                ranking.season,
                one.is_spatial,
                entry.check,
                entry.plot_days,
                " ".join(left_out_notes(lost.get((one.treatment, entry.genotype), []))) or None,
                ranking.anchor,
            )
            for entry in (*one.genotypes, *vanished)
        ]
    context = "treatment", "days", "heritability", "trait", "model", "simulated", "note"
    return (*_RANK, *context, "season", "spatial", "check", "plot_days", "left_out", "anchor"), rows


def idc_ranking_table(store: Store, options: ExportOptions) -> Table:
    return ranking_table(store, replace(options, trait=IDC))


def contrasts_table(store: Store, options: ExportOptions) -> Table:
    ranking = chosen_ranking(store, options)
    rows = [(*astuple(contrast), *_subject_of(ranking)) for contrast in ranking.contrasts]
    return (*Contrast.__match_args__, *_SUBJECT), rows


def variances_table(store: Store, options: ExportOptions) -> Table:
    ranking = chosen_ranking(store, options)
    return ("treatment", *Variance.__match_args__, *_SUBJECT), [
        (one.treatment, *astuple(variance), *_subject_of(ranking))
        for one in ranking.treatments
        for variance in one.variances
    ]


def plot_values_table(store: Store, options: ExportOptions) -> Table:
    ranking, plots = chosen_ranking(store, options), {plot.id: plot for plot in layout(store)}
    return ("plot", *_PLOT_VALUE, *DESIGN, *_SUBJECT), [
        (
            own.plot,
            *attrgetter(*_PLOT_VALUE)(own),
            *design_of(plots[own.plot]),
            *_subject_of(ranking),
        )
        for one in ranking.treatments
        for own in one.plot_values
        if options.plot in (None, own.plot)
    ]


def left_out_table(store: Store, options: ExportOptions) -> Table:
    """A row for each plot-day; or with no day, for a plot that has none."""
    ranking = chosen_ranking(store, options)
    return ("plot", "day", "reason", "genotype", "treatment", *_SUBJECT), (
        (one.plot, day, one.reason, one.genotype, one.treatment, *_subject_of(ranking))
        for one in ranking.left_out
        if options.plot in (None, one.plot)
        for day in one.days or [""]
    )


def export_notes(store: Store, what: str, options: ExportOptions) -> list[str]:
    """What a reader of the export `what` must be told, even if it has no rows."""
    if what == "idc-ranking":
        return ranking_notes(store, replace(options, trait=IDC))
    if what in _FROM_RANKING:
        return ranking_notes(store, options)
    if what == "season":
        scope = Scope(options.model, options.since, options.until)
        return wilt_notes(store, score_sets(store, scope.since, scope.until), scope, has_days=True)
    return list(filter(None, [site_of(store).caveat])) if what == "days" else []


def day_notes(store: Store, options: ExportOptions) -> list[str]:
    """For an export that has one model's days, and only those with a value."""
    evidence = day_evidence(TRAITS[0], store, Scope(options.model, options.since, options.until))
    omissions = [one for one in evidence.omissions if options.plot in (None, one.plot)]
    return [*evidence.notes, *left_out_notes(left_out_of(omissions, layout(store)))]


def ranking_notes(store: Store, options: ExportOptions) -> list[str]:
    ranking = chosen_ranking(store, options)
    notes = [*filter(None, [ranking.basis]), *ranking.notes]
    for one in ranking.treatments:
        if why := one.refusal or one.caveat:
            verdict = "Not ranked" if one.refusal else "Take care"
            notes.append(f"{verdict}{f' ({one.treatment})' if one.treatment else ''}: {why}.")
    return notes
