"""Importing iron chlorosis ratings by plot: from `plotcam idc`, or given by eye."""

from collections.abc import Mapping
from datetime import UTC
from pathlib import Path

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.headers import IDC_RATING_COLUMNS
from plotcam.core.tables.read import read_table
from plotcam.core.wording import counted
from plotcam.hub.db.idc_ratings import add_idc_rating, remove_imported_idc_ratings
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.store import Store
from plotcam.hub.imports.batch import USUAL_TERMS, Terms, recorded
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.imports.trait_rows import rated_rows
from plotcam.hub.trial.location import known_zone


def import_idc_ratings(
    store: Store,
    path: Path,
    overrides: Mapping[str, str] | None = None,
    sheet: str | None = None,
    day_first: bool | None = None,
    trait: str | None = None,
    terms: Terms = USUAL_TERMS,
) -> Receipt:
    """Store every rated row, or none. Importing a file again replaces what it gave before."""
    table = read_table(path, IDC_RATING_COLUMNS, ["plot"], overrides, sheet)
    table = rated_rows(table, ("IDC", "chlorosis"), trait)
    times = table.times("time", known_zone(store) or UTC, day_first)
    placement = Placement(store)
    rated = []
    for record, at in zip(table, times, strict=True):
        if (rating := record.number("rating")) is None:
            continue
        if not (plot := record.identifier("plot")):
            raise record.error("this rating names no plot")
        rated.append((record, placement.resolve(plot), rating, at, record["file"] or path.name))
    with recorded(store, "idc", path, terms) as batch:
        store = batch.store
        batch.receipt.read = counted(len(rated), "rating")
        batch.receipt.note_columns(table)
        remove_imported_idc_ratings(store, [(plot, at, file) for _, plot, _, at, file in rated])
        for record, plot, rating, at, file in rated:
            yellow, brown, hue = map(record.number, ("yellow_pct", "brown_pct", "hue_deg"))
            try:
                add_idc_rating(
                    store,
                    plot,
                    rating,
                    taken_at=at,
                    yellow_pct=yellow,
                    brown_pct=brown,
                    hue_deg=hue,
                    file=file,
                    model=record.text("model"),
                )
            except PlotcamError as error:
                raise record.error(str(error)) from error
    return batch.receipt
