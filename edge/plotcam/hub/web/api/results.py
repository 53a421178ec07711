"""What the pages show, as data."""

from dataclasses import replace

from fastapi import APIRouter

from plotcam.core.protocol.messages import Alert
from plotcam.hub import views
from plotcam.hub.analysis.ranking import Ranking
from plotcam.hub.db.alerts import active_alerts
from plotcam.hub.db.days import Day as PlotDay
from plotcam.hub.db.seasons import in_season_of
from plotcam.hub.db.shots import Shot
from plotcam.hub.exports.rankings import chosen_ranking
from plotcam.hub.morning import MorningList, mark_checked, morning_list
from plotcam.hub.times import epoch
from plotcam.hub.web.parameters import (
    GivenDay,
    Instant,
    RankingChoice,
    Text,
    TheDaysSeason,
    TheLink,
    TheSeason,
    TheStore,
)
from plotcam.hub.web.traits import RankedTrait

router = APIRouter(prefix="/api/v1", tags=["Results"])


@router.get("/overview")
def get_overview(store: TheSeason, link: TheLink) -> views.Overview:
    """The field, how much the hub holds of it, and the state of the broker."""
    return views.overview(store, link)


@router.get("/map")
def get_map(store: TheSeason, at: Instant | None = None) -> views.FieldMap:
    """Each plot's newest reading in the hour up to a time; by default, the season's last."""
    return views.field_map(in_season_of(store, epoch(at)) if at else store, at)


@router.get("/readings")
def get_readings(store: TheDaysSeason, plot: str, day: GivenDay, model: Text = None) -> list[Shot]:
    """One plot's slots on one local day, rejected and missed ones included."""
    return views.plot_day(store, plot, day, model)


@router.get("/days")
def get_days(store: TheSeason, plot: str, model: Text = None) -> list[PlotDay]:
    """One plot's traits, day by day."""
    return views.plot_season(store, plot, model)


@router.get("/morning")
def get_morning_list(store: TheStore, link: TheLink) -> MorningList:
    """The cameras to visit, in walking order, and the state and model of all the others."""
    return morning_list(store, link)


@router.post("/cameras/{camera}/checked", status_code=204)
def check_camera(store: TheStore, camera: str) -> None:
    """Take a camera off the morning list, once someone has seen to it."""
    mark_checked(store, camera)


@router.get("/alerts")
def get_alerts(store: TheStore) -> list[Alert]:
    """The plots with sustained wilt in the last 24 hours."""
    return active_alerts(store)


@router.get("/ranking")
def get_ranking(
    store: TheSeason, choice: RankingChoice, trait: RankedTrait = "midday_mean"
) -> Ranking:
    """Genotypes within treatment, the best first, with all that the ranking left out."""
    return chosen_ranking(store, replace(choice, trait=trait))
