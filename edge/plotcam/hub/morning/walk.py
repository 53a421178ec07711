"""Each camera on its plot with its problems, sorted into a walk."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec

from plotcam.hub.morning.cameras import Camera, known_cameras
from plotcam.hub.morning.symptoms import RECENT_S, Examiner
from plotcam.hub.site import Site, observe_site
from plotcam.hub.store import Store, epoch, moment
from plotcam.hub.trial.assignments import PLAUSIBLE_TIMES, Placement
from plotcam.hub.trial.layout import Plot, layout, natural_key, plots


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


def morning_list(store: Store) -> MorningList:
    site, walk = observe_site(store), {plot.id: plot for plot in plots(store)}
    checks = list(_checks(store, site, walk))
    _report_shared_plots(store, checks)
    steps = {plot: step for step, plot in enumerate(walk)}
    checks.sort(key=lambda c: (steps.get(c.plot or "", len(steps)), natural_key(c.camera)))
    return MorningList(
        at=store.now(),
        visits=[check for check in checks if check.problems],
        fine=[check for check in checks if not check.problems],
        notices=list(_notices(store, site)),
    )


def _checks(store: Store, site: Site, walk: dict[str, Plot]) -> Iterator[CameraCheck]:
    examiner, placement, now_s = Examiner(store, site), Placement(store), store.now_s()
    listed = {plot.id for plot in layout(store)}
    for camera in known_cameras(store, site):
        board = camera.status.board if camera.status else None
        plot = placement.plot_of_camera(camera.name, board, now_s, camera.declared_plot)
        if plot is None:  # taken down
            continue
        symptoms = examiner.symptoms(camera, plot)
        if plot == camera.name and plot not in listed and not camera.declared_plot:
            yield _check(camera, None, symptoms | {"unassigned": "it is on no plot"})
            continue
        if listed and plot not in listed:
            symptoms["unassigned"] = f"plot {plot} is not in the layout"
        yield _check(camera, walk.get(plot, Plot(plot)), symptoms)


def _check(camera: Camera, plot: Plot | None, symptoms: dict[str, str]) -> CameraCheck:
    wake = camera.status.next_wake if camera.status else None
    return CameraCheck(
        camera=camera.name,
        plot=plot.id if plot else None,
        row=plot.row if plot else None,
        column=plot.column if plot else None,
        state=camera.status.state.value if camera.status else "unknown",
        heard_at=moment(camera.heard_at),
        next_wake=wake if wake and epoch(wake) in PLAUSIBLE_TIMES else None,
        model=camera.model,
        health=msgspec.to_builtins(camera.health),
        problems=[Problem(kind, detail) for kind, detail in symptoms.items()],
    )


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
