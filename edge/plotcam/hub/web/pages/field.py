"""The field as a map, at one moment or by a day's trait."""

from dataclasses import dataclass
from datetime import date
from statistics import fmean
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from plotcam.hub import views
from plotcam.hub.db.alerts import active_alerts
from plotcam.hub.db.store import Store
from plotcam.hub.times import DAY_S
from plotcam.hub.trial.layout import plots
from plotcam.hub.trial.location import site_of
from plotcam.hub.web.fieldmap import arrange
from plotcam.hub.web.parameters import Day, TheLink, TheStore
from plotcam.hub.web.rendering import link, number, render, words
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
    store: TheStore,
    broker_link: TheLink,
    day: Day = None,
    show: Literal["moment"] | TraitName = "moment",
    second: Annotated[int | None, Query(ge=0, lt=DAY_S)] = None,
) -> Response:
    overview = views.overview(store, broker_link)
    calendar = Calendar.of_field(overview, site_of(store), day)
    day = calendar.day if calendar else None
    slider = Slider.over(store, day, second) if day and show == "moment" else None
    cells = _cells(store, day, show, slider)
    trait = TRAITS.get(show, _MOMENT)
    scored = {cell.plot.id: cell.wilt for cell in cells if cell.wilt is not None}
    return render(
        "field",
        store,
        overview=overview,
        alerts=active_alerts(store),
        calendar=calendar,
        slider=slider,
        views=_VIEWS,
        show=show,
        trait=trait,
        sections=arrange([cell.plot for cell in cells]),
        marks={cell.plot.id: _mark(cell, trait, day) for cell in cells},
        models=sorted({cell.model for cell in cells if cell.model and cell.plot.id in scored}),
        scored=scored,
        mean=fmean(scored.values()) if scored else None,
        worst=max(scored, key=scored.__getitem__, default=None),
    )


def _cells(store: Store, day: date | None, show: str, slider: Slider | None) -> list[views.MapCell]:
    if slider:
        return views.field_map(store, slider.at).cells
    if day and show in TRAITS:
        return views.day_map(store, day, show).cells
    return list(map(views.MapCell, plots(store)))


def _mark(cell: views.MapCell, trait: Trait, day: date | None) -> Mark:
    name = f"{cell.plot.id}, {cell.plot.genotype}" if cell.plot.genotype else cell.plot.id
    href = link("/plot", id=cell.plot.id, day=day)
    if cell.wilt is None:
        return Mark("blank", "", f"{name}: {words(cell.quality or 'no reading')}", href)
    text = number(cell.wilt)
    return Mark(trait.colour_class(cell.wilt), text, f"{name}: {text}{trait.unit}", href)
