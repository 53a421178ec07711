"""What a picture's file name says: its plot and time, in the forms that other tools write."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import PurePath
from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.values import parse_time
from plotcam.core.wording import counted

_YEAR = r"(?P<year>(?:19|20)\d\d)"
# Colons do not survive every file system, so they come back as other marks, or as none.
_COLON = r"[-_:.\uf022\uf03a]"
_CLOCK = rf"(?P<hour>\d\d){_COLON}?(?P<minute>\d\d){_COLON}?(?P<second>\d\d)"
_ISO_DAY = rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)"

# StressCam and the Zenodo set: [<plot>_]DD_MM_YYYY_HH_MM_SS
_DAY_FIRST = re.compile(rf"(?:(?P<lead>.+)_)?(?P<day>\d\d)_(?P<month>\d\d)_{_YEAR}_{_CLOCK}")
# <site>[_IR]_YYYY_MM_DD_HHMMSS
_PHENOCAM = re.compile(
    rf"(?P<lead>.+?)(?P<infrared>_IR)?_{_YEAR}_(?P<month>\d\d)_(?P<day>\d\d)_"
    r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)"
)
# YYYY-MM-DD-HH:MM:SS
_IBM = re.compile(rf"(?:(?P<lead>.+)_)?{_ISO_DAY}-{_CLOCK}")
# <id>_<trait>[_<number>]_YYYY-MM-DD HH_MM_SS.mmm+HH_MM
_FIELD_BOOK = re.compile(
    rf"(?:(?P<lead>.+)_)?{_ISO_DAY}[ _T]{_CLOCK}(?:[._](?P<millis>\d{{3}}))?"
    r"(?:(?P<utc>Z)|(?P<sign>[+-])(?P<offset_h>\d\d)[_:]?(?P<offset_min>\d\d))?"
)
# Up to version 5: <id>_<trait>_<number>_YYYY-MM-DD-hh-mm-ss, by a 12-hour clock with no am or pm
_FIELD_BOOK_5 = re.compile(
    rf"(?P<lead>.+_.+_\d{{1,3}})_{_ISO_DAY}-(?P<hour>0[1-9]|1[0-2])-(?P<minute>\d\d)-(?P<second>\d\d)"
)
# Anywhere in a name, year first: 20260813131500250, 20260813T1315Z, 2026-08-13 at 1.15.00 PM
_ANY_STAMP = re.compile(
    rf"(?<!\d){_YEAR}(?P<mark>[-_.]?)(?P<month>\d\d)(?P=mark)(?P<day>\d\d)"
    r"(?:(?P<iso>T)|[-_. ]{0,3}| at )"
    r"(?<![-_. ](?=\d{4}(?!\d)))"  # four digits by themselves may count the day's pictures
    rf"(?P<hour>\d\d|\d(?={_COLON}))(?P<colon>{_COLON}|h|)(?P<minute>\d\d)"
    r"(?:(?:(?P=colon)|m)(?P<second>\d\d)(?:\.\d+|\d{1,3})?)?(?!\d)"
    r"(?:[ _\u202f]?(?P<half>[AP]M|[ap]m)(?![A-Za-z]))?"
    r"(?:(?P<utc>Z|_?UTC)(?![A-Za-z])"
    rf"|(?P<sign>\+|(?(iso)-|\+))(?P<offset_h>[01]\d){_COLON}?(?P<offset_min>00|30|45)(?!\d))?"
)
_SUFFIX = re.compile(r"(?: \(\d+\))?\.[A-Za-z][A-Za-z0-9]{1,3}\Z")  # "x (1).jpg" is a copy of x
_DAYLIGHT_HOURS = range(6, 21)
_TIME_PARTS = ("year", "month", "day", "hour", "minute", "second")
_PATTERN_GROUPS = ("plot", "genotype", "date", "time", *_TIME_PARTS)
# A date or a network camera's address: a large trial has plots called 2026 and 10.
_STARTS_WITH_NO_ID = re.compile(rf"{_YEAR}[-_.]\d\d[-_.]\d\d|\d+(\.\d+){{3}}")
_END_OF_ID = re.compile(r"[\W_]|(?<=\d)[A-Za-z]\Z|\Z")


class NameFacts(NamedTuple):
    plot: str | None = None  # for PhenoCam, the site
    taken_at: datetime | None = None  # naive, unless the name has an offset
    standard_time: bool = False  # the clock ignores daylight saving
    infrared: bool = False
    yields_to_exif: bool = False  # its clock may have 12 hours, or be in UTC without saying so
    fault: str | None = None  # why the user's pattern could not be applied

    def in_zone(self, zone: tzinfo) -> datetime | None:
        """The instant, given where the picture was taken."""
        if self.taken_at is None:
            return None
        if self.taken_at.tzinfo:
            return self.taken_at.astimezone(zone)
        local = self.taken_at.replace(tzinfo=zone)
        if not self.standard_time:
            return local
        standard_offset = (local.utcoffset() or timedelta()) - (local.dst() or timedelta())
        return local.replace(tzinfo=timezone(standard_offset)).astimezone(zone)


class NamePattern:
    """`--from-name`: a regular expression whose named groups pick facts out of a name."""

    def __init__(self, text: str) -> None:
        try:
            self._regex = re.compile(text)
        except re.error as error:
            raise PlotcamError(f"{text!r} is not a regular expression: {error}") from error
        groups = self._regex.groupindex.keys()
        if not groups or not groups <= set(_PATTERN_GROUPS):
            raise PlotcamError(f"{text!r} must name its groups {', '.join(_PATTERN_GROUPS)}")
        if groups & set(_TIME_PARTS) and not groups >= set(_TIME_PARTS[:-1]):
            raise PlotcamError(f"{text!r} needs all of the groups {', '.join(_TIME_PARTS[:-1])}")

    def __str__(self) -> str:
        return self._regex.pattern

    def stated(self, path: PurePath) -> NameFacts:
        """Only what the pattern's own groups say."""
        return self.applied(path, NameFacts())

    def groups(self, name: str) -> dict[str, str]:
        if not (match := self._regex.search(name)):
            raise ValueError(f"{name!r} does not match {self._regex.pattern!r}")
        return {group: text for group, text in match.groupdict().items() if text}

    def applied(self, path: PurePath, usual: NameFacts) -> NameFacts:
        """A pattern with a slash sees the folders too. What it has no group for stays as usual."""
        has_folders = "/" in self._regex.pattern.replace("[^/]", "")
        try:
            groups = self.groups(printable(path.as_posix() if has_folders else path.name))
            taken_at = _time_in_groups(groups)
        except ValueError as error:
            return NameFacts(fault=str(error))
        if taken_at:
            usual = NameFacts(usual.plot, taken_at, infrared=usual.infrared)
        return usual._replace(plot=groups.get("plot", usual.plot))


