"""Which of a file's columns hold the weather, and in which units."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.headers import header_key
from plotcam.hub.imports.weather.units import Conversion, conversion


class _Quantity(NamedTuple):
    unit: str
    called: tuple[str, ...]  # patterns for a heading's words; one that fits an earlier is better
    never: str = ""  # words that make it something else


_NOT_AIR = (
    "soil|water|dew|dewpoint|logger|panel|p ?temp|sensor|ice|leaf|canopy|surface|skin|wet|apparent|"
    "feels|chill|index|batt|battery|internal|inside|indoor|ground|case|body|^in"
)
_WIDE_BRACKETS = str.maketrans(
    "\N{FULLWIDTH LEFT PARENTHESIS}\N{FULLWIDTH RIGHT PARENTHESIS}", "()"
)
_EXTREME = "max|min|maximum|minimum|hi|high|low|tmx|tmn"
_NEVER = "std|stdev|sd|flag|qc|probability|dir|direction|cum|cumulative|accum|accumulated"

# The export's names, and two ways of stating humidity that are only used to work it out.
QUANTITIES = {
    "air_c": _Quantity(
        "degC",
        (r"air ?t(emp\w*|[cf])?|t ?air|temp\w* (2 m|air|out)|t 2 m", r"temp(erature)?|t|ta|air"),
        f"{_NOT_AIR}|{_EXTREME}",
    ),
    "rh_pct": _Quantity(
        "percent",
        (r"rh|rel\w* ?hum\w*", "humidity|hum|humid"),
        f"{_NOT_AIR}|{_EXTREME}|specific|absolute|temp",
    ),
    "vpd_kpa": _Quantity("kPa", ("vpd|vapou?r pressure deficit",), _EXTREME),
    "dew_point_c": _Quantity("degC", ("dew ?(point|pt)?|t 2 mdew|tdew",), _EXTREME),
    "vapour_kpa": _Quantity(
        "kPa", ("vapou?r pressure|vp",), f"{_EXTREME}|deficit|sat|saturation|saturated"
    ),
    "gust_m_s": _Quantity(
        "m/s", ("(wind)?gusts?", r"(ws|wind ?speed)\b.* max|max\w* wind|hi speed"), "tmx"
    ),
    "wind_m_s": _Quantity(
        "m/s", ("(wind ?speed|ws) 2 m", "wind ?speed|ws|wspd", "wind"), f"{_EXTREME}|gusts?"
    ),
    "rain_mm": _Quantity(
        "mm",
        (r"precip\w*|prectot\w*|prcp|ppt", r"rain(fall)?"),
        f"{_EXTREME}|rate|int|intensity|daily|today|weekly|monthly|yearly|event|storm|hours",
    ),
    "solar_w_m2": _Quantity(
        "W/m**2",
        (r"solar|short ?wave|slr ?\w*|allsky sfc sw dwn|ghi|srad|sw in", "radiation|irradiance"),
        f"{_EXTREME}|net|direct|diffuse|terrestrial|out|energy|panel",
    ),
    "soil_water_m3_m3": _Quantity(
        "dimensionless", ("soil ?(moisture|water)|water content|vwc|swc",), _EXTREME
    ),
}


class Heading(NamedTuple):
    text: str  # as the user sees it in the file
    unit: str | None = None  # if the file states it elsewhere
    meaning: str | None = None  # in plain words, if `text` is a code


class Source(NamedTuple):
    positions: list[int]  # of the columns with one heading, as when a sensor was replaced
    unit: str
    conversion: Conversion


@dataclass
class Choice:
    sources: dict[str, Source] = field(default_factory=dict)
    rivals: dict[str, list[str]] = field(default_factory=dict)  # other headings that would do
    without_unit: dict[str, str] = field(default_factory=dict)

    def advice(self) -> str:
        """For the columns that have no unit."""
        options = " ".join(
            f"--column '{name}={text}:UNIT'" for name, text in self.without_unit.items()
        )
        return f"Give {options}, with a UNIT such as degC, degF, %, m/s, km/h, mm or W/m2"


def quantities_named(cells: Sequence[str]) -> int:
    """How much a line looks like a header."""
    words = [words_of(cell) for cell in cells if re.search("[A-Za-z]", cell)]
    return sum(any(_fit(quantity, one) for one in words) for quantity in QUANTITIES.values())


def choose_columns(headings: Sequence[Heading], overrides: Mapping[str, str]) -> Choice:
    """An override is a heading, or `HEADING:UNIT`. `none` leaves its quantity out."""
    choice, taken = Choice(), set[int]()
    for name in sorted(QUANTITIES, key=lambda name: name not in overrides):
        if name in overrides:
            given = overrides[name]
            source = None if given == "none" else _named_source(name, given, headings)
        else:
            source = _likeliest_source(name, headings, taken, choice)
        if source:
            choice.sources[name] = source
            taken.update(source.positions)
    for name in ("dew_point_c", "vapour_kpa"):
        choice.without_unit.pop(name, None)
        if "rh_pct" in choice.sources and name not in overrides:
            choice.sources.pop(name, None)
            choice.rivals.pop(name, None)
    return choice


def position_of(text: str, headings: Sequence[Heading]) -> int | None:
    """Of the heading that a user typed: as it is, or but for case and punctuation."""
    for spelled in (str, header_key):
        for position, heading in enumerate(headings):
            if spelled(text) and spelled(heading.text) == spelled(text):
                return position
    return None


def words_of(text: str) -> str:
    """`AirTC_Avg` is `air tc avg`, and `temperature_2m` is `temperature 2 m`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)).lower()


