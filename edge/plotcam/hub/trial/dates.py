"""Catching a date in the wrong year before it is stored, and drops or moves a whole season.

The margins are wide, but with a crop's length added they are still short of a year.
"""

from datetime import date, datetime, timedelta

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.seasons import in_season_of, season_in_view, seasons
from plotcam.hub.db.store import Store
from plotcam.hub.times import epoch
from plotcam.hub.trial.seasons import LONGEST_SEASON_DAYS, data_span

_NEAR = timedelta(days=120)
_SOON = timedelta(days=60)
_YEAR = timedelta(days=365)
_LONGEST_SEASON = timedelta(days=LONGEST_SEASON_DAYS)


class DoubtfulDateError(PlotcamError):
    """Most likely a slip, though the user may insist on it."""


def check_date(store: Store, at: date) -> None:
    """It must suit today or the season in view; or an earlier season, and in no later year."""
    if warning := date_warning(store, at):
        raise DoubtfulDateError(warning)


def check_period(store: Store, start: date, end: date | None) -> None:
    """Of an event. One that is merely far from all data changes no result, and gets a warning."""
    if _day(start) < season_in_view(store).first_day:
        check_date(store, start)
    if end and (length := _day(end) - _day(start)) > _LONGEST_SEASON:
        raise DoubtfulDateError(f"it would last {length.days:,} days: check the years")


def date_warning(store: Store, at: date) -> str | None:
    day = _day(at)
    if (doubt := _doubt(store, day)) and not _is_plainly_of_earlier_season(store, day):
        return f"{doubt}: check the year"
    return None


def check_takedown(store: Store, at: datetime) -> None:
    """Before any card is imported there are no data to go by, but it would drop them all."""
    check_date(store, at)
    day = _day(at)
    age = store.now().date() - day
    season = season_in_view(in_season_of(store, epoch(at)))
    if age > _LONGEST_SEASON and not data_span(store, season):
        raise DoubtfulDateError(f"{day} was {age.days:,} days ago: check the year")


def check_season_start(store: Store, name: str, first_day: date) -> None:
    """A name that is a year says which was meant."""
    if name.isdecimal() and len(name) == len("2026"):
        if int(name) != first_day.year:
            raise DoubtfulDateError(f"{first_day} is not in {name}: check the year")
        if first_day < store.now().date() + _LONGEST_SEASON:
            return
    check_date(store, first_day)


def _doubt(store: Store, day: date) -> str | None:
    today, season = store.now().date(), season_in_view(store)
    if today - _NEAR <= day <= today + _SOON:
        return None
    if day < season.first_day:
        return f"{day} is before season {season.name}"
    if span := data_span(store, season):
        if not _is_near(day, span):
            first, last = span
            return f"{day} is far from season {season.name}, whose data run from {first} to {last}"
    elif day > today + _NEAR:
        return f"{day} is {(day - today).days:,} days from now"
    return None


def _is_plainly_of_earlier_season(store: Store, day: date) -> bool:
    """As when last summer's diary is typed up once next summer's layout has been imported."""
    spans = list(filter(None, (data_span(store, season) for season in seasons(store))))

    def is_near_data(day: date) -> bool:
        return any(_is_near(day, span) for span in spans)

    in_later_years = (day + n * _YEAR for n in range(1, store.now().year - day.year + 2))
    return (
        day < season_in_view(store).first_day
        and is_near_data(day)
        and not any(is_near_data(later) or not _doubt(store, later) for later in in_later_years)
    )


def _is_near(day: date, span: tuple[date, date]) -> bool:
    return span[0] - _NEAR <= day <= span[1] + _NEAR


def _day(at: date) -> date:
    return at.date() if isinstance(at, datetime) else at
