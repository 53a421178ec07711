"""The field as a map, at one moment or by a day's trait."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import pairwise
from statistics import fmean
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from plotcam.hub import views
from plotcam.hub.analysis.alerts import active_alerts
from plotcam.hub.site import DAY_S, site_of
from plotcam.hub.store import Store
from plotcam.hub.web.fieldmap import arrange
from plotcam.hub.web.parameters import Day, TheStore
from plotcam.hub.web.rendering import link, neighbouring_days, number, render, words
from plotcam.hub.web.traits import TRAITS, Trait, TraitName

router = APIRouter()

_MOMENT = Trait("Wilt")
_VIEWS = {"moment": "One moment"} | {name: trait.label for name, trait in TRAITS.items()}
_USUAL_STEP_S = 900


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
    day: Day = None,
    show: Literal["moment"] | TraitName = "moment",
    second: Annotated[int | None, Query(ge=0, lt=DAY_S)] = None,
) -> Response:
    overview = views.overview(store)
    zone = site_of(store).zone
    newest_day = overview.latest_at.astimezone(zone).date() if overview.latest_at else None
    first_day = overview.first_day or newest_day
    day = day or min(filter(None, (overview.last_day, newest_day)), default=None)
    slider = _slider(store, day, zone) if day and show == "moment" else None
    if day and slider:
        second = _opening_second(store, day, zone) if second is None else second
        second = min(max(second, slider.start), slider[-1])
        field = views.field_map(store, datetime.combine(day, time(), zone) + timedelta(0, second))
    else:
        trait_name = "midday_mean" if show == "moment" else show
        field = views.day_map(store, day or store.now().date(), trait_name)
    trait = TRAITS.get(show, _MOMENT)
    scored = {cell.plot.id: cell.wilt for cell in field.cells if cell.wilt is not None}
    earlier, later = (
        other and link("/", day=other, show=show, second=second)
        for other in neighbouring_days(day, first_day, newest_day)
    )
    return render(
        "field",
        store,
        overview=overview,
        alerts=active_alerts(store),
        day=day,
        season=(first_day, newest_day),
        earlier=earlier,
        later=later,
        views=_VIEWS,
        show=show,
        trait=trait,
        slider=slider,
        second=second,
        at=field.at,
        sections=arrange([cell.plot for cell in field.cells]),
        marks={cell.plot.id: _mark(cell, trait, day) for cell in field.cells},
        models=sorted({cell.model for cell in field.cells if cell.model and cell.wilt is not None}),
        scored=scored,
        mean=fmean(scored.values()) if scored else None,
        worst=max(scored, key=scored.__getitem__, default=None),
    )


def _slider(store: Store, day: date, zone: tzinfo) -> range | None:
    """The day's slots, in seconds since midnight."""
    seconds = sorted({_second_of_day(slot, zone) for slot in views.day_slots(store, day)})
    if not seconds:
        return None
    step_s = min((late - early for early, late in pairwise(seconds)), default=_USUAL_STEP_S)
    return range(seconds[0], seconds[-1] + 1, step_s)


def _opening_second(store: Store, day: date, zone: tzinfo) -> int:
    """The newest reading while a day is young; after that midday, as dusk shows little."""
    site = site_of(store)
    if site.day_of(store.now_s()) == day and store.now_s() < site.daylight(day).end:
        return DAY_S
    return _second_of_day(site.local(int(site.noon(day))), zone) // 3600 * 3600


def _second_of_day(at: datetime, zone: tzinfo) -> int:
    local = at.astimezone(zone)
    return local.hour * 3600 + local.minute * 60 + local.second


def _mark(cell: views.MapCell, trait: Trait, day: date | None) -> Mark:
    name = f"{cell.plot.id}, {cell.plot.genotype}" if cell.plot.genotype else cell.plot.id
    href = link("/plot", id=cell.plot.id, day=day)
    if cell.wilt is None:
        return Mark("blank", "", f"{name}: {words(cell.quality or 'no reading')}", href)
    text = number(cell.wilt)
    return Mark(trait.colour_class(cell.wilt), text, f"{name}: {text}{trait.unit}", href)
