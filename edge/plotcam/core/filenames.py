"""What a picture's file name says: its plot and time, in the forms that other tools write."""

import os
import re
from collections.abc import Collection
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import PurePath
from typing import NamedTuple

_YEAR = r"(?P<year>(?:19|20)\d\d)"
# Colons do not survive every file system, so they come back as other marks, or as none.
_CLOCK = r"(?P<hour>\d\d)[-_:.\uf022\uf03a]?(?P<minute>\d\d)[-_:.\uf022\uf03a]?(?P<second>\d\d)"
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
_SUFFIX = re.compile(r"(?: \(\d+\))?\.[A-Za-z][A-Za-z0-9]{1,3}\Z")  # "x (1).jpg" is a copy of x

_END_OF_ID = re.compile(r"[\W_]|(?<=\d)[A-Za-z]\Z|\Z")


class NameFacts(NamedTuple):
    plot: str | None = None  # for PhenoCam, the site
    taken_at: datetime | None = None  # naive, unless the name has an offset
    standard_time: bool = False  # the clock ignores daylight saving
    infrared: bool = False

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


def parse_name(path: PurePath | str, known_plots: Collection[str] = ()) -> NameFacts:
    """Read a StressCam, IBM, PhenoCam, Zenodo or Field Book name. Other names give no time.

    Field Book joins id and trait with `_`, which either may contain. The longest id among
    `known_plots` settles that; without one, the trait is taken to be one word.
    """
    stem = _SUFFIX.sub("", printable(PurePath(path).name))
    for pattern in (_PHENOCAM, _DAY_FIRST, _IBM, _FIELD_BOOK):
        if (match := pattern.fullmatch(stem)) and (taken_at := _time(match.groupdict())):
            plot = match["lead"]
            if plot and pattern is _FIELD_BOOK:
                plot = _known_plot(plot, known_plots) or _without_trait(plot)
            infrared = bool(match.groupdict().get("infrared"))
            return NameFacts(plot, taken_at, pattern is _PHENOCAM, infrared)
    return NameFacts(_leading_plot(stem, known_plots))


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
    if re.match(_ISO_DAY, stem):  # a large trial has a plot 2026
        return stem if stem in known_plots else None
    starts = (stem[: end.start()] for end in reversed(list(_END_OF_ID.finditer(stem))))
    return next((start for start in starts if start in known_plots), None)


def _without_trait(lead: str) -> str:
    words = lead.split("_")
    if len(words) > 2 and words[-1].isdigit():  # the photo's number
        words.pop()
    return "_".join(words[:-1]) or lead


def _time(parts: dict[str, str | None]) -> datetime | None:
    text = "{year}-{month}-{day}T{hour}:{minute}:{second}".format_map(parts)
    if parts.get("millis"):
        text += f".{parts['millis']}"
    if parts.get("sign"):
        text += "{sign}{offset_h}:{offset_min}".format_map(parts)
    try:
        return datetime.fromisoformat(text + (parts.get("utc") or ""))
    except ValueError:
        return None
