"""Numbers and times as people write them. What could mean two things is refused."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from plotcam.core.errors import needs_extra

_BLANKS = {"", "-", ".", "?", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "null"}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d\d?)?", re.IGNORECASE)
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_YEAR_LAST_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_SPREADSHEET_SERIAL = re.compile(r"[3-6]\d{4}([.,]\d+)?")
_SERIAL_BEFORE_CLOCK = re.compile(r"[3-6]\d{4}(?= \d\d?:\d\d)")  # from a date and a time column
_SPREADSHEET_EPOCH = datetime.fromisoformat("1899-12-30")
_UNLIKE_DAYS = datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-02")


class NoZoneError(ValueError):
    """A time has no offset, and there is no zone to read it in."""


def is_blank(text: str) -> bool:
    return text.casefold() in _BLANKS


def parse_number(text: str) -> float | None:
    if is_blank(text):
        return None
    if _COULD_BE_THOUSANDS.fullmatch(text):
        whole, decimal = text.replace(",", ""), text.replace(",", ".")
        raise ValueError(f"{text!r} could be {whole} or {decimal}: write it as one of those")
    plain = text.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(plain):
        raise ValueError(f"{text!r} is not a number")
    return float(plain)


def shows_day_first(text: str) -> bool | None:
    """Whether a date such as 13/08/2019 proves that days come first, that months do, or nothing."""
    if not (match := _YEAR_LAST_DATE.search(text)):
        return None
    if int(match[3]) > 12:
        return False
    return True if int(match[1]) > 12 or match[2] == "." else None


def parse_time(text: str, zone: tzinfo | None, day_first: bool | None = None) -> datetime | None:
    """An aware time, or None if blank. With no offset it is in `zone`; a bare date is midnight."""
    if is_blank(text):
        return None
    if day := _SERIAL_BEFORE_CLOCK.match(text):
        text = f"{_SPREADSHEET_EPOCH + timedelta(int(day[0])):%F}{text[day.end() :]}"
    if _SPREADSHEET_SERIAL.fullmatch(text):
        days = float(text.replace(",", "."))
        moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86_400))
    else:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _parse_written_time(text, zone, day_first)
    if moment.tzinfo:
        return moment
    if zone is None:
        raise NoZoneError(f"{text!r} has no UTC offset, and no time zone was given")
    return moment.replace(tzinfo=zone)


def _parse_written_time(text: str, zone: tzinfo | None, day_first: bool | None) -> datetime:
    with needs_extra("tables", "Reading a date"):
        from dateutil.parser import parse

    match = _YEAR_LAST_DATE.search(text)
    if (shown := shows_day_first(text)) is not None:
        day_first = shown
    if match and day_first is None and int(match[1]) != int(match[3]):
        raise ValueError(f"{text!r} could be day first or month first: write it as YYYY-MM-DD")
    spelled = re.sub(r"^(\d{4}):(\d\d):(\d\d)", r"\1-\2-\3", text)  # as EXIF has it
    try:
        # dateutil fills what is absent from a default: two defaults expose a partial date.
        first, second = (
            parse(
                spelled,
                default=default,
                dayfirst=bool(match and day_first),
                tzinfos=lambda name, offset_s: _zone_called(name, offset_s, zone),
            )
            for default in _UNLIKE_DAYS
        )
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{text!r} is not a time such as 2026-08-13 14:30: {error}") from error
    if first != second:
        raise ValueError(f"{text!r} lacks its year, month or day")
    return first


def _zone_called(name: str | None, offset_s: int | None, zone: tzinfo | None) -> tzinfo | None:
    if offset_s is not None:
        return timezone(timedelta(seconds=offset_s))
    if name is None:
        return None
    for month in (1, 7):
        sample = datetime(2026, month, 1, tzinfo=zone or UTC)
        if sample.tzname() == name:
            return timezone(sample.utcoffset() or timedelta())
    raise ValueError(f"{name} is not the field's time zone; give an offset such as -04:00")
