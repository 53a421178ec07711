"""Importing the trial's layout as people keep it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.read import TableFile
from plotcam.core.wording import counted, some_of
from plotcam.hub.db.assignments import assignments
from plotcam.hub.db.plots import (
    aliases,
    layout,
    remember_columns,
    remembered_columns,
    store_plots,
)
from plotcam.hub.db.seasons import season_in_view, shooting_span
from plotcam.hub.db.store import Store
from plotcam.hub.imports.batch import USUAL_TERMS, Batch, Terms, recorded
from plotcam.hub.imports.layout.columns import UNUSED, read_layout
from plotcam.hub.imports.layout.merging import in_usual_spelling, near_twins, with_known_ids
from plotcam.hub.imports.layout.rows import Entry, entries_in, extra_columns, missing_name_notes
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.trial.assignments import assign
from plotcam.hub.trial.seasons import season_for_layout


def import_layout(
    store: Store,
    file: TableFile,
    overrides: Mapping[str, str] | None = None,
    sheet: str | None = None,
    *,
    replace: bool = False,
    id_from_place: bool = False,
    terms: Terms = USUAL_TERMS,
) -> Receipt:
    """Add or update the file's plots, all or none. What it leaves blank is kept.

    With `replace`, the file is the whole layout.
    """
    named = dict(overrides or {})
    remembered = {
        name: header
        for name, header in remembered_columns(store).items()
        if name not in named and header not in named.values()
    }
    table = read_layout(file, named, remembered, sheet, layout(store), id_from_place)
    entries, groups = entries_in(table)
    with recorded(store, "plots", file, terms) as batch:
        receipt = batch.receipt
        receipt.note_columns(table)
        if kept := list(filter(extra_columns(table).__contains__, receipt.ignored)):
            receipt.notes.append(f"Ignored, but kept as text with the plots: {some_of(kept)}.")
        receipt.notes += missing_name_notes(table)
        if recalled := [f"{n}={h}" for n, h in remembered.items() if table.places([h])]:
            receipt.assumed["As before"] = ", ".join(recalled)
        if groups:
            receipt.assumed["Plot ids"] = (
                f"such as {entries[0].plot.id}, since numbers restart by {' and '.join(groups)}"
            )
        used = {name: header for name, header in named.items() if header.lower() != UNUSED}
        remember_columns(store, remembered | used)
        store_layout(batch, entries, replace=replace)
    return receipt


def store_layout(batch: Batch, entries: Sequence[Entry], *, replace: bool) -> None:
    """Within a step of the batch."""
    plots, notes = [entry.plot for entry in entries], batch.receipt.notes
    batch.receipt.read = counted(len(plots), "plot")
    store, started = season_for_layout(batch.store, plots)
    notes += filter(None, [started])
    season = season_in_view(store)
    # Until a season has data, its name is only a guess at the year.
    if season.name and (season.is_named or shooting_span(store, season)):
        batch.receipt.assumed["Season"] = season.name
    known, numbered = [] if replace else layout(store), aliases(store)
    plots = in_usual_spelling(with_known_ids(plots, known, notes), known, notes)
    store_plots(store, plots, replace=replace)
    stored = layout(store)
    if twins := near_twins(stored):
        notes.append(f"Kept apart, though nearly the same: {some_of(twins)}. Mend any slip.")
    numbers = {plot.number for plot in stored}
    if shared := sorted((numbered.keys() - aliases(store).keys()) & numbers):
        notes.append(
            f"The numbers {some_of(shared)} now belong to several plots. A camera that names its "
            "plot by one needs 'plotcam hub assign', or a camera column."
        )
    plots_of_camera = defaultdict(list)
    for plot, entry in zip(plots, entries, strict=True):
        if entry.camera:
            plots_of_camera[entry.camera].append(plot.id)
    _assign_cameras(store, plots_of_camera, batch.receipt)


def _assign_cameras(store: Store, plots: Mapping[str, list[str]], receipt: Receipt) -> None:
    """From the season's start, so a move that was given a date still holds from that date."""
    standing = {(one.camera, one.plot) for one in assignments(store)}
    for camera, [plot, *others] in plots.items():
        try:
            if others:
                raise PlotcamError(f"it is on several plots: {some_of([plot, *others])}")
            if (camera, plot) not in standing:
                assign(store, camera, plot, is_from_start=True)
        except PlotcamError as error:
            receipt.note_problem(f"camera {camera} was not assigned: {error}")
