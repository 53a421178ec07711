"""For the commands after which frames may need scoring again."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from plotcam.cli.console import say, with_progress
from plotcam.wilt.bundled import model_path

if TYPE_CHECKING:
    from plotcam.hub.db.store import Store
    from plotcam.hub.imports.batch import Terms
    from plotcam.hub.imports.receipt import Receipt

rescoring_progress = partial(with_progress, label="Rescoring")


def say_each(lines: Iterable[str]) -> None:
    for line in lines:
        say(line)


def import_frames_and_settle(
    store: "Store", choice: str | None, terms: "Terms", **options: Any
) -> "Receipt":
    from plotcam.hub.db.models import model_in_use
    from plotcam.hub.imports.frames import import_frames
    from plotcam.hub.rescoring.models import field_model, model_file
    from plotcam.hub.rescoring.seasons import follow_frames_import, hold_finished_seasons
    from plotcam.wilt import WiltModel

    path = model_path(choice or model_file(store, field_model(store)))
    model, progress = WiltModel.load(path), partial(with_progress, label="Scoring")
    if not terms.dry_run:
        hold_finished_seasons(store)
    receipt = import_frames(store, model=model, terms=terms, progress=progress, **options)
    if (in_use := model_in_use(store)) not in (None, model.id):
        receipt.notes.append(f"Most cameras run model {in_use}, and a ranking uses one model.")
    if receipt.id:
        receipt.notes += follow_frames_import(
            store, receipt.id, path, rescoring_progress, is_chosen=bool(choice)
        )
    return receipt


def import_card_and_settle(store: "Store", terms: "Terms", **options: Any) -> "Receipt":
    from plotcam.hub.imports.card import import_card
    from plotcam.hub.rescoring.seasons import follow_card_import, hold_finished_seasons

    if not terms.dry_run:
        hold_finished_seasons(store)
    receipt = import_card(store, terms=terms, **options)
    if receipt.id:
        receipt.notes += follow_card_import(store, receipt.id, rescoring_progress)
    return receipt
