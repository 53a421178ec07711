"""The times of a weather file's rows. No zone and no date order is guessed."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, partial
from itertools import pairwise
from typing import Literal, get_args

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.slots import time_zone
from plotcam.core.tables.read import Record
from plotcam.core.tables.values import parse_time

DateOrder = Literal["ymd", "dmy", "mdy"]

_NUMERIC_DATE = re.compile(r"(\d{1,4})([./-])(\d\d?)\2(\d{1,4})(?!\d)[T,]?\s*(.*)")
_OFFSET = re.compile(r"(?:UTC|GMT)?\s*([+-])(\d\d?)(?::?(\d\d))?", re.IGNORECASE)
_END_OF_DAY = re.compile(r"24:00(:00)?")
_CENTURY_TURNS_AT = 70
# Stands in while a time is parsed, to show afterwards that it had no offset of its own.
_NO_ZONE = timezone(timedelta(), "no zone")


def zone_called(name: str) -> tzinfo:
    """An IANA zone, or a fixed offset such as UTC-05:00."""
    try:
        if not (match := _OFFSET.fullmatch(name.strip())):
            return time_zone(name)
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    except ValueError as error:
        raise PlotcamError(
            f"{name!r} is not a time zone, such as America/New_York or UTC-05:00"
        ) from error


def read_stamps(
    records: Sequence[Record], texts: Sequence[str], zone: tzinfo | None, order: DateOrder | None
) -> tuple[list[datetime], DateOrder | None]:
    """Each row's time, with no zone unless it has an offset; and the order of unclear dates."""
    orders = [order] if order else get_args(DateOrder)
    if not any((match := _NUMERIC_DATE.match(text)) and len(match[1]) < 4 for text in texts):
        return list(_stamps(records, texts, zone, "ymd")), None
    readings, faults = {}, []
    for one in orders:
        stamps: list[datetime] = []
        try:
            stamps.extend(_stamps(records, texts, zone, one))
            readings[one] = stamps
        except PlotcamError as error:
            faults.append((len(stamps), error))
    if not readings:
        raise max(faults, key=lambda fault: fault[0])[1]  # by the order that read furthest
    if len(set(map(tuple, readings.values()))) > 1:
        unbroken = {one: stamps for one, stamps in readings.items() if _runs_past_midnight(stamps)}
        if len(unbroken) != 1:
            raise records[0].error(
                f"the dates, such as {texts[0]}, could be {' or '.join(readings)}: "
                "give --date-order"
            )
        readings = unbroken
    chosen = next(iter(readings))
    return readings[chosen], chosen


def in_zone(records: Sequence[Record], stamps: Sequence[datetime], zone: tzinfo) -> list[datetime]:
    """Times with fixed offsets. The hour that autumn repeats is told apart by the rows' order."""
    is_newest_first = stamps[0].replace(tzinfo=None) > stamps[-1].replace(tzinfo=None)
    step = -1 if is_newest_first else 1
    placed: list[datetime] = []
    for record, stamp in zip(records[::step], stamps[::step], strict=True):
        if stamp.tzinfo is None:
            early, late = (
                zone.utcoffset(one) or timedelta() for one in (stamp, stamp.replace(fold=1))
            )
            if early < late:
                raise record.error(
                    f"clocks in {zone} skip {stamp:%F %R}, so the logger does not keep summer "
                    "time: give its fixed offset, such as "
                    f"--timezone UTC{_at_offset(stamp, early):%z}"
                )
            stamp = _at_offset(stamp, early)
            if early != late and placed and stamp <= placed[-1]:
                stamp = _at_offset(stamp, late)
        placed.append(stamp)
    return placed[::step]


def _at_offset(stamp: datetime, offset: timedelta) -> datetime:
    return datetime.combine(stamp, stamp.time(), timezone(offset))


def _runs_past_midnight(stamps: Sequence[datetime]) -> bool:
    """A logger's last row of a day is followed by the next day's. Read amiss, it is a month on."""
    steps = [
        abs(later.replace(tzinfo=None) - earlier.replace(tzinfo=None))
        for earlier, later in pairwise(stamps)
        if earlier.date() != later.date()
    ]
    return 2 * sum(step < timedelta(days=1) for step in steps) > len(steps)


def _stamps(
    records: Sequence[Record], texts: Sequence[str], zone: tzinfo | None, order: DateOrder
) -> Iterator[datetime]:
    def parsed(text: str) -> datetime:
        with suppress(ValueError):  # before the zone, which only abbreviations such as EDT need
            if stamp := parse_time(text, _NO_ZONE):
                return stamp.replace(tzinfo=None) if stamp.tzinfo is _NO_ZONE else stamp
        if stamp := parse_time(text, zone or UTC):
            return stamp
        raise ValueError("the row has no time")

    @cache  # dateutil is slow, and a logger repeats its times of day
    def time_of_day(text: str) -> time:
        return parsed(f"2000-01-01 {text}".strip()).timetz()

    date_of = cache(partial(_date, order))
    for record, text in zip(records, texts, strict=True):
        try:
            if not (match := _NUMERIC_DATE.match(text)):
                yield parsed(text)
            elif _END_OF_DAY.fullmatch(match[5]):
                yield datetime.combine(date_of(*match.group(1, 3, 4)) + timedelta(days=1), time())
            else:
                yield datetime.combine(date_of(*match.group(1, 3, 4)), time_of_day(match[5]))
        except (ValueError, OverflowError) as error:
            raise record.error(f"cannot read the time {text!r}: {error}") from error


def _date(order: DateOrder, *numbers: str) -> date:
    parts = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 2000 if year < _CENTURY_TURNS_AT else 1900
    elif len(parts["y"]) != 4:
        raise ValueError("it has no year")
    return date(year, int(parts["m"]), int(parts["d"]))
