"""When one season ends and the next begins, and which of them is in view."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.plots import Plot, is_another_trial, layout
from plotcam.hub.db.season_changes import Side, divide_season, join_seasons, name_season
from plotcam.hub.db.seasons import (
    Season,
    active_days,
    chosen_season_id,
    in_season,
    season_id,
    season_in_view,
    seasons,
    seasons_with_entries,
)
from plotcam.hub.db.store import Store
from plotcam.hub.times import DAY_S, PLAUSIBLE_TIMES, moment
from plotcam.hub.trial.location import observe_site

GAP_DAYS = 150  # no pause within a crop is this long
LONGEST_SEASON_DAYS = 300
MAX_NAME_CHARS = 64

# A stray reading in winter halves the gap, so a season that outlasts any crop divides at less.
_SHORTEST_GAP_DAYS = 30
# Next year's layout is drawn up in winter, well before a gap could show that a season has ended.
_DAYS_UNTIL_NEXT_LAYOUT = 90


@dataclass(frozen=True)
class SeasonSummary:
    name: str
    first_day: date | None  # of its frames and ratings, in UTC
    last_day: date | None
    plots: int  # in its layout
    latitude: float | None  # as the user gave them
    longitude: float | None


def season_summaries(store: Store) -> list[SeasonSummary]:
    summaries = []
    for season in seasons(store):
        if season.name:
            first, last = data_span(store, season) or (None, None)
            plots = len(layout(in_season(store, season.id)))
            place = season.latitude, season.longitude
            summaries.append(SeasonSummary(season.name, first, last, plots, *place))
    return summaries


def data_span(store: Store, season: Season) -> tuple[date, date] | None:
    """The first and last day of its frames and ratings, in UTC."""
    days = _days_in(season, active_days(store))
    return (_date(days[0]), _date(days[-1])) if days else None


def season_names(store: Store) -> list[str]:
    return [season.name for season in seasons(store) if season.name]


def in_named_season(store: Store, name: str | None, *, may_start: bool = False) -> Store:
    """The store, with that season in view. With `may_start`, a year that is new starts one."""
    settle_seasons(store)
    if name is None:
        return store
    if season := _called(store, name):
        return in_season(store, season.id)
    if may_start and re.fullmatch(r"(19[89]|2[01]\d)\d", name):
        return _start_year(store, int(name))
    known = ", ".join(season_names(store))
    hint = ". 'plotcam hub season start' starts another" if may_start else ""
    raise PlotcamError(f"there is no season {name!r}; the hub has: {known}{hint}")


def in_season_until(store: Store, day: date | None) -> Store:
    """Unless a season was chosen, the last that has started by that day."""
    if day is None or chosen_season_id(store):
        return store
    started = [season for season in seasons(store) if season.first_day <= day and season.name]
    return in_season(store, started[-1].id) if started else store


def start_season(store: Store, name: str, first_day: date) -> Store:
    """Return the store with the new season in view."""
    at, _ = observe_site(store).bounds(first_day)
    if at not in PLAUSIBLE_TIMES:
        raise PlotcamError("a season's year is between 1971 and 2170")
    with store.writing():
        settle_seasons(store)
        season = _season_on(store, first_day)
        if season.first_day == first_day:
            raise PlotcamError(f"season {season.name} already starts on {first_day}")
        started = in_season(store, _divide(store, season, at, first_day))
        rename_season(started, name)
    return started


def rename_season(store: Store, name: str) -> None:
    if not 0 < len(name := name.strip()) <= MAX_NAME_CHARS:
        raise PlotcamError(f"a season's name has 1 to {MAX_NAME_CHARS} characters")
    with store.writing():
        if (other := _called(store, name)) and other.is_named and other.id != season_id(store):
            raise PlotcamError(f"there is already a season {other.name!r}")
        name_season(store, season_id(store), name, is_named=True)
        settle_seasons(store)


def join_with_earlier(store: Store) -> tuple[str, bool]:
    """Make the season in view a part of the one before it, whatever gap lies between them.

    Return that one's name, and whether another layout has taken the place of its own.
    """
    with store.writing():
        later, active = season_in_view(store), active_days(store)
        earlier = next((one for one, after in pairwise(seasons(store)) if after == later), None)
        if earlier is None or earlier.name is None:
            raise PlotcamError(f"no season comes before {later.name}")
        days, disagree = _days_in(later, active), _disagree(in_season(store, earlier.id), store)
        if disagree and days and _days_in(earlier, active):
            raise PlotcamError(
                f"seasons {earlier.name} and {later.name} have different layouts. If they are "
                "one trial, first import its layout into both, with --season and --replace"
            )
        whole_until = max(earlier.whole_until, max(days, default=0) * DAY_S)
        join_seasons(store, earlier, later, whole_until)
        settle_seasons(store)
    return earlier.name, disagree


def season_for_layout(store: Store, plots: Collection[Plot]) -> tuple[Store, str | None]:
    """The season that a layout is for, and what to tell the user if it starts one.

    It does if the latest has long been over and the layout is another trial's: last year's wilt
    must never be credited to this year's genotypes.
    """
    settle_seasons(store)
    season = season_in_view(store)
    if chosen_season_id(store) or not is_another_trial(store, plots):
        return store, None
    days = _days_in(season, active_days(store))
    last_at = days[-1] * DAY_S if days else season.layout_at
    wait_days = _DAYS_UNTIL_NEXT_LAYOUT if days else GAP_DAYS  # one not yet sown may be redrawn
    if last_at is None or (at := last_at + wait_days * DAY_S) > store.now_s():
        return store, None
    id = divide_season(store, season, at, moment(at).date(), lambda _: Side.EARLIER)
    settle_seasons(store)
    return in_season(store, id), (
        f"This started a new season: {season.name} ended on {moment(last_at).date()}, and most of "
        f"its plots had other genotypes. If you meant to correct {season.name}, "
        "run 'plotcam hub season join'."
    )


def season_notes(store: Store, *, has_values: bool) -> Iterator[str]:
    """What a reader of the results of the season in view must know of the others."""
    season, own = season_in_view(store), layout(store)
    others = [one for one in seasons(store) if one.name and one != season]
    if others and not (has_values and own):
        names = ", ".join(str(one.name) for one in others)
        yield f"This is season {season.name}. The hub also has {names}: choose with --season."
    if not (has_values and any(plot.genotype for plot in own)):
        return
    for other in others:
        if other.layout_at == season.layout_at and layout(in_season(store, other.id)) == own:
            yield (
                f"Seasons {other.name} and {season.name} have the same layout. If {season.name} "
                "was sown otherwise, its ranks are wrong: import its own layout, with --season "
                "and --replace."
            )


def are_seasons_settled(store: Store) -> bool:
    every, active = seasons(store), active_days(store)
    return not any(_gap_in(one, active) for one in every) and not any(_new_names(store, active))


def settle_seasons(store: Store) -> None:
    """Divide seasons at their long gaps, and name each after its year."""
    if are_seasons_settled(store):
        return
    with store.writing():
        active = active_days(store)
        while gaps := [(one, gap) for one in seasons(store) if (gap := _gap_in(one, active))]:
            season, (before, after) = gaps[-1]
            middle = (before + after + 1) // 2
            _divide(store, season, middle * DAY_S, _date(middle))
        for id, name in list(_new_names(store, active)):
            name_season(store, id, name, is_named=False)


def _start_year(store: Store, year: int) -> Store:
    """A season from its New Year's Day, which takes no data from any other."""
    if year > store.now().year + 1:
        raise PlotcamError(f"{year} is too far ahead for a season: check the year")
    season = _season_on(store, date(year, 1, 1))
    if (span := data_span(store, season)) and span[1].year >= year:
        if season.is_named or span[0].year <= year:
            raise PlotcamError(
                f"there is no season '{year}', and one would take data from season {season.name}. "
                "Name that one, or run 'plotcam hub season start'"
            )
        next_year = date(year + 1, 1, 1)
        _divide(store, season, observe_site(store).bounds(next_year)[0], next_year)
    return start_season(store, str(year), date(year, 1, 1))


