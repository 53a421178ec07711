"""What each camera should have, a model and settings, with the history that undoes either."""

import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Generic, Literal, Self, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.messages import Status
from plotcam.core.protocol.rollout import ModelFile, Offer, Rescoring
from plotcam.core.protocol.settings import Settings

EVERY_CAMERA = "*"
OWN = "own"  # in place of a model or a setting: what the camera's config says

_CLOCK_SLACK_S = 86_400


class ModelStep(Struct, frozen=True):
    serial: int  # of the change that made it
    model: ModelFile


class SettingsStep(Struct, frozen=True):
    serial: int
    settings: Settings


Step = TypeVar("Step", ModelStep, SettingsStep)


class Plan(Struct, Generic[Step], frozen=True):
    """A stack: a camera should have the last step, and an undo removes that one."""

    serial: int = 0  # of its last change, which may have been an undo
    steps: tuple[Step, ...] = ()

    def pushed(self, step: Step) -> Self:
        return replace(self, serial=step.serial, steps=(*self.steps, step))

    def popped(self, serial: int) -> Self:
        return replace(self, serial=serial, steps=self.steps[:-1])


class ModelPlan(Plan[ModelStep], frozen=True):
    @property
    def model(self) -> ModelFile | None:
        return self.steps[-1].model if self.steps else None


class SettingsPlan(Plan[SettingsStep], frozen=True):
    @property
    def settings(self) -> Settings:
        return self.steps[-1].settings if self.steps else Settings()


class Roster(Struct, kw_only=True):
    """Every camera's plans, and every file that has been deployed."""

    v: Literal[1] = 1
    plans: dict[str, ModelPlan] = {}  # by camera; EVERY_CAMERA serves the rest, newcomers included
    settings: dict[str, SettingsPlan] = {}  # likewise
    files: list[ModelFile] = []
    rescoring: Rescoring | None = None  # asked of every camera

    def plan_of(self, camera: str) -> ModelPlan:
        return self.plans.get(camera) or self.plans.get(EVERY_CAMERA) or ModelPlan()

    def settings_of(self, camera: str) -> SettingsPlan:
        return self.settings.get(camera) or self.settings.get(EVERY_CAMERA) or SettingsPlan()

    def serial_of(self, camera: str) -> int:
        """Of its offer, which holds both plans and the rescoring. 0 if it has none."""
        parts = self.plan_of(camera), self.settings_of(camera), self.rescoring
        return max(part.serial for part in parts if part)

    def offer_to(self, field: str, camera: str) -> Offer:
        plan, serial = self.plan_of(camera), self.serial_of(camera)
        return Offer(
            field=field,
            camera=camera,
            serial=serial,
            model=plan.model,
            model_serial=None if plan.serial == serial else plan.serial,
            settings=msgspec.to_builtins(self.settings_of(camera).settings),
            rescoring=self.rescoring,
        )

    def next_serial(self) -> int:
        # Never behind the clock, so that a hub restored from a backup is not taken for a replay.
        names = EVERY_CAMERA, *self.plans, *self.settings
        return max(int(time.time()), *(self.serial_of(name) + 1 for name in names))

    def ask_to_rescore(self, model: str, periods: Sequence[tuple[datetime, datetime]]) -> None:
        """What was asked for the same model stands, since a camera may not have woken to it."""
        standing = (
            self.rescoring.periods if self.rescoring and self.rescoring.model == model else []
        )
        self.rescoring = Rescoring(
            serial=self.next_serial(), model=model, periods=sorted({*standing, *periods})
        )

    def unknown_serial(self, status: Status) -> int | None:
        """Of an offer that the camera took and this roster lacks, as when the hub was restored."""
        serial = status.rollout and (status.rollout.serial or status.rollout.last_serial)
        # A serial from the future is a fault of the camera's, and must not hold up a rollback.
        latest = self.next_serial() + _CLOCK_SLACK_S
        return serial if serial and self.serial_of(status.camera) < serial < latest else None

    def cameras_ahead(self, statuses: Iterable[Status], cameras: Sequence[str]) -> dict[str, int]:
        """Those of `cameras`, or of all, that have an unknown serial, and that serial."""
        return {
            status.camera: serial
            for status in statuses
            if (status.camera in cameras or not cameras) and (serial := self.unknown_serial(status))
        }

    def reissue(self, cameras: Sequence[str], after: int) -> None:
        """Give plans a new serial, so that cameras return to them from whatever came since."""
        serial = max(self.next_serial(), after + 1)
        for camera in cameras or {EVERY_CAMERA, *self.plans}:
            self.plans[camera] = replace(self.plan_of(camera), serial=serial)

    def deploy(self, model: ModelFile, cameras: Sequence[str]) -> None:
        step = ModelStep(self.next_serial(), model)
        for camera in cameras or {EVERY_CAMERA, *self.plans}:
            plan = self.plan_of(camera)
            if plan.model == model:  # a retry must not become its own rollback
                plan = plan.popped(step.serial)
            self.plans[camera] = plan.pushed(step)
        if model not in self.files:
            self.files.append(model)

    def roll_back(self, cameras: Sequence[str]) -> set[ModelFile]:
        steps = {name: plan.steps[-1] for name, plan in self.plans.items() if plan.steps}
        if not steps:
            raise PlotcamError("no model is deployed, so there is nothing to roll back")
        last = max(steps.values(), key=lambda step: step.serial).model
        serial, withdrawn = self.next_serial(), set()
        for camera in set(cameras) or {name for name in steps if steps[name].model == last}:
            plan = self.plan_of(camera)
            if not plan.model:
                raise PlotcamError(f"{camera} has no deployed model to roll back")
            self.plans[camera] = plan.popped(serial)
            withdrawn.add(plan.model)
        return withdrawn

    def change_settings(self, changes: Mapping[str, object], cameras: Sequence[str]) -> bool:
        """Return whether that changed anything: a repeat must not become its own undo."""
        serial, changed = self.next_serial(), {}
        for camera in cameras or {EVERY_CAMERA, *self.settings}:
            plan = self.settings_of(camera)
            if (settings := replace(plan.settings, **changes)) != plan.settings:
                changed[camera] = plan.pushed(SettingsStep(serial, settings))
        self.settings |= changed
        return bool(changed)

    def undo_settings(self, cameras: Sequence[str]) -> list[str]:
        """Take back the last change of `cameras`, or the last of all. Return whose it was."""
        tops = {name: plan.steps[-1].serial for name, plan in self.settings.items() if plan.steps}
        if not tops:
            raise PlotcamError("no setting has been changed, so there is nothing to undo")
        serial, last = self.next_serial(), max(tops.values())
        undone = sorted(set(cameras) or {name for name in tops if tops[name] == last})
        for camera in undone:
            if not (plan := self.settings_of(camera)).steps:
                raise PlotcamError(f"{camera} has no change of settings to undo")
            self.settings[camera] = plan.popped(serial)
        return undone
