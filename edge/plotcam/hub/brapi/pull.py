"""Importing a study's layout from a server, as if it came in a file."""

from collections import Counter

from plotcam.hub.brapi.client import BrapiError, Server
from plotcam.hub.brapi.studies import find_study, plots_of_study
from plotcam.hub.db.store import Store
from plotcam.hub.imports.batch import USUAL_TERMS, Terms, recorded
from plotcam.hub.imports.layout.rows import MAX_PLOTS, Entry
from plotcam.hub.imports.plots import store_layout
from plotcam.hub.imports.receipt import Receipt


def pull_layout(
    store: Store,
    server: Server,
    study_id: str | None,
    *,
    replace: bool = False,
    terms: Terms = USUAL_TERMS,
) -> Receipt:
    study = find_study(server, study_id)
    plots = plots_of_study(server, study)
    if not 0 < len(plots) <= MAX_PLOTS:
        raise BrapiError(f"study {study} has {len(plots):,} plots; a layout has 1 to {MAX_PLOTS:,}")
    [(name, uses)] = Counter(plot.id for plot in plots).most_common(1)
    if uses > 1:
        raise BrapiError(f"{uses} plots of study {study} are called {name}")
    with recorded(store, "plots", f"study {study} on {server}", terms) as batch:
        if unplaced := sum(plot.row is None or plot.column is None for plot in plots):
            batch.receipt.notes.append(
                f"{unplaced:,} of the plots have no row or column on a grid."
            )
        store_layout(batch, list(map(Entry, plots)), replace=replace)
    return batch.receipt
