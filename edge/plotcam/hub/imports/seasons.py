"""Starting and joining seasons. Each is recorded as an import is, so that `undo` takes it back."""

from datetime import date

from plotcam.core.wording import counted
from plotcam.hub.db.plots import layout
from plotcam.hub.db.seasons import season_in_view
from plotcam.hub.db.store import Store
from plotcam.hub.imports.batch import USUAL_TERMS, recorded
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.trial.location import Place, set_place
from plotcam.hub.trial.seasons import join_with_earlier, start_season

KIND = "seasons"


def record_start(store: Store, name: str, first_day: date, place: Place | None = None) -> Receipt:
    with recorded(store, KIND, "season start", USUAL_TERMS) as batch:
        started = start_season(store, name, first_day)
        if place:
            set_place(started, place)
        plots = len(layout(started))
        batch.receipt.notes.append(
            f"Season {name} starts on {first_day}, "
            f"with {counted(plots, 'plot') if plots else 'no layout yet'}."
        )
    return batch.receipt


def record_join(store: Store) -> Receipt:
    """Of the season in view, to the one before it."""
    with recorded(store, KIND, "season join", USUAL_TERMS) as batch:
        later = season_in_view(store).name
        earlier, has_lost_layout = join_with_earlier(store)
        batch.receipt.notes.append(f"Season {later} is now a part of {earlier}.")
        if has_lost_layout:
            batch.receipt.notes.append(f"Its layout replaces the one that {earlier} had.")
    return batch.receipt
