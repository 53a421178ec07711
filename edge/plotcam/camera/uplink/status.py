"""The camera's status message, cut to fit."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

from msgspec.structs import replace

from plotcam.camera.config import Config
from plotcam.camera.host import board
from plotcam.camera.host.clock import Clock
from plotcam.camera.record.frames import Frames
from plotcam.camera.record.ledger import Ledger
from plotcam.camera.record.store import Store
from plotcam.camera.rollout.download import Downloader
from plotcam.camera.rollout.settings import HubSettings
from plotcam.core.protocol.messages import Health, SeqRange, State, Status, encode
from plotcam.core.protocol.reading import ClockState
from plotcam.core.software import versions

MAX_SENT_BYTES = 1000
_MAX_STREAMS = 8
_MAX_GONE_RANGES = 8
_LEAST_REFUSAL_CHARS = 10  # with none, the settings would pass for accepted


class Reporter:
    def __init__(
        self,
        config: Config,
        clock: Clock,
        ledger: Ledger,
        store: Store,
        frames: Frames,
        downloader: Downloader,
        settings: HubSettings,
    ) -> None:
        self.config, self._clock = config, clock
        self._ledger, self._store, self._frames = ledger, store, frames
        self._downloader, self._settings = downloader, settings
        self._last_word: tuple[State, datetime | None] | None = None

    def fall_asleep(self, until: datetime | None) -> None:
        """Report from now on that the camera is asleep until then, or for good."""
        self._last_word = State.ASLEEP, until

    @property
    def is_leaving(self) -> bool:
        return self._last_word is not None

    def outline(self, gone: Mapping[str, list[SeqRange]], known_to_hub: Collection[str]) -> Status:
        """The part of a status whose change is worth a message. It is cheap to make."""
        station, store = self.config.station, self._store
        views = [view.plot for view in self.config.capture.views]
        state, next_wake = self._state()
        held = store.streams | {stream: row.seq for stream, row in store.inherited.items()}
        backlog = sum(
            max(last - store.progress.sent.get(name, 0), 0) for name, last in held.items()
        )
        inherited: dict[str, dict[str, int]] = {}
        for row in list(store.inherited.values())[::-1][:_MAX_STREAMS]:
            inherited.setdefault(row.camera, {})[row.stream] = row.seq
        # What does not fit is cut from the end, and gets its turn once the hub knows the rest.
        streams = list(store.streams)[::-1]
        streams.sort(key=lambda name: (name != store.stream, name in known_to_hub))
        return Status(
            **store.identity._asdict(),
            plot=None if views else station.plot,
            views=views,
            state=state,
            next_wake=next_wake,
            schedule=self.config.schedule,
            streams={name: store.streams[name] for name in streams[:_MAX_STREAMS]},
            gone={name: gone[name][:_MAX_GONE_RANGES] for name in list(gone)[:_MAX_STREAMS]},
            inherited=inherited,
            model=store.progress.model,
            rollout=self._downloader.report(),
            settings=self._settings.report,
            health=Health(
                backlog=backlog + len(store.waiting),
                clock=self._clock.state(),
                to_rescore=store.frames_to_rescore() or None,
                damaged_at=store.progress.damaged_at,
            ),
            simulated=self._ledger.simulated,
        )

    def full(self, outline: Status, state: State | None = None) -> bytes:
        health = replace(
            outline.health,
            disk_free_mb=self._frames.free_mb(),
            disk_low=self._frames.is_low(),
            cpu_temp_c=board.cpu_temp_c(),
            undervoltage=board.undervoltage(),
            versions=versions(),
        )
        at = self._clock.now().replace(microsecond=0)
        return fitted(replace(outline, state=state or outline.state, at=at, health=health))

    def _state(self) -> tuple[State, datetime | None]:
        if self._last_word:
            return self._last_word
        if self._clock.state() == ClockState.UNSYNCED:
            return State.AWAKE, None
        slot = self._ledger.next_slot()
        interval = timedelta(seconds=self.config.capture.interval_s)
        is_day = slot and slot - self._clock.now() <= 2 * interval
        return State.AWAKE if is_day else State.ASLEEP, slot


def fitted(status: Status) -> bytes:
    """Encode a status, leaving out what can best wait until it is under the size limit."""
    while len(payload := encode(status)) > MAX_SENT_BYTES:
        status = _shortened(status)
    return payload


def _shortened(status: Status) -> Status:
    gone = [(stream, span) for stream, spans in status.gone.items() for span in spans]
    if len(gone) > 1:
        kept = {stream: [span for of, span in gone[:-1] if of == stream] for stream, _ in gone[:-1]}
        return replace(status, gone=kept)
    if len(status.streams) > 2:
        return replace(status, streams=dict(list(status.streams.items())[:-1]))
    if listed := status.health.versions:  # plotcam's own goes last, as it shows who lags
        ours = {"plotcam": listed["plotcam"]} if "plotcam" in listed and len(listed) > 1 else None
        return replace(status, health=replace(status.health, versions=ours))
    if status.settings and len(refusal := status.settings.refusal or "") > _LEAST_REFUSAL_CHARS:
        cut = refusal[: max(len(refusal) - 10, _LEAST_REFUSAL_CHARS)]
        return replace(status, settings=replace(status.settings, refusal=cut))
    if status.rollout and status.rollout.detail:
        detail = status.rollout.detail[:-10] or None
        return replace(status, rollout=replace(status.rollout, detail=detail))
    if status.gone or status.plot or status.views:
        return replace(status, gone={}, plot=None, views=[])
    return replace(status, inherited=dict(list(status.inherited.items())[:-1]))
