"""Units as loggers spell them. pint converts them, once they are spelled its way."""

import re
from functools import cache
from typing import Any, NamedTuple

# Whole spellings, without case or spaces. To pint, C is a coulomb and F a farad.
_MEANINGS = {
    "degC": r"(°|º|˚|\*|deg(rees?)?_?)?(c|celsius)|℃",
    "degF": r"(°|º|˚|\*|deg(rees?)?_?)?(f|fahrenheit)|℉",
    "kelvin": "k|kelvin",
    "percent": "%|%rh|rh%|pct|percent|%vwc|%vol|vol%",
    "dimensionless": r"fraction|(c?m)\^?[3³]/?\1\^?[-⁻]?[3³]|v/v",
    "m/s": r"m/s(ec)?|m\.?s\^?[-⁻][1¹]|mps|ms",
    "km/hour": r"km/?hr?|kph|kmph|km\.?h\^?[-⁻][1¹]",
    "mile/hour": "mph|mi/hr?",
    "knot": "kts?|kn|knots?",
    "inch": 'in|inch(es)?|"',
    "W/m**2": r"w/?m\^?[-⁻]?[2²]",
    "kW/m**2": r"kw/?m\^?[-⁻]?[2²]",
    "MJ/m**2": r"mj/?m\^?[-⁻]?[2²]",
    "MJ/m**2/hour": "mj/hr",  # NASA POWER leaves the area out
    "kW*hour/m**2/day": r"kw-hr/m\^2/day",
    "kPa": "kpa",
    "hPa": "hpa|mb|mbar",
    "mm": "mm",
}
_PLAIN_UNIT = re.compile(r"[A-Za-z]{1,12}(\^?[23])?([ /][A-Za-z]{1,12}(\^?[23])?){0,2}")


class Conversion(NamedTuple):
    scale: float
    shift: float = 0
    period_power: int = 0  # 1 makes a total of a rate, and -1 a rate of a total

    def of(self, value: float, period_s: int) -> float:
        return float((value * self.scale + self.shift) * period_s**self.period_power)


def conversion(written: str, wanted: str) -> Conversion | None:
    """None if `written` is no unit of that kind."""
    if not (unit := _in_pints_words(written)):
        return None
    import pint  # slow to load

    for power, times_s in ((0, ""), (1, "/s"), (-1, "*s")):
        try:
            zero, one = (
                unit_registry().Quantity(n, unit).to(wanted + times_s).m for n in (0.0, 1.0)
            )
        except (pint.PintError, ValueError):
            continue
        # A speed is no rain, though a length in a time is both.
        if not power or wanted in ("mm", "W/m**2"):
            return Conversion(one - zero, zero, power)
    return None


def _in_pints_words(written: str) -> str | None:
    bare = "".join(written.split()).casefold()
    for unit, spellings in _MEANINGS.items():
        if re.fullmatch(spellings, bare):
            return unit
    plain = written.strip().replace("²", "2").replace("³", "3")
    if not _PLAIN_UNIT.fullmatch(plain) or re.fullmatch(r"deg(rees?)?|rad|count|\w", bare):
        return None  # pint would take an angle for a ratio, and a stray letter for a unit
    return re.sub(r"\^?([23])", r"**\1", plain)


@cache
def unit_registry() -> Any:
    import pint

    return pint.UnitRegistry()
