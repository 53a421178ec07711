"""Taking an import back."""

from plotcam.core.errors import PlotcamError
from plotcam.core.wording import counted
from plotcam.hub.db.imports import changes_of, later_imports_of_same_rows, mark_undone
from plotcam.hub.db.journal import JOURNALLED, Change, transaction
from plotcam.hub.db.pictures import drop_picture
from plotcam.hub.db.store import Store
from plotcam.hub.db.undoing import revert
from plotcam.hub.imports import seasons
from plotcam.hub.imports.receipt import Receipt, receipts
from plotcam.hub.trial.location import read_written_times
from plotcam.hub.trial.seasons import settle_seasons


def undo_import(store: Store, id: int | None = None, *, dry_run: bool = False) -> Receipt:
    """By default, the latest that still stands. Return a receipt for what the undoing changed."""
    with transaction(store, dry_run=dry_run):
        id, undone = _standing(store, id)
        if later := later_imports_of_same_rows(store, id):
            raise PlotcamError(
                f"import {later[0]} has changed some of what import {id} did: undo that first"
            )
        changes = changes_of(store, id)
        left = revert(store, changes)
        if undone.kind == seasons.KIND and any(change.table == "seasons" for change in left):
            raise PlotcamError(
                f"the seasons have changed since that {undone.source}, or gained a layout or "
                "assignments: undo that first, or use 'plotcam hub season join' or 'start'"
            )
        mark_undone(store, id)
        read_written_times(store)
        settle_seasons(store)
    receipt = Receipt(kind=undone.kind, source=undone.source, at=store.now(), id=id)
    stuck = {change[:2] for change in left}
    reverted = [change for change in changes if change[:2] not in stuck]
    receipt.count_changes(Change(*change[:2], change.after, change.before) for change in reverted)
    receipt.examples.clear()  # they are what the import added, which is no surprise
    if edited := sum(bool(JOURNALLED[change.table].noun) for change in left):
        receipt.notes.append(f"Left alone: {counted(edited, 'row')} that changed after the import.")
    if not dry_run:
        for table, _, _, after in reverted:
            if table == "frames" and after:
                drop_picture(store, after["file"])
    return receipt


def _standing(store: Store, id: int | None) -> tuple[int, Receipt]:
    for receipt in receipts(store):
        if receipt.id and receipt.id == id and receipt.is_undone:
            raise PlotcamError(f"import {id} was undone already")
        if receipt.id and id in (None, receipt.id) and not receipt.is_undone:
            return receipt.id, receipt
    raise PlotcamError("there is no import to undo" if id is None else f"there is no import {id}")