def unmatched_note(pattern: NamePattern | None, paths: Iterable[PurePath]) -> str | None:
    """For a command that goes on with the files whose names the pattern cannot read."""
    faults = [fault for path in paths if (fault := parse_name(path, (), pattern).fault)]
    return (
        f"--from-name cannot read {counted(len(faults), 'name')}: {faults[0]}" if faults else None
    )


def parse_name(
    path: PurePath | str, known_plots: Collection[str] = (), pattern: NamePattern | None = None
) -> NameFacts:
    """Read a StressCam, IBM, PhenoCam, Zenodo or Field Book name, or any time with its year first.

    Field Book joins id and trait with `_`, which either may contain. The longest id among
    `known_plots` settles that; without one, the trait is taken to be one word.
    """
    facts = _parse_stem(_SUFFIX.sub("", printable(PurePath(path).name)), known_plots)
    return pattern.applied(PurePath(path), facts) if pattern else facts


def _parse_stem(stem: str, known_plots: Collection[str]) -> NameFacts:
    for form in (_PHENOCAM, _DAY_FIRST, _FIELD_BOOK_5, _IBM, _FIELD_BOOK):
        if not ((match := form.fullmatch(stem)) and (taken_at := _time(match.groupdict()))):
            continue
        plot = match["lead"]
        if form is _FIELD_BOOK_5 and plot in known_plots:  # an id alone, so there is no trait
            continue
        if plot and form in (_FIELD_BOOK, _FIELD_BOOK_5):
            plot = _known_plot(plot, known_plots) or _without_trait(plot)
        if form is _FIELD_BOOK_5:
            return NameFacts(plot, _in_daylight(taken_at), yields_to_exif=True)
        infrared = bool(match.groupdict().get("infrared"))
        return NameFacts(plot, taken_at, form is _PHENOCAM, infrared)
    taken_at = _stamp_in(stem)
    return NameFacts(_leading_plot(stem, known_plots), taken_at, yields_to_exif=bool(taken_at))


