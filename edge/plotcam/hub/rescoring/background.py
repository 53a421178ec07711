"""A running hub's share: an upgrade of the cameras changes the model with no command given."""

import logging
import threading
from functools import partial
from itertools import takewhile
from pathlib import Path

from plotcam.hub.db.imported_frames import import_progress
from plotcam.hub.db.seasons import seasons_under_way
from plotcam.hub.db.store import Store
from plotcam.hub.rescoring.frames import rescore_frames
from plotcam.hub.rescoring.models import field_model, model_file

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 10


class Rescorer:
    def __init__(self, store: Store, stop: threading.Event) -> None:
        self._store, self._stop = store, stop
        self._done: tuple[Path, int, int] | None = None

    def step(self) -> None:
        imported, seasons = import_progress(self._store), seasons_under_way(self._store)
        model = model_file(self._store, field_model(self._store)) if imported else None
        if model and self._done != (model, imported, len(seasons)):
            until_stopped = partial(takewhile, lambda _: not self._stop.is_set())
            for season in seasons:
                for line in rescore_frames(season, model, until_stopped, workers=1):
                    log.info("%s", line)
            self._done = model, imported, len(seasons)
        self._stop.wait(_LOOK_EVERY_S)
