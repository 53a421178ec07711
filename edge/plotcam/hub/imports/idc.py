"""Importing iron chlorosis ratings by plot: from `plotcam idc`, or given by eye."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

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
from plotcam.hub.db.seasons import season_id
from plotcam.hub.db.store import Store
from plotcam.hub.imports.batch import USUAL_TERMS, Terms, recorded
from plotcam.hub.imports.rating_table import rows, scales
from plotcam.hub.imports.rating_table.revisions import Intent, revised
from plotcam.hub.imports.rating_table.traits import is_long, rated_rows
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.times import as_written, epoch
from plotcam.idc.anchors import ANCHOR_NAMES

_WORDS = ("IDC", "chlorosis")
_MEASURES = ("yellow_pct", "brown_pct", "hue_deg", "unrounded")
_ROUNDING = 0.5
_WHOLE_NUMBERS = ("rating_low", "rating_high", "stretch")
_BESIDE_A_MODEL = ("model", "unrounded", "anchor", "detail", *_WHOLE_NUMBERS)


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
    if _is_from_a_hub(table):
        table = table.without("trait")
    table, trait, unrated = rated_rows(table, _WORDS, trait)
    if not _is_a_models(table):
        table = table.without(*_BESIDE_A_MODEL)
    origin = rows.origin_of(file)
    with recorded(store, "idc", file, terms) as batch:
        store, receipt = batch.store, batch.receipt
        receipt.read = counted(len(table.records), "rating")
        receipt.note_columns(table)
        receipt.notes += rows.unrated_notes(unrated)
        receipt.assumed["Trait"] = trait if is_long(table) else ""
        zone = batch.zone() or ZoneInfo("UTC")  # a time is read again once the zone is known
        times = rows.times_of(table, zone, at, day_first)
        plots, held = rows.plots_of(store, table, times), imported_idc_ratings(store)
        peers = scales.peers_among(held, store, times)
        stated = scales.stated_scale(scale, trait, receipt) or _own_scale(table)
        scale = stated or scales.seasons_idc_scale(peers)
        receipt.assumed["Scale"] = _described(scale, bool(stated), table)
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
        # A table that only mends its own ratings must pass, or no mix could ever be put right.
        if revision.only_adds and (by_eye := [one for one in found if not one.photo]):
            if scale and not stated:
                scales.refuse_doubtful_idc_scale(by_eye, peers)
            scales.refuse_mixed_idc_scales(by_eye, revision.untouched(peers))
        save_imported_ratings(store, "idc_ratings", revision.ratings, revision.removed_ids)
        receipt.notes += revision.notes
        if (unlisted := [plot for plot in plots if isinstance(plot, str)]) and layout(store):
            receipt.notes.append(f"Not in the layout: plot {some_of([*dict.fromkeys(unlisted)])}.")
    return receipt


def _is_a_models(table: Table) -> bool:
    """Not so if someone has added a column of their own ratings to what `plotcam idc` printed."""
    return table.has("model") and table.positions["rating"] in table.places(["rating", "score"])[:1]


def _is_from_a_hub(table: Table) -> bool:
    """Then all of it is IDC, whatever its `trait` says, and it has been converted already."""
    return bool(table.places(["as_written"]))


def _own_scale(table: Table) -> RaterScale | None:
    """Ours, if `plotcam idc` or a hub wrote the table. A hub may have kept 1-9 as written."""
    is_own = _is_from_a_hub(table) or all(record.text("model") for record in table)
    return OUR_IDC if is_own and _fits_ours(table) else None


def _fits_ours(table: Table) -> bool:
    return all(OUR_IDC.holds(record.rating_on(IDC_BY_EYE)) for record in table)


def _described(scale: RaterScale | None, is_stated: bool, table: Table) -> str:
    if scale:
        return scale.described(OUR_IDC) + " (as this season's other ratings)" * (not is_stated)
    likely = f"{OUR_IDC} or {IDC_BY_EYE}" if _fits_ours(table) else f"{IDC_BY_EYE}"
    return f"{likely}, kept as written (none was stated; --scale converts)"


def _rating(record: Record, scale: RaterScale | None) -> float:
    value = record.rating_on(scale or IDC_BY_EYE)
    return scale.converted(value, OUR_IDC) if scale else value


def _anchor(record: Record) -> str | None:
    anchor = record["anchor"].casefold() if record.text("anchor") else None
    if anchor and anchor not in ANCHOR_NAMES:
        raise record.error(f"the anchor {anchor!r} is none of {', '.join(ANCHOR_NAMES)}")
    return anchor


def _photo_and_details(record: Record, table_name: str, season: int) -> dict[str, Any]:
    yellow, brown, hue, score = map(record.number, _MEASURES)
    if score is not None and abs(score - (record.number("rating") or 0)) > _ROUNDING:
        raise record.error(
            f"the score {score:g} does not round to the rating {record['rating']}, and it is the "
            "score that is ranked: if you have corrected the rating, empty the score"
        )
    model, file = record.text("model"), record["file"] or table_name
    measures = {"yellow_pct": yellow, "brown_pct": brown, "hue_deg": hue, "score": score}
    details = {**measures, "model": model, "file": file, "season_id": season}
    details |= {name: round(record.number(name) or 0) or None for name in _WHOLE_NUMBERS}
    details |= {"anchor": _anchor(record), "detail": record.text("detail")}
    return {"photo": model and (model, file), "details": details}
