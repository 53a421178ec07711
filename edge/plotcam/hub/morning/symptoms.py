"""What can be wrong with a camera, and how each thing shows from the hub."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from plotcam.core.advice import AIMING_ADVICE
from plotcam.core.protocol.messages import HOT_C, Health, State, Status
from plotcam.core.protocol.reading import ClockState
from plotcam.core.quality import OK, Reason
from plotcam.hub.db.readings import clash_counts, last_qualities, slot_rows
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import Activity
from plotcam.hub.db.tendings import tendings_by_camera
from plotcam.hub.morning.cameras import KnownCamera
from plotcam.hub.times import DAY_S, HOUR_S, epoch, moment
from plotcam.hub.trial.location import Site

SILENT_SLOTS = 3
SPOILT_FRAMES = 3
FULL_MB = 200
CLOCK_ERROR_S = 1200
RECENT_S = 2 * DAY_S  # how long a move or a clash stays on the list
DAMAGE_S = 7 * DAY_S  # and a damaged log
CHECKED_S = 12 * HOUR_S  # how long a check keeps a lasting problem off the list

_GRACE_S = 300  # to boot, score and connect
_LENS_FAULTS = {Reason.FOGGED, Reason.BLURRED, Reason.COVERED}
# The checks for silence and for the clock report these.
_NOT_FAULTS = {Reason.OFF, Reason.CLOCK_STEP, Reason.CLOCK_UNSYNCED}
_DUSK_S = 2 * HOUR_S
_LONGEST_NIGHT_S = 12 * HOUR_S
_RECENT_ROWS = 24
_FRAMES_TO_SEE_A_MOVE = 18  # a camera takes 3 in still air, and 16 or so in wind


class Examiner:
    def __init__(self, store: Store, site: Site) -> None:
        self._store, self._site = store, site
        self._now_s = store.now_s()
        self._clashes = clash_counts(store, since=self._now_s - RECENT_S)
        self._tendings = tendings_by_camera(store, since=self._now_s - DAMAGE_S)

    def symptoms(self, camera: KnownCamera, plots: list[str]) -> dict[str, str]:
        """A phrase for each kind of problem that it has."""
        findings = {
            "silent": self._silence(camera),
            **self._spoilt_plots(camera, plots),
            "moved": self._move(camera, plots),
            **_health_findings(camera.health),
            "damaged": self._damage(camera),
            "clock": _clock_fault(camera),
            "cloned": self._cloning(camera),
        }
        return {kind: detail for kind, detail in findings.items() if detail}

    def _silence(self, camera: KnownCamera) -> str | None:
        """Asleep is not dead: only slots that were due count, from the promised wake if any."""
        status, last_s = camera.status, camera.heard_at
        if last_s is None and not (status or camera.streams):
            return "it has never been heard from"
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
        if schedule := (status and status.schedule) or self._site.schedule:
            return schedule.between(moment(start_s), moment(end_s))
        if not (self._site.place or self._site.has_zone):  # any hours could be its night
            return iter(range(start_s + _LONGEST_NIGHT_S, end_s, 1800))
        return (at for at in range(start_s + 1800, end_s, 1800) if self._is_daylight(at))

    def _is_daylight(self, at: int) -> bool:
        sunrise, sunset = self._site.daylight(self._site.day_of(at))
        return sunrise <= at < sunset

    def _spoilt_plots(self, camera: KnownCamera, plots: list[str]) -> dict[str, str]:
        """One view can be spoilt while the others are sound."""
        spoilt: dict[tuple[str, str], list[str]] = defaultdict(list)
        for plot in plots:
            for finding in self._spoilt_frames(camera, plot).items():
                spoilt[finding].append(plot)
        details = defaultdict(list)
        for (kind, detail), which in spoilt.items():
            details[kind].append(detail if which == plots else f"plot {', '.join(which)}: {detail}")
        return {kind: "; ".join(texts) for kind, texts in details.items()}

    def _spoilt_frames(self, camera: KnownCamera, plot: str) -> dict[str, str]:
        """One bad frame is weather. Several in a row are the lens, the cable or the camera."""
        stream_ids, until = [stream.id for stream in camera.streams], self._now_s + CLOCK_ERROR_S
        recent = last_qualities(self._store, plot, stream_ids, until, _RECENT_ROWS)
        rows = list(
            islice((row for row in recent if self._reflects_on_camera(*row)), SPOILT_FRAMES)
        )
        qualities = [quality for _, quality in rows]
        if len(rows) < SPOILT_FRAMES or OK in qualities:
            return {}
        usual = max(qualities, key=qualities.count)
        finding = f"{usual.replace('_', ' ')}, slot after slot; last {self._when(rows[0][0])}"
        if advice := AIMING_ADVICE.get(usual):
            return {"misaimed": f"{finding}: {advice}"}
        return {"fogged" if usual in _LENS_FAULTS else "failing": finding}

    def _reflects_on_camera(self, at: int, quality: str) -> bool:
        """False for darkness near dawn or dusk, and for a slot in which no shot was tried."""
        if quality == Reason.DARK:
            sunrise, sunset = self._site.daylight(self._site.day_of(at))
            return sunrise + _DUSK_S < at < sunset - _DUSK_S
        return quality not in _NOT_FAULTS

    def _move(self, camera: KnownCamera, plots: list[str]) -> str | None:
        """Aiming a camera, or putting it back, moves it too. It takes some frames to say so."""
        at, checked_s = camera.moved_at or 0, self._last_check_s(camera, "moved")
        if at <= max(self._now_s - RECENT_S, checked_s):
            return None
        aimings = [one.at for one in self._tendings[camera.name] if one.checked is None]
        if handled_s := max([checked_s, *(aimed for aimed in aimings if aimed <= at)]):
            rows = slot_rows(self._store, plots[0], handled_s, at)
            if len({row.at for row in rows if row.wilt is not None}) < _FRAMES_TO_SEE_A_MOVE:
                return None
        return f"its view changed {self._when(at)}"

    def _cloning(self, camera: KnownCamera) -> str | None:
        if count := sum(self._clashes.get(stream.id, 0) for stream in camera.streams):
            return f"{count:,} of its readings came twice with different content"
        if boards := _boards_side_by_side(camera.streams):
            return f"{' and '.join(boards)} both send as {camera.name}: give one another name"
        return None

    def _damage(self, camera: KnownCamera) -> str | None:
        at = epoch(camera.health.damaged_at) if camera.health.damaged_at else 0
        if not self._now_s - DAMAGE_S < at < self._now_s + CLOCK_ERROR_S:
            return None
        if self._last_check_s(camera, "damaged") >= at:
            return None
        return f"its log was found damaged {self._when(at)}, and was salvaged: replace its card"

    def _last_check_s(self, camera: KnownCamera, kind: str) -> int:
        checks = (one.at for one in self._tendings[camera.name] if kind in (one.checked or ()))
        return max(checks, default=0)

    def _when(self, epoch_s: int) -> str:
        local = self._site.local(epoch_s)
        days = (self._site.day_of(self._now_s) - local.date()).days
        day = {0: "today", 1: "yesterday"}.get(days, f"on {local.day} {local:%b}")
        return f"{day} at {local:%H:%M}"


def _boards_side_by_side(streams: list[Activity]) -> tuple[str, str] | None:
    """Two boards that were at work at the same time, lately."""
    spans = [(s.first_at, s.last_at, s.board) for s in streams if s.first_at and s.last_at]
    since_s = max((last for _, last, _ in spans), default=0) - RECENT_S
    busy_until_s, busy_board = 0, ""
    for first, last, board in sorted(spans):
        if board != busy_board and min(last, busy_until_s) > max(first, since_s):
            return busy_board, board
        busy_until_s, busy_board = max((busy_until_s, busy_board), (last, board))
    return None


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


def _clock_fault(camera: KnownCamera) -> str | None:
    health = camera.health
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
