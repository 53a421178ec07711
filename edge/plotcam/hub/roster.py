"""What each camera should have, a model and settings, with the history that undoes either."""

import time
from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.messages import Status
from plotcam.core.protocol.rollout import ModelFile, Offer
from plotcam.core.protocol.settings import Settings

EVERY_CAMERA = "*"

_CLOCK_SLACK_S = 86_400


class Step(Struct, frozen=True):
    serial: int  # of the deployment that made it
    model: ModelFile


class Plan(Struct, frozen=True):
    """A stack of models: a camera should run the last, and a rollback removes that one."""

    serial: int = 0
    steps: tuple[Step, ...] = ()

    @property
    def model(self) -> ModelFile | None:
        return self.steps[-1].model if self.steps else None

    def deployed(self, serial: int, model: ModelFile) -> "Plan":
        # Deploying a model again, to retry it, must not make it its own rollback.
        earlier = self.steps[:-1] if self.model == model else self.steps
        return Plan(serial, (*earlier, Step(serial, model)))

    def rolled_back(self, serial: int) -> "Plan":
        return Plan(serial, self.steps[:-1])


class SettingsStep(Struct, frozen=True):
    serial: int  # of the change that made it
    settings: Settings


class SettingsPlan(Struct, frozen=True):
    """A stack too: a camera should have the last, and an undo removes that one."""

    serial: int = 0
    steps: tuple[SettingsStep, ...] = ()

    @property
    def settings(self) -> Settings:
        return self.steps[-1].settings if self.steps else Settings()


class Roster(Struct, kw_only=True):
    """Every camera's plans, and every file that has been deployed."""

    v: Literal[1] = 1
    plans: dict[str, Plan] = {}  # by camera; EVERY_CAMERA serves the rest, newcomers included
    settings: dict[str, SettingsPlan] = {}  # likewise
    files: list[ModelFile] = []

    def plan_of(self, camera: str) -> Plan:
        return self.plans.get(camera) or self.plans.get(EVERY_CAMERA) or Plan()

    def settings_of(self, camera: str) -> SettingsPlan:
        return self.settings.get(camera) or self.settings.get(EVERY_CAMERA) or SettingsPlan()

    def serial_of(self, camera: str) -> int:
        """Of its offer, which holds both plans. 0 if it has none."""
        return max(self.plan_of(camera).serial, self.settings_of(camera).serial)

    def offer_to(self, field: str, camera: str) -> Offer:
        plan = self.plan_of(camera)
        return Offer(
            field=field,
            camera=camera,
            serial=self.serial_of(camera),
            model=plan.model,
            model_serial=plan.serial,
            settings=msgspec.to_builtins(self.settings_of(camera).settings),
        )

    def next_serial(self) -> int:
        # Never behind the clock, so that a hub restored from a backup is not taken for a replay.
        return max(
            [int(time.time()), *(self.serial_of(name) + 1 for name in self.plans | self.settings)]
        )

    def unknown_serial(self, status: Status) -> int | None:
        """Of an offer that the camera took and this roster lacks, as when the hub was restored."""
        serial = status.rollout and (status.rollout.serial or status.rollout.last_serial)
        # A serial from the future is a fault of the camera's, and must not hold up a rollback.
        latest = self.next_serial() + _CLOCK_SLACK_S
        return serial if serial and self.serial_of(status.camera) < serial < latest else None

    def reissue(self, cameras: Sequence[str], after: int) -> None:
        """Give plans a new serial, so that cameras return to them from whatever came since."""
        serial = max(self.next_serial(), after + 1)
        for camera in cameras or {EVERY_CAMERA, *self.plans}:
            self.plans[camera] = Plan(serial, self.plan_of(camera).steps)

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
            self.plans[camera] = plan.rolled_back(serial)
            withdrawn.add(plan.model)
        return withdrawn

    def change_settings(self, changes: Mapping[str, object], cameras: Sequence[str]) -> bool:
        """Return whether that changed anything: a repeat must not become its own undo."""
        serial, changed = self.next_serial(), {}
        for camera in cameras or {EVERY_CAMERA, *self.settings}:
            plan = self.settings_of(camera)
            if (settings := replace(plan.settings, **changes)) != plan.settings:
                changed[camera] = SettingsPlan(
                    serial, (*plan.steps, SettingsStep(serial, settings))
                )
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
            if not (steps := self.settings_of(camera).steps):
                raise PlotcamError(f"{camera} has no change of settings to undo")
            self.settings[camera] = SettingsPlan(serial, steps[:-1])
        return undone
