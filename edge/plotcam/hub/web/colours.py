"""The scales' colours as a style sheet, since the pages' policy forbids inline styles."""

from functools import cache

import numpy as np

from plotcam.core.scales import WORST_WILT
from plotcam.idc import RATING_COLOURS
from plotcam.wilt.maps import WILT_COLOURS, wilt_colours

_SHADES_PER_RATING = 10
_TREND_COLOURS = (0x0B, 0x57, 0xA4), (0xF1, 0xF1, 0xEC), (0x9A, 0x45, 0x08)
_EQUAL_CONTRAST_LUMINANCE = 0.179  # where black and white text are equally easy to read


def wilt_class(wilt: float) -> str:
    return f"w{round(min(max(wilt, 0), WORST_WILT) * _SHADES_PER_RATING)}"


def trend_colour(share: float) -> str:
    """From blue at -1, through nearly white, to brown at 1."""
    lowest, even, highest = _TREND_COLOURS
    pairs = zip(even, highest if share > 0 else lowest, strict=True)
    return _hex(*(round(start + abs(share) * (end - start)) for start, end in pairs))


@cache
def style_sheet() -> str:
    wilts = np.linspace(0, WORST_WILT, WORST_WILT * _SHADES_PER_RATING + 1)
    colours = {wilt_class(wilt): _hex(*wilt_colours(wilt)) for wilt in wilts}
    colours |= {f"idc{rating}": colour for rating, colour in RATING_COLOURS.items()}
    ramp = ", ".join(_hex(*colour) for colour in WILT_COLOURS)
    return f":root {{ --ramp: linear-gradient(to right, {ramp}); }}\n" + "".join(
        f".{name} {{ --colour: {colour}; --on-colour: {_text_on(colour)}; }}\n"
        for name, colour in colours.items()
    )


def _hex(red: int, green: int, blue: int) -> str:
    return f"#{red:02x}{green:02x}{blue:02x}"


def _text_on(colour: str) -> str:
    """Black or white, whichever contrasts more by WCAG's measure."""
    srgb = np.array(list(bytes.fromhex(colour[1:]))) / 255
    linear = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    return "#000" if linear @ (0.2126, 0.7152, 0.0722) > _EQUAL_CONTRAST_LUMINANCE else "#fff"
