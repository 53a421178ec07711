"""Which of a plot's scores count, and for how much. Traits, maps and curves all ask here."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from plotcam.hub.db.events import excluded_periods
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.readings import SlotRow
from plotcam.hub.db.seasons import seasons
from plotcam.hub.db.store import Store
from plotcam.hub.db.storms import Storm, storms_between
from plotcam.hub.db.streams import Stream, find_stream

CLONED = "two boards sent this camera's readings"
CLAIMED_TWICE = "two cameras claim the plot, and one may be a clone: assign both"
EXCLUDED = "excluded"
STORMY = "wind or rain bent the leaves"
UNTIMED = "the clock was not synced"


class Tally(NamedTuple):
    """Slots are known by their times, and are in order."""

    usable: list[SlotRow]
    wilts: dict[int, dict[str, float]]  # by slot and camera
    left_out: dict[tuple[int, str], str]  # why, by slot and camera

    @property
    def stormy(self) -> set[int]:
        return {at for (at, _), reason in self.left_out.items() if reason == STORMY}

    def wilt(self, at: int) -> float | None:
        """Cameras on one plot are averaged."""
        wilts = self.wilts.get(at)
        return sum(wilts.values()) / len(wilts) if wilts else None


class ScoreCounter:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._seasons = seasons(store)
        self._placement = Placement(store)
        self._streams: dict[int, Stream] = {}

    def tally(
        self, plot: str, rows: Sequence[SlotRow], model: str | None, simulated: bool
    ) -> Tally:
        """Of one score set, among a day's rows. Of a camera's frames in a slot the last counts."""
        scored = [
            row
            for row in rows
            if row.wilt is not None and row.model == model and row.simulated == simulated
        ]
        tally = Tally([], {}, {})
        if not scored:
            return tally
        cloning = self._cloning(plot, [row for row in scored if row.timed])
        season = next(one for one in self._seasons if scored[0].at < one.times.stop)
        excluded = excluded_periods(self._store, plot, season)
        storms = storms_between(self._store, scored[0].at, scored[-1].at + 1)
        for row in scored:
            camera = self.stream(row.stream_id).camera
            if reason := cloning or _fault(row, excluded, storms):
                tally.left_out[row.at, camera] = reason
            else:
                tally.usable.append(row)
                tally.wilts.setdefault(row.at, {})[camera] = row.wilt or 0.0
        return tally

    def stream(self, id: int) -> Stream:
        if id not in self._streams:
            self._streams[id] = find_stream(self._store, id)
        return self._streams[id]

    def _cloning(self, plot: str, rows: list[SlotRow]) -> str | None:
        """Why boards that shot side by side, and not one after the other, cannot be averaged.

        A cloned card names its original's plot wherever it stands, so only the user's word shows
        that two cameras really share one.
        """
        if len({row.stream_id for row in rows}) < 2:
            return None
        times: dict[tuple[str, str], list[int]] = defaultdict(list)
        unassigned = set()
        for row in rows:
            stream = self.stream(row.stream_id)
            if not stream.from_folder:
                times[stream.camera, stream.board or stream.name].append(row.at)
                if not self._placement.is_assigned(stream, row.at, plot):
                    unassigned.add(stream.camera)
        at_work: dict[str, int] = {}  # by camera, until when
        for (camera, _), shot_at in times.items():  # in the order of their first frames
            if shot_at[0] < shot_at[-1]:
                at_work = {name: until for name, until in at_work.items() if until > shot_at[0]}
                if camera in at_work:
                    return CLONED
                if at_work and unassigned & {camera, *at_work}:
                    return CLAIMED_TWICE
                at_work[camera] = shot_at[-1]
        return None


def _fault(row: SlotRow, excluded: list[range], storms: list[Storm]) -> str | None:
    if not row.timed:
        return UNTIMED
    if row.disputed:
        return CLONED
    if excluded and any(row.at in period for period in excluded):
        return EXCLUDED
    return STORMY if storms and any(one.spoils(row.at, row.simulated) for one in storms) else None
