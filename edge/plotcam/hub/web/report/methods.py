"""Methods paragraphs for a paper. Each figure in them is the one that the code used."""

from collections.abc import Iterator
from importlib.metadata import version

from plotcam.core.software import versions
from plotcam.core.wording import counted
from plotcam.hub.analysis import storms, traits
from plotcam.hub.analysis.conditions import MIN_WATER_MM
from plotcam.hub.analysis.ranking import Ranking
from plotcam.hub.analysis.season.closure import CLOSED_PCT
from plotcam.hub.db.cameras import statuses
from plotcam.hub.db.idc_ratings import BY_PEOPLE, idc_ratings
from plotcam.hub.db.store import Store
from plotcam.hub.trial.location import Place, site_of
from plotcam.hub.web.report.completeness import Completeness
from plotcam.idc.anchors import ANCHOR_NAMES


def wilt_methods(store: Store, ranking: Ranking, held: Completeness) -> str:
    return " ".join([*_frames(store, ranking, held), *_traits(store, held), *_fit(store, ranking)])


def idc_methods(store: Store, ranking: Ranking) -> str:
    if ranking.model == BY_PEOPLE:
        how = "Iron deficiency chlorosis was rated by eye."
        by_eye = (one for one in idc_ratings(store) if one.model is None)
        if scales := sorted({one.scale for one in by_eye if one.scale} - {"1-5"}):
            how += (
                f" Ratings on a scale of {' or '.join(scales)} were converted in proportion to "
                "1 (green) to 5 (severe), which is the scale of every figure here."
            )
    else:
        how = (
            "Iron deficiency chlorosis was scored from 1 to 5 in photos of each canopy, from its "
            f"colour, after Naik et al. (2017), with the model {ranking.model}."
        )
        if ranking.anchor:
            names = " or ".join(ANCHOR_NAMES[anchor] for anchor in ranking.anchor.split("+"))
            how += f" Each photo's white balance was anchored on {names}."
        if ranking.is_levelled:
            how += (
                " Where runs of one visit's photos may have had different colour casts, each run's "
                "shift in hue was estimated by REML, with genotypes as fixed effects, and removed."
            )
    return " ".join([how, "A plot's ratings of one visit were averaged.", *_fit(store, ranking)])


def _frames(store: Store, ranking: Ranking, held: Completeness) -> Iterator[str]:
    site = site_of(store)
    if ranking.simulated:
        yield "These data are simulated."
    often = f" every {site.schedule.interval_s / 60:g} minutes" if site.schedule else ""
    where = f" at {_written(site.place)}" if site.place else ""
    yield (
        f"The canopies of {counted(held.plots, 'plot')}{where} were photographed{often} from "
        f"{held.first_day} to {held.last_day}. Each frame that passed a check of its quality was "
        f"scored for wilt, from 0 (none) to 4 (severe), by the model {ranking.model}; "
        f"{held.frames:,} frames were used."
    )
    yield (
        f"Frames in wind or rain ({held.stormy_frames:,}) were left out: those in a measured wind "
        f"of {storms.STRONG_WIND_M_S:g} m/s or more, gusts of {storms.STRONG_GUST_M_S:g} m/s or "
        f"rain of {storms.RAIN_MM_H:g} mm/h, and, unless it was measured to be calm, those in "
        f"which most plots' scores rose at once by {storms.JUMP:g} or more and soon fell again."
    )


def _traits(store: Store, held: Completeness) -> Iterator[str]:
    site = site_of(store)
    noon = "mean solar noon" if site.place else f"12:00 standard time ({site.zone})"
    yield (
        f"Midday wilt was a plot's mean score within {traits.MIDDAY_H[1]} hours of {noon}. Wilt "
        f"was sustained once {traits.SPELL_FRAMES} frames in a row, over {traits.SPELL_S // 60} "
        f"minutes or more, scored {traits.WILTED:g} or above. The area under the wilt curve was "
        "the trapezoidal integral of midday wilt over days. Days to wilt ran from the last "
        f"irrigation or rain of {MIN_WATER_MM} mm or more. Recovery was the share of midday wilt "
        f"that was gone the next morning, and a canopy was closed at a cover of {CLOSED_PCT} %."
    )
    if held.weather_share:
        yield (
            "Vapour pressure deficit (VPD) was taken from the weather record, or computed from it "
            "after Allen et al. (1998). A two-piece line, flat and then rising, was fitted by "
            "least squares to each plot's hourly wilt against VPD on its treatment's most stressed "
            "days. The threshold is where the rising piece meets the plot's unstressed score."
        )


def _fit(store: Store, ranking: Ranking) -> Iterator[str]:
    if ranked := [one for one in ranking.treatments if not one.refusal]:
        yield (
            "Within each treatment, the plots' means, adjusted for the days that each lacked, were "
            "fitted by REML with a linear mixed model in which genotype was random, and which "
            "allowed for the layout's sites, reps and blocks."
        )
        if ranking.covariates:
            yield f"The model was also adjusted for {' and '.join(ranking.covariates)}."
        if spatial := [one for one in ranked if one.is_spatial]:
            names = ", ".join(str(one.treatment) for one in spatial)
            where = f" in {names}" if len(spatial) < len(ranked) else ""
            yield (
                f"The field's trend was modelled{where} by a P-spline surface with row and column "
                "effects, after Rodríguez-Álvarez et al. (2018), and a term for small patches."
            )
        yield (
            "Estimates are the trial's mean plus each genotype's BLUP, with 95 % intervals from "
            "the prediction error variance."
        )
        yield from (f"Note that {one.caveat}." for one in ranked if one.caveat)
    else:
        yield "The data could not support a ranking, so only plain means are given."
    hub = versions()
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy"))
    yield f"The analysis used plotcam {hub.get('plotcam')} (Python {hub['python']}, {libraries})."
    running = (one.health.versions or {} for one in statuses(store) if one.model == ranking.model)
    if on_cameras := sorted({own["plotcam"] for own in running if "plotcam" in own}):
        yield f"The cameras last reported plotcam {', '.join(on_cameras)}."


def _written(place: Place) -> str:
    north, east = place
    return f"{abs(north):g}° {'S' if north < 0 else 'N'}, {abs(east):g}° {'W' if east < 0 else 'E'}"
