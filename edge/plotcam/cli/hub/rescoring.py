"""For the commands that change which model scores the hub's imported frames."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plotcam.cli.console import say, with_progress
from plotcam.wilt.bundled import model_path

if TYPE_CHECKING:
    from plotcam.hub.db.store import Store
    from plotcam.hub.imports.batch import Terms
    from plotcam.hub.imports.receipt import Receipt


def usual_model(store: "Store") -> Path:
    """The one that the field runs, or else the default."""
    from plotcam.hub.rescoring import field_model

    return field_model(store) or model_path()


def rescore_imports(store: "Store", model: Path) -> None:
    """Bring the latest season's imported frames onto `model`, and say which could not be."""
    from plotcam.hub import rescoring
    from plotcam.hub.db.cameras import set_model_of_imports

    results = list(with_progress(rescoring.rescore_imports(store, model), "Rescoring"))
    set_model_of_imports(store, rescoring.id_of(model))
    for line in rescoring.report(results, model):
        say(line)


def import_frames_and_settle(
    store: "Store", choice: str | None, terms: "Terms", **options: Any
) -> "Receipt":
    """With no model chosen, earlier imports follow: an upgrade may have changed the default."""
    from plotcam.hub.db.cameras import model_in_use, set_model_of_imports
    from plotcam.hub.imports.frames import import_frames
    from plotcam.wilt import WiltModel

    path = model_path(choice) if choice else usual_model(store)
    model, progress = WiltModel.load(path), partial(with_progress, label="Scoring")
    receipt = import_frames(store, model=model, terms=terms, progress=progress, **options)
    if (in_use := model_in_use(store)) not in (None, model.id):
        receipt.notes.append(f"Most cameras run model {in_use}, and a ranking uses one model.")
    if terms.dry_run:
        return receipt
    if choice:
        set_model_of_imports(store, model.id)
    else:
        rescore_imports(store, path)
    return receipt
