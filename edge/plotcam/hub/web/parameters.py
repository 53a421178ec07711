"""The kinds of argument that many routes take."""

from datetime import UTC, date, datetime
from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import AwareDatetime, BaseModel, BeforeValidator, Field

from plotcam.hub.db.store import Store
from plotcam.hub.exports import ExportOptions
from plotcam.hub.live import LinkState, LiveState
from plotcam.hub.times import DAY_S
from plotcam.hub.trial.seasons import in_named_season, in_season_until


class Body(BaseModel, extra="forbid"):
    """A request's JSON. A key that is passed over would change what the rest means."""


async def _store_of(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


async def _link_of(request: Request) -> LinkState:
    live: LiveState = request.app.state.live
    return live.link


def _none_if_blank(value: object) -> object:
    """A form sends its empty fields too."""
    return (value.strip() or None) if isinstance(value, str) else value


MayBeBlank = BeforeValidator(_none_if_blank)

TheStore = Annotated[Store, Depends(_store_of)]
TheLink = Annotated[LinkState, Depends(_link_of)]
Text = Annotated[str | None, MayBeBlank]
RowId = Annotated[int, Field(ge=1, lt=2**63)]
GivenDay = Annotated[date, Field(ge=date(1971, 1, 1), le=date(2200, 1, 1))]
Day = Annotated[GivenDay | None, MayBeBlank]
Second = Annotated[int | None, Query(ge=0, lt=DAY_S)]  # since local midnight
Instant = Annotated[
    AwareDatetime, Field(ge=datetime(1971, 1, 1, tzinfo=UTC), le=datetime(2200, 1, 1, tzinfo=UTC))
]


def _season_of(store: TheStore, season: Text = None, until: Day = None) -> Store:
    return in_season_until(in_named_season(store, season), until)


def _days_season(store: TheStore, season: Text = None, day: Day = None) -> Store:
    return in_season_until(store, day) if day else in_named_season(store, season)


def _ranking_choice(
    model: Text = None,
    since: Day = None,
    until: Day = None,
    site: Text = None,
    covariate: Annotated[list[str] | None, Query(max_length=10)] = None,
) -> ExportOptions:
    covariates = [name for name in covariate or () if name.strip()]
    return ExportOptions(model=model, since=since, until=until, site=site, covariates=covariates)


TheSeason = Annotated[Store, Depends(_season_of)]  # the store, with the chosen season in view
TheDaysSeason = Annotated[Store, Depends(_days_season)]  # a chosen day's, for that comes first
RankingChoice = Annotated[ExportOptions, Depends(_ranking_choice)]  # all but the trait
