"""The plot, time and rater of each rating in a table."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time, tzinfo

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.read import Record, Table, TableFile, Upload
from plotcam.core.tables.values import parse_time
from plotcam.core.wording import counted, some_of
from plotcam.hub.db.plots import Plot, checked_plot, layout
from plotcam.hub.db.ratings import MAX_RATER_CHARS
from plotcam.hub.db.seasons import chosen_season_id, in_season, in_season_of, season_id
from plotcam.hub.db.store import Store
from plotcam.hub.times import PLAUSIBLE_TIMES, epoch
from plotcam.hub.trial.plot_names import (
    GROUPS,
    PLACES,
    PlotFinder,
    joined_id,
    spelling_key,
    without_zero_decimal,
)


def origin_of(file: TableFile) -> str:
    """What tells `june/idc.csv` from `july/idc.csv`. A browser sends only the name."""
    return file.name if isinstance(file, Upload) else file.resolve().as_uri()


def unrated_notes(unrated: Sequence[Record]) -> list[str]:
    lines = some_of([str(record.line) for record in unrated])
    return [f"No rating in {counted(len(unrated), 'row')}: line {lines}."] if unrated else []


def rater_of(record: Record, otherwise: str | None) -> str | None:
    rater = record.text("rater") or (otherwise or "").strip()
    if len(rater) > MAX_RATER_CHARS:
        raise record.error(f"a rater's name has 1 to {MAX_RATER_CHARS} characters")
    return rater or None


def times_of(
    table: Table, zone: tzinfo | None, at: str | None, day_first: bool | None
) -> list[datetime | None]:
    """A date alone is its midnight. `at` supplies a lacking time of day, or date and time."""
    joined = [Record(one.source, one.line, [_date_and_time(one)], {"time": 0}) for one in table]
    times = []
    for record, moment in zip(
        joined, replace(table, records=joined).times("time", zone, day_first), strict=True
    ):
        if at and (moment is None or moment.time() == time()):
            moment = _completed(moment, at, zone, day_first)
        if moment and epoch(moment) not in PLAUSIBLE_TIMES:
            raise record.error(f"the year {moment.year} must be a slip")
        times.append(moment)
    return times


def plots_of(store: Store, table: Table, times: Sequence[datetime | None]) -> list[Plot | str]:
    """Each record's plot in the layout of its season; or if that lacks it, its name."""
    seasons = {
        at: season_id(
            in_season_of(store, epoch(at)) if at and not chosen_season_id(store) else store
        )
        for at in set(times)
    }
    finders = {id: _Finder(layout(in_season(store, id)), table) for id in set(seasons.values())}
    return [finders[seasons[at]].find(record) for record, at in zip(table, times, strict=True)]


class _Finder:
    def __init__(self, plots: list[Plot], table: Table) -> None:
        self._finder = PlotFinder(plots)
        self._columns = {group: group for group in GROUPS if table.has(group)}
        known = {spelling_key(plot.site) for plot in plots if plot.site}
        # Not any column called location holds the layout's sites, and its trials may be those.
        sites = [c for c in PLACES if any(spelling_key(record[c]) in known for record in table)]
        for place in PLACES:
            if place in sites or place == "site":
                self._columns.pop(place, None)
        if sites:
            self._columns["site"] = sites[0]

    def find(self, record: Record) -> Plot | str:
        names = list(filter(None, (record.identifier("plot"), record["number"])))
        groups = {group: record.text(column) for group, column in self._columns.items()}
        try:
            if not names:
                raise PlotcamError("this rating names no plot")
            whole = without_zero_decimal(names[0])  # some programs save 101 as 101.0
            for name in (*names, whole):
                if plot := self._finder.find(name, groups):
                    return plot
            if self._finder.called(whole):  # it is the number of another site's plot
                return checked_plot(joined_id(*map(groups.get, PLACES), whole))
            return checked_plot(whole)
        except PlotcamError as error:
            raise record.error(str(error)) from error


def _date_and_time(record: Record) -> str:
    date, clock = record.text("date") or "", record.text("time") or ""
    return clock if len(clock) > len("12:00:00 pm") else f"{date} {clock}".strip()


def _completed(
    day: datetime | None, at: str, zone: tzinfo | None, day_first: bool | None
) -> datetime | None:
    try:
        return parse_time(f"{day:%F} {at}" if day else at, zone, day_first)
    except ValueError as error:
        hint = "the file has the date, so give only the time of day: " if day else ""
        raise PlotcamError(f"--at: {hint}{error}") from error
