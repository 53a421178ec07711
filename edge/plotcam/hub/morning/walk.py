"""Each camera on its plot with its problems, sorted into a walk."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import msgspec

from plotcam.core.protocol.messages import State
from plotcam.core.wording import some_of
from plotcam.hub.db.assignments import assignments
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.plots import Plot, layout
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import other_fields
from plotcam.hub.db.tendings import Tending, tendings_by_camera
from plotcam.hub.live import NO_LINK, LinkState
from plotcam.hub.morning.cameras import KnownCamera, known_cameras
from plotcam.hub.morning.symptoms import CHECKED_S, FULL_MB, RECENT_S, Examiner
from plotcam.hub.times import PLAUSIBLE_TIMES, epoch, moment
from plotcam.hub.trial.layout import natural_key, plots
from plotcam.hub.trial.location import Site, observe_site


@dataclass(frozen=True)
class Problem:
    kind: str
    detail: str


@dataclass(frozen=True)
class CameraCheck:
    camera: str
    plot: str | None  # of a camera with views, the first
    plots: list[str]
    row: int | None
    column: int | None
    state: str  # awake, asleep, lost or unknown
    heard_at: datetime | None
    next_wake: datetime | None
    model: str | None
    health: dict[str, Any]
    problems: list[Problem]
    moved_at: datetime | None
    checked_at: datetime | None = None  # if that was lately, and it has had no new problem since


@dataclass(frozen=True)
class MorningList:
    at: datetime
    visits: list[CameraCheck]
    checked: list[CameraCheck]
    lost: list[CameraCheck]  # their connections dropped, but they have not missed enough slots yet
    fine: list[CameraCheck]
    notices: list[str]  # about the hub itself

    @property
    def cameras(self) -> list[CameraCheck]:
        return [*self.visits, *self.checked, *self.lost, *self.fine]


def morning_list(store: Store, link: LinkState = NO_LINK) -> MorningList:
    site, walk = observe_site(store), {plot.id: plot for plot in plots(store)}
    checks = list(_checks(store, site, walk))
    _report_shared_plots(store, checks)
    steps = {plot: step for step, plot in enumerate(walk)}
    checks.sort(key=lambda c: (steps.get(c.plot or "", len(steps)), natural_key(c.camera)))
    tendings = tendings_by_camera(store, since=store.now_s() - CHECKED_S)
    checks = [_ticked_off(check, tendings[check.camera]) for check in checks]
    unchecked = [check for check in checks if not check.checked_at]
    sound = [check for check in unchecked if not check.problems]
    return MorningList(
        at=store.now(),
        visits=[check for check in unchecked if check.problems],
        checked=[check for check in checks if check.checked_at],
        lost=[check for check in sound if check.state == State.LOST],
        fine=[check for check in sound if check.state != State.LOST],
        notices=[*_notices(store, site, link), *_model_notices(checks)],
    )


def camera_check(store: Store, name: str) -> CameraCheck | None:
    """Of one that was taken down too, which the morning list leaves out."""
    if listed := next((one for one in morning_list(store).cameras if one.camera == name), None):
        return listed
    return next((_check(one, [], {}) for one in known_cameras(store) if one.name == name), None)


def _ticked_off(check: CameraCheck, tendings: list[Tending]) -> CameraCheck:
    if not (checks := [one for one in tendings if one.checked is not None]):
        return check
    # A check ends a move or a damaged log for good, so one that is still there is a new one.
    seen = {kind for one in checks for kind in one.checked or ()} - {"moved", "damaged"}
    has_news = any(problem.kind not in seen for problem in check.problems)
    return check if has_news else replace(check, checked_at=moment(checks[-1].at))


def _checks(store: Store, site: Site, walk: dict[str, Plot]) -> Iterator[CameraCheck]:
    examiner, placement, now_s = Examiner(store, site), Placement(store), store.now_s()
    listed = {plot.id for plot in layout(store)}
    for camera in known_cameras(store):
        board = camera.status.board if camera.status else None
        declared: Sequence[str | None] = camera.views or [camera.declared_plot]
        placed = (
            placement.plot_of_camera(camera.name, board, now_s, plot, bool(camera.views))
            for plot in declared
        )
        if not (ids := list(filter(None, placed))):  # taken down
            continue
        symptoms = examiner.symptoms(camera, ids)
        if ids == [camera.name] and camera.name not in listed and not any(declared):
            yield _check(camera, [], symptoms | {"unassigned": "it is on no plot"})
            continue
        if listed and (unlisted := [id for id in ids if id not in listed]):
            symptoms["unassigned"] = f"plot {', '.join(unlisted)} is not in the layout"
        yield _check(camera, [walk.get(id, Plot(id)) for id in ids], symptoms)


def _check(camera: KnownCamera, shown: list[Plot], symptoms: dict[str, str]) -> CameraCheck:
    plot = shown[0] if shown else None
    wake = camera.status.next_wake if camera.status else None
    return CameraCheck(
        camera=camera.name,
        plot=plot.id if plot else None,
        plots=[one.id for one in shown],
        row=plot.row if plot else None,
        column=plot.column if plot else None,
        state=camera.status.state.value if camera.status else "unknown",
        heard_at=moment(camera.heard_at),
        next_wake=wake if wake and epoch(wake) in PLAUSIBLE_TIMES else None,
        model=camera.model,
        health=msgspec.to_builtins(camera.health),
        problems=[Problem(kind, detail) for kind, detail in symptoms.items()],
        moved_at=moment(camera.moved_at),
    )


def _report_shared_plots(store: Store, checks: list[CameraCheck]) -> None:
    """A cloned card gives its Pi another name, but the same plot. An assignment shows intent."""
    assigned = {one.camera for one in assignments(store)}
    by_plot: dict[str, list[str]] = defaultdict(list)
    for check in checks:
        if not any(problem.kind == "silent" for problem in check.problems):
            for plot in check.plots:
                by_plot[plot].append(check.camera)
    for check in checks:
        others = [name for plot in check.plots for name in by_plot[plot] if name != check.camera]
        if others and check.camera not in assigned:
            detail = f"{others[0]} also claims this plot: assign each camera to its own"
            check.problems.append(Problem("cloned", detail))


def _model_notices(checks: list[CameraCheck]) -> Iterator[str]:
    """A ranking uses one model's scores, so any of these leaves plot-days out of it."""
    models = Counter(check.model for check in checks if check.model)
    if len(models) > 1:
        [(usual, _)] = models.most_common(1)
        odd = [check.camera for check in checks if check.model not in (None, usual)]
        yield (
            f"Most cameras run model {usual}, but not {some_of(odd)}. A ranking uses one model's "
            "scores: upgrade every camera, or deploy one model to all."
        )
    if left := {check.camera: n for check in checks if (n := check.health.get("to_rescore"))}:
        yield (
            f"After a change of model, {sum(left.values()):,} frames are still to be rescored, "
            f"on {some_of(list(left))}."
        )


def _notices(store: Store, site: Site, link: LinkState) -> Iterator[str]:
    if store.trouble:
        yield f"{store.trouble}."
    elif (free_mb := shutil.disk_usage(store.data_dir).free // 10**6) < FULL_MB:
        yield f"The hub's disk is nearly full: {free_mb:,} MB left."
    if link.trouble:
        yield f"The hub is not hearing its cameras: {link.trouble}."
    if others := other_fields(store):
        yield (
            f"Readings from {', '.join(others[:5])} are kept but not analysed: "
            f"this hub's field is {site.field}. To change that, run it with --field."
        )
    if not site.has_zone and site.field:
        yield f"No camera has stated its time zone, so days are in {site.zone}: see --timezone."
    refusal = store.setting("last_refusal")
    if refusal and refusal["at"] > store.now_s() - RECENT_S:
        yield f"A message was refused: {refusal['reason']}"
