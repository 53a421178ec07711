"""The field as a map, at one moment or by a day's trait."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from statistics import fmean
from typing import Literal

from fastapi import APIRouter, Response

from plotcam.core.advice import explained
from plotcam.hub import views
from plotcam.hub.db.alerts import active_alerts
from plotcam.hub.db.outdated import are_days_outdated
from plotcam.hub.db.seasons import season_in_view
from plotcam.hub.db.store import Store
from plotcam.hub.trial.layout import plots
from plotcam.hub.trial.seasons import season_names
from plotcam.hub.web.fieldmap import arrange
from plotcam.hub.web.parameters import Day, Second, Text, TheDaysSeason, TheLink
from plotcam.hub.web.rendering import link, number, render
from plotcam.hub.web.timeline import Calendar, Slider
from plotcam.hub.web.traits import TRAITS, Trait, TraitName

router = APIRouter()

_MOMENT = Trait("Wilt")
_VIEWS = {"moment": "One moment"} | {name: trait.label for name, trait in TRAITS.items()}


@dataclass(frozen=True)
class Mark:
    """How one plot looks."""

    colour: str
    text: str
    title: str
    href: str


@router.get("/")
def field_page(
    store: TheDaysSeason,
    broker_link: TheLink,
    day: Day = None,
    second: Second = None,
    show: Literal["moment"] | TraitName | None = None,
    trait: Text = None,
) -> Response:
    """`trait` comes along from other pages, some of which have traits that the map lacks."""
    view = show or (trait if trait in TRAITS else "moment")
    is_outdated = are_days_outdated(store) and view != "moment"
    season, overview = season_in_view(store), views.overview(store, broker_link)
    calendar = Calendar.of_field(store, overview, day)
    day = calendar.day if calendar else None
    slider = Slider.over(store, day, second) if day and view == "moment" else None
    cells = _cells(store, day, view, slider)
    scale = TRAITS.get(view, _MOMENT)
    scored = {cell.plot.id: cell.wilt for cell in cells if cell.wilt is not None}
    place = {
        "day": day,
        "second": slider.second if slider else second,
        "trait": view if view in TRAITS else None,
    }
    return render(
        "field",
        store,
        overview=overview,
        alerts=active_alerts(store) if store.now_s() in season.times else [],
        seasons=season_names(store),
        season=season.name,
        calendar=calendar,
        slider=slider,
        place=place,
        views=_VIEWS,
        show=view,
        trait=scale,
        is_outdated=is_outdated,
        sections=arrange([cell.plot for cell in cells]),
        marks={cell.plot.id: _mark(cell, scale, place) for cell in cells},
        models=sorted({cell.model for cell in cells if cell.model and cell.plot.id in scored}),
        scored=scored,
        mean=fmean(scored.values()) if scored else None,
        worst=_worst(scored),
    )


def _worst(scored: dict[str, float]) -> list[str]:
    """All that show the highest value."""
    highest = number(max(scored.values(), default=None))
    return [plot for plot, value in scored.items() if number(value) == highest]


def _cells(store: Store, day: date | None, show: str, slider: Slider | None) -> list[views.MapCell]:
    if slider:
        return views.field_map(store, slider.at).cells
    if day and show in TRAITS:
        return views.day_map(store, day, show).cells
    return list(map(views.MapCell, plots(store)))


def _mark(cell: views.MapCell, trait: Trait, place: Mapping[str, object]) -> Mark:
    name = f"{cell.plot.id}, {cell.plot.genotype}" if cell.plot.genotype else cell.plot.id
    href = link("/plot", id=cell.plot.id, **place)
    if cell.wilt is None:
        return Mark("blank", "", f"{name}: {explained(cell.quality or 'no reading')}", href)
    text = number(cell.wilt)
    return Mark(trait.colour_class(cell.wilt), text, f"{name}: {text}{trait.unit}", href)
