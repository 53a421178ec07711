"""The morning list: which cameras need a visit and why, in the order of a walk."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from plotcam.core.messages import Health, State, Status
from plotcam.core.reading import OK, ClockState
from plotcam.hub.ingest.statuses import stored_status
from plotcam.hub.site import DAY_S, HOUR_S, Site, observe_site
from plotcam.hub.store import Store, epoch, moment
from plotcam.hub.trial.assignments import PLAUSIBLE_TIMES, Placement, Source
from plotcam.hub.trial.layout import Plot, layout, natural_key, plots

SILENT_SLOTS = 3
SPOILT_FRAMES = 3
HOT_C = 80  # where a Pi starts to throttle
FULL_MB = 200
CLOCK_ERROR_S = 1200
RECENT_S = 2 * DAY_S  # how long a move or a clash stays on the list

_GRACE_S = 300  # to boot, score and connect
_LENS_FAULTS = {"fogged", "blurred", "covered"}
_NOT_FAULTS = {"off", "clock_step", "clock_unsynced"}  # other checks speak for these
_DUSK_S = 2 * HOUR_S
_RECENT_ROWS = 24


@dataclass(frozen=True)
class Problem:
    kind: str
    detail: str


@dataclass(frozen=True)
class CameraCheck:
    camera: str
    plot: str | None
    row: int | None
    column: int | None
    state: str  # awake, asleep, lost or unknown
    heard_at: datetime | None
    next_wake: datetime | None
    model: str | None
    health: dict[str, Any]
    problems: list[Problem]


@dataclass(frozen=True)
class MorningList:
    at: datetime
    visits: list[CameraCheck]
    fine: list[CameraCheck]
    notices: list[str]  # about the hub itself


class _Stream(NamedTuple):
    id: int
    board: str
    first_at: int | None
    last_at: int | None
    moved_at: int | None
    # Of its last row:
    received_at: int
    at: int
    timed: bool
    model: str | None
    declared_plot: str | None


class _Camera(NamedTuple):
    name: str
    heard_at: int | None
    clock_error_s: int | None
    status: Status | None
    streams: list[_Stream]  # the one that it writes now comes last


def morning_list(store: Store) -> MorningList:
    checker = _Checker(store)
    checks = [check for camera in _cameras(store, checker.site) if (check := checker.check(camera))]
    _report_shared_plots(store, checks)
    steps = {plot: step for step, plot in enumerate(checker.plots)}
    checks.sort(key=lambda c: (steps.get(c.plot or "", len(steps)), natural_key(c.camera)))
    return MorningList(
        at=store.now(),
        visits=[check for check in checks if check.problems],
        fine=[check for check in checks if not check.problems],
        notices=list(_notices(store, checker.site)),
    )


def _cameras(store: Store, site: Site) -> list[_Camera]:
    streams: dict[str, list[_Stream]] = defaultdict(list)
    for camera, *stream in store.rows(
        """SELECT camera, streams.id, coalesce(board, name), first_at, last_at, moved_at,
               received_at, at, timed, model, declared_plot
           FROM streams CROSS JOIN readings ON stream_id = streams.id AND seq = last_seq
           WHERE field = ? ORDER BY received_at / ?, last_at, readings.id""",
        *(site.field, HOUR_S),
    ):
        streams[camera].append(_Stream(*stream))
    return [
        _Camera(name, heard_at, error_s, stored_status(status) if status else None, streams[name])
        for name, heard_at, error_s, status in store.rows(
            """SELECT name, heard_at, clock_error_s, status FROM cameras
               WHERE field = coalesce(?, field)""",
            site.field,
        )
    ]


class _Checker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._now_s = store.now_s()
        self._placement = Placement(store)
        self._listed = {plot.id for plot in layout(store)}
        self._clashes = dict(
            store.rows(
                """SELECT stream_id, count(*) FROM clashes CROSS JOIN readings ON id = reading_id
                   WHERE clashes.received_at > ? GROUP BY 1""",
                self._now_s - RECENT_S,
            )
        )
        self.site = observe_site(store)
        self.plots = {plot.id: plot for plot in plots(store)}

    def check(self, camera: _Camera) -> CameraCheck | None:
        """None for a camera that has been taken down."""
        status, last = camera.status, camera.streams[-1] if camera.streams else None
        declared = last.declared_plot if last else status and status.plot
        source = Source(
            0, self.site.field, camera.name, status.board if status else None, from_folder=False
        )
        plot_id = self._placement.plot_of(source, self._now_s, declared or None)
        if plot_id is None:
            return None
        plot = self.plots.get(plot_id, Plot(plot_id))
        is_placed = plot_id in self._listed or plot_id != camera.name or bool(declared)
        health = status.health if status else Health()
        wake = status.next_wake if status else None
        findings = {
            "silent": self._silence(camera),
            **self._spoilt_frames(camera, plot_id),
            "moved": self._move(camera),
            **_health_findings(health),
            "clock": _clock_fault(camera, health),
            "cloned": self._cloning(camera),
            "unassigned": self._misplacement(plot_id, is_placed),
        }
        return CameraCheck(
            camera=camera.name,
            plot=plot_id if is_placed else None,
            row=plot.row,
            column=plot.column,
            state=status.state.value if status else "unknown",
            heard_at=moment(camera.heard_at),
            next_wake=wake if wake and epoch(wake) in PLAUSIBLE_TIMES else None,
            model=(status and status.model) or (last and last.model) or None,
            health=msgspec.to_builtins(health),
            problems=[Problem(kind, detail) for kind, detail in findings.items() if detail],
        )

    def _silence(self, camera: _Camera) -> str | None:
        """Asleep is not dead: only slots that were due count, from the promised wake if any."""
        status = camera.status
        signs = [camera.heard_at, status and epoch(status.at)]
        last_s = max(
            (at for at in signs if at and PLAUSIBLE_TIMES.start < at <= self._now_s), default=None
        )
        if last_s is None:  # known only from its card
            return "its connection dropped" if status and status.state == State.LOST else None
        due_s = last_s + 1
        if status and status.state == State.ASLEEP and status.next_wake:
            due_s = max(due_s, epoch(status.next_wake) - (camera.clock_error_s or 0))
        if len(list(islice(self._slots(status, due_s), SILENT_SLOTS))) < SILENT_SLOTS:
            return None
        cause = ""
        if status and status.state == State.LOST:
            cause = "; its connection dropped"
        elif status and status.state == State.ASLEEP:
            cause = "; it did not wake" if status.next_wake else "; it was stopped"
        return f"last heard {self._when(last_s)}{cause}"

    def _slots(self, status: Status | None, start_s: int) -> Iterator[object]:
        end_s = self._now_s - _GRACE_S
        if start_s >= end_s:
            return iter(())
        start_s = max(start_s, end_s - 7 * DAY_S)
        if schedule := (status and status.schedule) or self.site.schedule:
            return schedule.between(moment(start_s), moment(end_s))
        hours = range(*self.site.shooting_hours)
        return (
            at for at in range(start_s + 1800, end_s, 1800) if self.site.local(at).hour in hours
        )

    def _spoilt_frames(self, camera: _Camera, plot: str) -> dict[str, str]:
        """One bad frame is weather. Several in a row are the lens, the cable or the camera."""
        recent = self._store.rows(
            """SELECT at, quality FROM readings WHERE current AND plot = ? AND at <= ?
               AND +stream_id IN (SELECT value FROM json_each(?)) ORDER BY at DESC LIMIT ?""",
            *(plot, self._now_s + CLOCK_ERROR_S, str([s.id for s in camera.streams]), _RECENT_ROWS),
        )
        rows = list(islice((row for row in recent if self._tells_of_camera(*row)), SPOILT_FRAMES))
        qualities = [quality for _, quality in rows]
        if len(rows) < SPOILT_FRAMES or OK in qualities:
            return {}
        usual = max(qualities, key=qualities.count)
        kind = "fogged" if usual in _LENS_FAULTS else "failing"
        return {kind: f"{usual.replace('_', ' ')} since {self._when(rows[-1][0])} or before"}

    def _tells_of_camera(self, at: int, quality: str) -> bool:
        if quality == "dark":
            sunrise, sunset = self.site.daylight(self.site.day_of(at))
            return sunrise + _DUSK_S < at < sunset - _DUSK_S
        return quality not in _NOT_FAULTS

    def _move(self, camera: _Camera) -> str | None:
        at = max((stream.moved_at or 0 for stream in camera.streams), default=0)
        return f"its view changed {self._when(at)}" if at > self._now_s - RECENT_S else None

    def _cloning(self, camera: _Camera) -> str | None:
        if count := sum(self._clashes.get(stream.id, 0) for stream in camera.streams):
            return f"{count:,} of its readings came twice with different content"
        spans = [
            (s.first_at, s.last_at, s.board) for s in camera.streams if s.first_at and s.last_at
        ]
        newest_s = max((last for _, last, _ in spans), default=0)
        for first, last, board in spans:
            for other_first, other_last, other in spans:
                both_s = min(last, other_last)
                if board < other and max(first, other_first) < both_s > newest_s - RECENT_S:
                    return f"{board} and {other} both send as {camera.name}: give one another name"
        return None

    def _misplacement(self, plot: str, is_placed: bool) -> str | None:
        if not is_placed:
            return "it is on no plot"
        if self._listed and plot not in self._listed:
            return f"plot {plot} is not in the layout"
        return None

    def _when(self, epoch_s: int) -> str:
        local = self.site.local(epoch_s)
        days = (self.site.day_of(self._now_s) - local.date()).days
        day = {0: "today", 1: "yesterday"}.get(days, f"on {local.day} {local:%b}")
        return f"{day} at {local:%H:%M}"


def _health_findings(health: Health) -> dict[str, str]:
    findings = {}
    if (health.cpu_temp_c or 0) >= HOT_C:
        findings["hot"] = f"its processor is at {health.cpu_temp_c:.0f} °C"
    free_mb = health.disk_free_mb
    if health.disk_low or (free_mb is not None and free_mb < FULL_MB):
        findings["full"] = "its card is nearly full" + (f": {free_mb:,} MB left" if free_mb else "")
    if health.undervoltage:
        findings["power"] = "its supply voltage is low"
    return findings


def _clock_fault(camera: _Camera, health: Health) -> str | None:
    last = camera.streams[-1] if camera.streams else None
    if health.clock == ClockState.UNSYNCED or (not health.clock and last and not last.timed):
        return "its clock is not synced, so its frames enter no trait"
    error_s = camera.clock_error_s or 0
    if last and last.at - last.received_at > CLOCK_ERROR_S:
        error_s = last.at - last.received_at
    if abs(error_s) <= CLOCK_ERROR_S:
        return None
    size = f"{abs(error_s) / HOUR_S:.1f} hours"
    if abs(error_s) >= 2 * DAY_S:
        size = f"{abs(error_s) // DAY_S:,} days"
    return f"its clock is {size} {'ahead of' if error_s > 0 else 'behind'} the hub's"


def _report_shared_plots(store: Store, checks: list[CameraCheck]) -> None:
    """A cloned card gives its Pi another name, but the same plot. An assignment shows intent."""
    assigned = {camera for (camera,) in store.rows("SELECT camera FROM assignments")}
    by_plot: dict[str | None, list[str]] = defaultdict(list)
    for check in checks:
        if not any(problem.kind == "silent" for problem in check.problems):
            by_plot[check.plot].append(check.camera)
    for check in checks:
        others = [name for name in by_plot[check.plot] if name != check.camera]
        if check.plot and others and check.camera not in assigned:
            detail = f"{others[0]} also claims this plot: assign each camera to its own"
            check.problems.append(Problem("cloned", detail))


def _notices(store: Store, site: Site) -> Iterator[str]:
    if store.link.trouble:
        yield f"The hub is not hearing its cameras: {store.link.trouble}."
    others = store.rows(
        "SELECT DISTINCT field FROM streams WHERE field != ? AND held AND NOT from_folder",
        site.field,
    )
    if others:
        yield (
            f"Readings from {', '.join(name for (name,) in others[:5])} are kept but not analysed: "
            f"this hub's field is {site.field}. To change that, run it with --field."
        )
    if site.zone_is_guessed and site.field:
        yield f"No camera has stated its time zone, so days are in {site.zone}: see --timezone."
    refusal = store.setting("last_refusal")
    if refusal and refusal["at"] > store.now_s() - RECENT_S:
        yield f"A message was refused: {refusal['reason']}"
