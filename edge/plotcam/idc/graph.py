"""The population canopy graph, as SVG: a model's regions, and canopies placed on them."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from html import escape
from typing import NamedTuple

import cv2
import numpy as np

from plotcam.idc.model import CELLS, Axis, IdcModel
from plotcam.idc.shares import Shares

RATING_COLOURS = {1: "#2f7d45", 2: "#8fbf4d", 3: "#ecd94f", 4: "#e59a35", 5: "#96522a"}

_LEFT, _TOP, _WIDTH, _HEIGHT = 52, 12, 372, 280
_TICKS = 6


class Mark(NamedTuple):
    shares: Shares
    rating: int
    label: str = ""
    current: bool = False


def canopy_graph_svg(model: IdcModel, marks: Iterable[Mark] = ()) -> str:
    """One <svg> element with no styles or scripts. Its axes take the page's text colour."""
    regions, numerals = _regions(model)
    dots: dict[bool, list[str]] = {False: [], True: []}
    for mark in marks:
        dots[mark.current].append(_dot(model, mark))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_LEFT + _WIDTH + 16} '
        f'{_TOP + _HEIGHT + 68}" role="img" aria-label="Population canopy graph" '
        'font-family="sans-serif" font-size="13" text-anchor="middle" fill="currentColor">'
        f"{regions}{''.join(_axes(model.features.x, model.features.y))}"
        f"{''.join(dots[False])}{numerals}{''.join(dots[True])}</svg>"
    )


def _at(column: float, row: float) -> tuple[float, float]:
    """Where a cell of the model's table is drawn."""
    x, y = column / (CELLS - 1), row / (CELLS - 1)
    return round(_LEFT + x * _WIDTH, 1), round(_TOP + (1 - y) * _HEIGHT, 1)


def _text(x: float, y: float, text: object, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{text}</text>'


@lru_cache(maxsize=4)
def _regions(model: IdcModel) -> tuple[str, str]:
    """A shape for each rating, and its numeral as far left (away from the dots) as it fits."""
    x_axis, y_axis, possible = model.features
    corners = [(x_axis.cell(x), y_axis.cell(y)) for x, y in possible]
    inside = np.zeros((CELLS, CELLS), np.uint8)
    cv2.fillConvexPoly(inside, np.array(corners, np.int32), 1)
    table = model.table() * inside
    shapes, numerals = "", ""
    for rating, colour in RATING_COLOURS.items():
        region = (table == rating).view(np.uint8)
        contours, _ = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        if not contours:
            continue
        rings = (cv2.approxPolyDP(ring, 1.5, True).reshape(-1, 2) for ring in contours)
        path = "".join(
            "M" + " ".join("{:g},{:g}".format(*_at(*point)) for point in ring) + "Z"
            for ring in rings
        )
        shapes += f'<path d="{path}" fill="{colour}" fill-opacity=".6" fill-rule="evenodd"/>'
        room = np.asarray(cv2.distanceTransform(np.pad(region, 1), cv2.DIST_L2, 3))
        column, row = np.argwhere(0.65 * room.max() <= room.T)[0]
        x, y = _at(column, row)
        numerals += _text(x, y + 5, rating, 'font-size="16" font-weight="bold"')
    return shapes, numerals


def _axes(x_axis: Axis, y_axis: Axis) -> Iterator[str]:
    bottom = _TOP + _HEIGHT
    yield f'<path d="M{_LEFT},{_TOP}V{bottom}h{_WIDTH}" fill="none" stroke="currentColor"/>'
    ticks = (np.linspace(axis.healthy, axis.sick, _TICKS, dtype=int) for axis in (x_axis, y_axis))
    for x_value, y_value in zip(*ticks, strict=True):
        x, y = _at(x_axis.cell(x_value), y_axis.cell(y_value))
        yield f'<path d="M{x:g},{bottom}v5M{_LEFT},{y:g}h-5" stroke="currentColor"/>'
        yield _text(x, bottom + 20, x_value) + _text(_LEFT - 8, y + 4, y_value, 'text-anchor="end"')
    yield _text(_LEFT + _WIDTH / 2, bottom + 38, x_axis.label)
    yield _text(-_TOP - _HEIGHT / 2, 14, y_axis.label, 'transform="rotate(-90)"')
    for rating, colour in RATING_COLOURS.items():
        x = _LEFT + _WIDTH * (rating - 0.75) / len(RATING_COLOURS)
        yield f'<circle cx="{x:g}" cy="{bottom + 56}" r="4" fill="{colour}"/>'
        yield _text(x + 7, bottom + 60, f"rated {rating}", 'text-anchor="start"')


def _dot(model: IdcModel, mark: Mark) -> str:
    x, y = _at(*model.features.cell(mark.shares))
    radius, ring = (8, 3) if mark.current else (3.2, 0.6)
    title = f"<title>{escape(mark.label)}</title>" if mark.label else ""
    return (
        f'<circle cx="{x:g}" cy="{y:g}" r="{radius}" fill="{RATING_COLOURS[mark.rating]}" '
        f'stroke="currentColor" stroke-width="{ring}">{title}</circle>'
    )
