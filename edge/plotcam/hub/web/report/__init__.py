"""The report: one HTML file that loads nothing, drawn with the pages' own charts and styles."""

from dataclasses import dataclass, replace
from pathlib import Path

from markupsafe import Markup

from plotcam.core.errors import PlotcamError
from plotcam.core.software import versions
from plotcam.hub.analysis.model_choice import ranked_scores
from plotcam.hub.analysis.ranking import IDC, TRAITS, Ranking
from plotcam.hub.analysis.ranking.evidence import Scope
from plotcam.hub.analysis.season import season_groups
from plotcam.hub.db.plots import Plot, layout
from plotcam.hub.db.seasons import season_in_view
from plotcam.hub.db.store import Store
from plotcam.hub.exports import ExportOptions
from plotcam.hub.exports.rankings import chosen_ranking
from plotcam.hub.rating.review import review
from plotcam.hub.web.charts import Axis, interval_axis
from plotcam.hub.web.colours import style_sheet
from plotcam.hub.web.rendering import render_text
from plotcam.hub.web.report.completeness import completeness_of
from plotcam.hub.web.report.curves import season_charts
from plotcam.hub.web.report.methods import idc_methods, wilt_methods
from plotcam.hub.web.report.pictures import idc_pictures, wilt_pictures
from plotcam.hub.web.report.trait_tables import trait_tables
from plotcam.hub.web.traits import RANKED_TRAITS, colouring_of
from plotcam.hub.web.trend_map import TrendMap, trend_maps, value_maps

_STATIC = Path(__file__).parents[1] / "static"
_STYLE_SHEETS = ("plotcam.css", "charts.css", "report.css")


@dataclass(frozen=True)
class _Ranked:
    """A ranking, with all that is drawn from it."""

    ranking: Ranking
    plots: list[Plot]

    @property
    def axis(self) -> Axis:
        return interval_axis(self.ranking)

    @property
    def value_maps(self) -> list[TrendMap]:
        return list(value_maps(self.ranking.treatments, self.plots))

    @property
    def trend_maps(self) -> list[TrendMap]:
        return list(trend_maps(self.ranking.treatments, self.plots))


def report_html(store: Store, options: ExportOptions) -> str:
    """Of the season in view: its wilt, its iron chlorosis, or both."""
    options, plots, idc_model = options.resolved(store), layout(store), None
    plots = [plot for plot in plots if options.site in (None, plot.site)]
    if options.trait == IDC:  # which has a section of its own, and so takes the model
        options, idc_model = replace(options, trait=TRAITS[0], model=None), options.model
    chlorosis = chosen_ranking(store, replace(options, trait=IDC, model=idc_model))
    wilt = _wilt_sections(store, options, plots)
    if not (wilt or chlorosis.model):
        raise PlotcamError(
            "there is nothing to report: no scored frame or IDC rating in that period"
        )
    idc = chlorosis.model and {
        "ranked": _Ranked(chlorosis, plots),
        "pictures": idc_pictures(
            store, chlorosis, plots, Scope(None, options.since, options.until)
        ),
        "methods": idc_methods(store, chlorosis),
    }
    sheets = [*((_STATIC / name).read_text("utf-8") for name in _STYLE_SHEETS), style_sheet()]
    return render_text(
        "report",
        store,
        styles=Markup("".join(sheets)),
        season=season_in_view(store).name,
        options=options,
        wilt=wilt,
        idc=idc,
        colouring_of=colouring_of,
        trait_labels=RANKED_TRAITS,
        version=versions().get("plotcam", ""),
    )


def _wilt_sections(
    store: Store, options: ExportOptions, plots: list[Plot]
) -> dict[str, object] | None:
    ranking, period = chosen_ranking(store, options), (options.since, options.until)
    scores = ranked_scores(store, options.model, *period)
    groups = [
        group
        for group in season_groups(store, scores, *period)
        if options.site in (None, group.courses[0].plot.site)
    ]
    if not groups:
        return None
    completeness = completeness_of(groups, plots)
    return {
        "ranked": _Ranked(ranking, plots),
        "trait_tables": trait_tables(store, options, ranking),
        "charts": [season_charts(group, ranking) for group in groups],
        "pictures": wilt_pictures(store, ranking, groups),
        "completeness": completeness,
        "review": review(store, ranking.model),
        "methods": wilt_methods(store, ranking, completeness),
    }
