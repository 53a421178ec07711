"""Importing iron chlorosis ratings by plot: from `plotcam idc`, or given by eye."""

from collections.abc import Mapping, Sequence
from typing import Any
from zoneinfo import ZoneInfo

from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import printable
from plotcam.core.scales import IDC_BY_EYE, OUR_IDC, RaterScale
from plotcam.core.tables.headers import IDC_RATING_COLUMNS
from plotcam.core.tables.read import Record, Table, TableFile, read_table
from plotcam.core.wording import counted, some_of
from plotcam.hub.db.imported_ratings import (
    ImportedRating,
    imported_idc_ratings,
    save_imported_ratings,
)
from plotcam.hub.db.plots import Plot, layout
from plotcam.hub.db.seasons import season_id, season_in_view
from plotcam.hub.db.store import Store
from plotcam.hub.imports.batch import USUAL_TERMS, Terms, recorded
from plotcam.hub.imports.rating_table import rows
from plotcam.hub.imports.rating_table.revisions import Intent, revised
from plotcam.hub.imports.rating_table.traits import is_long, rated_rows
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.times import as_written, epoch

_WORDS = ("IDC", "chlorosis")
_MEASURES = ("yellow_pct", "brown_pct", "hue_deg", "unrounded")


def import_idc_ratings(
    store: Store,
    file: TableFile,
    overrides: Mapping[str, str] | None = None,
    sheet: str | None = None,
    *,
    trait: str | None = None,
    scale: RaterScale | None = None,
    at: str | None = None,
    rater: str | None = None,
    day_first: bool | None = None,
    intent: Intent | None = None,
    terms: Terms = USUAL_TERMS,
) -> Receipt:
    """Store every rated row, or none. `at` is the date, for a table that has none."""
    table = read_table(file, IDC_RATING_COLUMNS, ["plot"], overrides, sheet)
    table, trait = rated_rows(_without_stray_columns(table), _WORDS, trait)
    origin = rows.origin_of(file)
    with recorded(store, "idc", file, terms) as batch:
        store, receipt = batch.store, batch.receipt
        receipt.read = counted(len(table.records), "rating")
        receipt.note_columns(table)
        receipt.assumed["Trait"] = trait if is_long(table) else ""
        zone = batch.zone() or ZoneInfo("UTC")  # a time is read again once the zone is known
        times = rows.times_of(table, zone, at, day_first)
        plots, held = rows.plots_of(store, table, times), imported_idc_ratings(store)
        season_times = season_in_view(store).times
        peers = [one for one in held if not one.photo and (not one.at or one.at in season_times)]
        scale = rows.stated_scale(scale, trait, receipt) or _assumed_scale(table, peers, receipt)
        if scale:
            receipt.assumed.setdefault("Scale", scale.described(OUR_IDC))
        season, source = season_id(store), batch.name()
        found = [
            ImportedRating(
                plot=plot.id if isinstance(plot, Plot) else plot,
                at=epoch(when),
                rater=rows.rater_of(record, rater),
                rating=_rating(record, scale),
                as_written=record["rating"],
                scale=scale and str(scale),
                trait=trait,
                origin=origin,
                written_at=as_written(when) if when else None,
                source=source,
                **_photo_and_details(record, printable(file.name), season),
            )
            for record, when, plot in zip(table, times, plots, strict=True)
        ]
        revision = revised(found, held, zone, intent)
        save_imported_ratings(store, "idc_ratings", revision.ratings, revision.removed_ids)
        receipt.notes += revision.notes
        gone = {*revision.removed_ids, *(one.id for one in revision.ratings)}
        _refuse_mixed_scales([one for one in peers if one.id not in gone], found)
        if (unlisted := [plot for plot in plots if isinstance(plot, str)]) and layout(store):
            receipt.notes.append(f"Not in the layout: plot {some_of([*dict.fromkeys(unlisted)])}.")
    return receipt


def _without_stray_columns(table: Table) -> Table:
    """Only beside a model's rating is `score` that rating before it was rounded."""
    stray = {"unrounded": not table.has("model"), "trait": _is_from_a_hub(table)}
    return table.with_positions({n: at for n, at in table.positions.items() if not stray.get(n)})


def _is_from_a_hub(table: Table) -> bool:
    """Then all of it is IDC, whatever its `trait` says, and it has been converted already."""
    return bool(table.places(["as_written"]))


def _assumed_scale(
    table: Table, peers: Sequence[ImportedRating], receipt: Receipt
) -> RaterScale | None:
    """That of the season's other ratings by eye. With none, the values stay as they are written."""
    if all(record.text("model") for record in table):
        return OUR_IDC
    if _is_from_a_hub(table):
        peers = []
    if len(scales := {peer.scale for peer in peers}) > 1 and scales != {None, str(OUR_IDC)}:
        raise PlotcamError("this season's ratings are on several scales: give this table's --scale")
    if known := next(filter(None, scales), None):
        scale = RaterScale.parse(known)
        receipt.assumed["Scale"] = f"{scale.described(OUR_IDC)} (as this season's other ratings)"
        return scale
    is_long_scale = not all(OUR_IDC.holds(record.rating_on(IDC_BY_EYE)) for record in table)
    likely = f"{IDC_BY_EYE}" if is_long_scale else f"{OUR_IDC} or {IDC_BY_EYE}"
    receipt.assumed["Scale"] = f"{likely}, kept as written (none was stated; --scale converts)"
    return None


def _rating(record: Record, scale: RaterScale | None) -> float:
    value = record.rating_on(scale or IDC_BY_EYE)
    return scale.converted(value, OUR_IDC) if scale else value


def _photo_and_details(record: Record, table_name: str, season: int) -> dict[str, Any]:
    yellow, brown, hue, score = map(record.number, _MEASURES)
    model, file = record.text("model"), record["file"] or table_name
    measures = {"yellow_pct": yellow, "brown_pct": brown, "hue_deg": hue, "score": score}
    details = {**measures, "model": model, "file": file, "season_id": season}
    return {"photo": model and (model, file), "details": details}


def _refuse_mixed_scales(kept: Sequence[ImportedRating], new: Sequence[ImportedRating]) -> None:
    """Values up to 9 that were never converted would outweigh those that are."""
    unconverted = [one for one in kept if one.scale is None and not OUR_IDC.holds(one.rating)]
    if unconverted and any(one.scale and not one.photo for one in new):
        raise PlotcamError(
            f"the ratings of {unconverted[0].source} go up to {IDC_BY_EYE.worst} and were kept as "
            "written, so these would be ranked on another scale than they. "
            "Import that table again with --scale first, or undo it"
        )
