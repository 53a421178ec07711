"""Unix seconds, in which the hub stores and compares times."""

from datetime import UTC, datetime
from typing import overload
from zoneinfo import ZoneInfo

HOUR_S = 3600
DAY_S = 86_400

# From 1971 to 2170. Any other time is a fault, and some cannot even be put on a calendar.
PLAUSIBLE_TIMES = range(DAY_S * 366, DAY_S * 366 * 200)


def utc_now() -> datetime:
    return datetime.now(UTC)


@overload
def moment(epoch_s: int) -> datetime: ...


@overload
def moment(epoch_s: None) -> None: ...


def moment(epoch_s: int | None) -> datetime | None:
    return None if epoch_s is None else datetime.fromtimestamp(epoch_s, UTC)


@overload
def epoch(at: datetime) -> int: ...


@overload
def epoch(at: None) -> None: ...


def epoch(at: datetime | None) -> int | None:
    return None if at is None else int(at.timestamp())


def as_written(at: datetime) -> str:
    """ISO 8601, with an offset only if its writer gave one: a named zone was the hub's addition."""
    if not isinstance(at.tzinfo, ZoneInfo):
        return at.isoformat()
    return at.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")