def _in_daylight(by_12_hours: datetime) -> datetime | None:
    """Morning or afternoon, if only one of them has light to shoot by."""
    hours = [hour for hour in _DAYLIGHT_HOURS if hour % 12 == by_12_hours.hour % 12]
    return by_12_hours.replace(hour=hours[0]) if len(hours) == 1 else None


def _stamp_in(text: str) -> datetime | None:
    times = (_time(match.groupdict()) for match in _ANY_STAMP.finditer(text))
    return next(filter(None, times), None)


def _time_in_groups(groups: Mapping[str, str]) -> datetime | None:
    """A date by itself is no time: it only groups canopies for training."""
    if "year" in groups:
        written = "-".join(groups.get(part, "") for part in _TIME_PARTS[:3])
        taken_at = _time({**groups, "year": groups["year"].rjust(3, "0").rjust(4, "2")})
    elif "time" in groups:
        written = "T".join(filter(None, (groups.get("date"), groups["time"])))
        taken_at = _stamp_in(written) or _spelled_time(groups.get("date", ""), groups["time"])
    else:
        return None
    if taken_at is None:
        raise ValueError(f"{written!r} in its name is not a time")
    return taken_at


def _spelled_time(day: str, clock: str) -> datetime | None:
    """Such as 13-08-2026 and 13.15, with the marks that a table would have put back."""
    if day:
        clock = re.sub(rf"^(\d\d?){_COLON}?(\d\d)(?:{_COLON}?(?=\d))?", r"\1:\2:", clock)
    spelled = f"{day.replace('_', '-')} {clock.rstrip(':')}".strip()
    taken_at = _parse_stem(spelled, ()).taken_at
    if taken_at is None and (in_utc := parse_time(spelled, UTC)):
        return in_utc.replace(tzinfo=None)
    return taken_at


def printable(name: PurePath | str) -> str:
    """A file's name need not be valid UTF-8, but output must be."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _known_plot(text: str, known_plots: Collection[str]) -> str | None:
    """The longest known id that `text` starts with, up to an underscore or its end."""
    while text and text not in known_plots:
        text = text.rpartition("_")[0]
    return text or None


def _leading_plot(stem: str, known_plots: Collection[str]) -> str | None:
    """The longest known id that a name starts with: 103 in `103-p`, `103 a` and `103a`."""
    if _STARTS_WITH_NO_ID.match(stem):
        return stem if stem in known_plots else None
    starts = (stem[: end.start()] for end in reversed(list(_END_OF_ID.finditer(stem))))
    return next((start for start in starts if start in known_plots), None)


def _without_trait(lead: str) -> str:
    words = lead.split("_")
    if len(words) > 2 and words[-1].isdigit():  # the photo's number
        words.pop()
    return "_".join(words[:-1]) or lead


def _time(parts: Mapping[str, str | None]) -> datetime | None:
    try:
        year, month, day, hour, minute, second = (int(parts.get(p) or 0) for p in _TIME_PARTS)
        if half := parts.get("half"):
            hour = hour % 12 + 12 * (half.upper() == "PM")
        zone = UTC if parts.get("utc") else None
        if sign := parts.get("sign"):
            hours, minutes = (int(f"{sign}{parts[part]}") for part in ("offset_h", "offset_min"))
            zone = timezone(timedelta(hours=hours, minutes=minutes))
        microsecond = int(parts.get("millis") or 0) * 1000
        return datetime(year, month, day, hour, minute, second, microsecond, zone)
    except (ValueError, OverflowError):
        return None
