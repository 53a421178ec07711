"""Catching a date in the wrong year before it is stored, and drops or moves a whole season.

The margins are wide, but with a crop's length added they are still short of a year.
"""

from datetime import date, datetime, timedelta

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.seasons import season_in_view
from plotcam.hub.db.store import Store
from plotcam.hub.trial.seasons import LONGEST_SEASON_DAYS, data_span

_NEAR = timedelta(days=120)
_SOON = timedelta(days=60)
_LONGEST_SEASON = timedelta(days=LONGEST_SEASON_DAYS)


class DoubtfulDateError(PlotcamError):
    """Most likely a slip, though the user may insist on it."""


def check_date(store: Store, at: date) -> None:
    """It must be near today, or else in the season in view and near its data."""
    day, today = _day(at), store.now().date()
    if today - _NEAR <= day <= today + _SOON:
        return
    season = season_in_view(store)
    if day < season.first_day:
        raise DoubtfulDateError(f"{day} is before season {season.name}: check the year")
    if span := data_span(store, season):
        first, last = span
        if not first - _NEAR <= day <= last + _NEAR:
            raise DoubtfulDateError(
                f"{day} is far from season {season.name}, whose data run from {first} to {last}: "
                "check the year"
            )
    elif day > today + _NEAR:
        raise DoubtfulDateError(f"{day} is {(day - today).days:,} days from now: check the year")


def check_period(store: Store, start: date, end: date | None) -> None:
    check_date(store, start)
    if end and (length := _day(end) - _day(start)) > _LONGEST_SEASON:
        raise DoubtfulDateError(f"it would last {length.days:,} days: check the years")


def check_takedown(store: Store, at: datetime) -> None:
    """Before any card is imported there are no data to go by, but it would drop them all."""
    check_date(store, at)
    day = _day(at)
    age = store.now().date() - day
    if age > _LONGEST_SEASON and not data_span(store, season_in_view(store)):
        raise DoubtfulDateError(f"{day} was {age.days:,} days ago: check the year")


def check_season_start(store: Store, name: str, first_day: date) -> None:
    """A name that is a year says which was meant."""
    if name.isdecimal() and len(name) == len("2026"):
        if int(name) != first_day.year:
            raise DoubtfulDateError(f"{first_day} is not in {name}: check the year")
        if first_day < store.now().date() + _LONGEST_SEASON:
            return
    check_date(store, first_day)


def _day(at: date) -> date:
    return at.date() if isinstance(at, datetime) else at