def _named_source(name: str, given: str, headings: Sequence[Heading]) -> Source:
    position, unit = position_of(given, headings), None
    text, colon, last = given.rpartition(":")
    if colon and (named := position_of(text, headings)) is not None:
        position, unit = named, last
    if position is None:
        found = ", ".join(heading.text for heading in headings if heading.text)
        raise PlotcamError(f"no column is called {text or given!r}: the file has {found[:400]}")
    heading = headings[position]
    source = _source(name, heading, headings, [unit] if unit else _units_in(heading))
    if source is None:
        trouble = f"{unit!r} is no unit for {name}" if unit else f"{heading.text} has no unit"
        raise PlotcamError(f"{trouble}: give one as in --column '{name}={heading.text}:UNIT'")
    return source


def _likeliest_source(
    name: str, headings: Sequence[Heading], taken: set[int], choice: Choice
) -> Source | None:
    fits = {
        heading: fit
        for position, heading in enumerate(headings)
        if position not in taken and (fit := _fit(QUANTITIES[name], _name_of(heading)))
    }
    ranked = sorted(fits, key=lambda heading: -fits[heading])
    sources = {one: _source(name, one, headings, _units_in(one)) for one in ranked}
    usable = [heading for heading in ranked if sources[heading]]
    if not usable:
        if ranked:
            choice.without_unit[name] = ranked[0].text
        return None
    if rivals := [one.text for one in usable[1:] if fits[one] == fits[usable[0]]]:
        choice.rivals[name] = rivals
    return sources[usable[0]]


def _source(
    name: str, heading: Heading, headings: Sequence[Heading], units: Iterator[str] | list[str]
) -> Source | None:
    for unit in units:
        if converts := conversion(unit, QUANTITIES[name].unit):
            return Source([at for at, one in enumerate(headings) if one == heading], unit, converts)
    return None


def _name_of(heading: Heading) -> str:
    """HOBO follows the name with a comma, the unit, and then whatever the sensor was called."""
    return words_of(heading.meaning or re.split(r",|\(LGR", heading.text)[0])


def _fit(quantity: _Quantity, words: str) -> int:
    """0 if the words do not name it; the higher, the more surely they do."""
    if re.search(rf"\b({_NEVER}|{quantity.never})\b", words):
        return 0
    fits = (bool(re.search(rf"\b({pattern})\b", words)) for pattern in quantity.called)
    return max(fit * (len(quantity.called) - index) for index, fit in enumerate(fits))


def _units_in(heading: Heading) -> Iterator[str]:
    """Whatever may be its unit: in brackets, after a comma, or as the last words or the first."""
    if heading.unit:
        yield heading.unit
    text = heading.text.partition("(LGR")[0].strip().translate(_WIDE_BRACKETS)
    if stated := re.findall(r"[(\[]([^)\]]*)[)\]]", text) + text.split(",")[1:2]:
        yield from (unit.strip() for unit in stated)
        return
    words = re.split(r"[\s_]+", text)
    if len(words) > 2:
        yield "/".join(words[-2:])  # wind_m_s
    if len(words) > 1:
        yield from (words[-1], words[0])