def _season_on(store: Store, day: date) -> Season:
    return next(one for one in reversed(seasons(store)) if one.first_day <= day)


def _gap_in(season: Season, active: list[int]) -> tuple[int, int] | None:
    """The active days on either side of its widest gap, if that divides it."""
    days = [day for day in _days_in(season, active) if day * DAY_S >= season.whole_until]
    if len(days) < 2:
        return None
    before, after = max(pairwise(days), key=lambda gap: gap[1] - gap[0])
    least = _SHORTEST_GAP_DAYS if days[-1] - days[0] > LONGEST_SEASON_DAYS else GAP_DAYS
    return (before, after) if after - before >= least else None


def _divide(store: Store, season: Season, at: int, first_day: date) -> int:
    times = [day * DAY_S for day in _days_in(season, active_days(store))]
    is_earlier_idle = not season.is_named and all(time >= at for time in times)
    later_until = max(times, default=0) + 2 * DAY_S

    def side_of(made_at: int | None) -> Side:
        """What the hub was told during one of the two is that one's. Of the rest it cannot tell."""
        if is_earlier_idle and (times or made_at is None or made_at >= at):
            return Side.LATER
        if made_at is None:
            return Side.BOTH
        if made_at < at or season.is_named or later_until <= at + DAY_S:
            return Side.EARLIER
        return Side.LATER if made_at < later_until else Side.BOTH

    return divide_season(store, season, at, first_day, side_of)


def _new_names(store: Store, active: list[int]) -> Iterator[tuple[int, str | None]]:
    """For the seasons that the user has not named, and whose names are out of date."""
    every, in_use = seasons(store), seasons_with_entries(store)
    taken = Counter(season.name for season in every if season.is_named)
    for season in every:
        if season.is_named:
            continue
        name, days = None, _days_in(season, active)
        if days or season.id in in_use or season == every[-1]:
            at = days[0] * DAY_S if days else min(store.now_s(), season.times.stop - DAY_S)
            year = str(moment(at).year)
            taken[year] += 1
            name = year if taken[year] == 1 else f"{year}-{taken[year]}"
        if name != season.name:
            yield season.id, name


def _disagree(one: Store, other: Store) -> bool:
    layouts = layout(one), layout(other)
    return all(layouts) and set(layouts[0]) != set(layouts[1])


def _called(store: Store, name: str) -> Season | None:
    wanted = name.strip().casefold()
    return next((one for one in seasons(store) if (one.name or "").casefold() == wanted), None)


def _days_in(season: Season, active: list[int]) -> list[int]:
    return [day for day in active if season.first_day <= _date(day) <= season.last_day]


def _date(utc_day: int) -> date:
    return moment(utc_day * DAY_S).date()
