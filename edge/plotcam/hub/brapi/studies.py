"""A server's studies, and their plots."""

import re
from typing import NamedTuple

from plotcam.core.wording import some_of
from plotcam.hub.brapi.client import BrapiError, Item, Server, items_in, text_in
from plotcam.hub.db.plots import Plot, checked_plot

_STUDIES_SHOWN = 15
# BreedBase's factor is `name|id | value = 1`, and its modality only a description.
_PACKED_FACTOR = re.compile(r"([^|]+)\|.*\|\s*(?:value\s*=)?\s*([^|]*)")
_NO_FACTOR = "No ManagementFactor"


class Study(NamedTuple):
    db_id: str
    name: str | None
    location: str | None

    def __str__(self) -> str:
        return f"{self.db_id} ({self.name})" if self.name else self.db_id


def find_study(server: Server, wanted: str | None) -> Study:
    """By its DbId or name. A server's only study needs neither."""
    studies = [
        Study(id, text_in(item, "studyName"), text_in(item, "locationName"))
        for item in server.items("studies")
        if (id := text_in(item, "studyDbId"))
    ]
    found = [one for one in studies if wanted in (None, one.db_id)] or [
        one for one in studies if (one.name or "").casefold() == (wanted or "").casefold()
    ]
    if len(found) != 1:
        problem = f"has no study {wanted!r}" if wanted and not found else "needs a --study-id"
        known = some_of(list(map(str, found or studies)), _STUDIES_SHOWN) or "none for this user"
        raise BrapiError(f"{server} {problem}; it has: {known}")
    return found[0]


def plots_of_study(server: Server, study: Study) -> list[Plot]:
    """Not its plants or subplots, which some servers list whatever they are asked."""
    units = server.items("observationunits", studyDbId=study.db_id, observationUnitLevelName="plot")
    return [
        _plot(unit, study)
        for unit in units
        if (_position(unit, "observationLevel", "levelName") or "plot").lower() == "plot"
    ]


def _plot(unit: Item, study: Study) -> Plot:
    if not (db_id := text_in(unit, "observationUnitDbId")):
        raise BrapiError(f"a plot of study {study} has no observationUnitDbId")
    id = checked_plot(text_in(unit, "observationUnitName") or db_id)
    levels = {
        (text_in(level, "levelName") or "").lower(): text_in(level, "levelCode")
        for level in items_in(unit, "observationUnitPosition", "observationLevelRelationships")
    }
    grid = {
        _position(unit, f"positionCoordinate{axis}Type"): _position(
            unit, f"positionCoordinate{axis}"
        )
        for axis in "XY"
    }
    number = _position(unit, "observationLevel", "levelCode") or levels.get("plot")
    entry_type = _position(unit, "entryType")
    location = text_in(unit, "locationName") or study.location
    return Plot(
        id,
        genotype=text_in(unit, "germplasmName"),
        treatment="; ".join(sorted(filter(None, map(_treatment, items_in(unit, "treatments")))))
        or None,
        site=location or study.name,
        rep=levels.get("rep") or levels.get("replicate"),
        block=levels.get("block"),
        row=_whole(grid.get("GRID_ROW") or grid.get("PLANTED_ROW")),
        column=_whole(grid.get("GRID_COL") or grid.get("PLANTED_INDIVIDUAL")),
        is_check=entry_type.lower() == "check" if entry_type else None,
        extras={"trial": study.name} if location and study.name else {},
        number=None if number == id else number,
        unit_db_id=db_id,
        study_db_id=study.db_id,
    )


def _position(unit: Item, *keys: str) -> str | None:
    return text_in(unit, "observationUnitPosition", *keys)


def _treatment(item: Item) -> str | None:
    factor = text_in(item, "factor") or ""
    if packed := _PACKED_FACTOR.fullmatch(factor):
        return f"{packed[1].strip()} {packed[2]}".strip()
    return None if factor == _NO_FACTOR else text_in(item, "modality") or factor


def _whole(text: str | None) -> int | None:
    match = re.fullmatch(r"([0-9]{1,5})(\.0)?", text or "")
    return int(match[1]) if match else None
