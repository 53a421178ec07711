"""Which model each camera should run, and keeping the broker stocked with it.

Commands only edit the ledger in `<data_dir>/deploy/`. The Dispatcher turns it into retained
messages, which wait at the broker for cameras that are asleep or out of range.
"""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from plotcam.core.errors import PlotcamError
from plotcam.core.files import write_atomically
from plotcam.core.protocol import rollout
from plotcam.core.protocol.link import Link
from plotcam.core.protocol.messages import Status
from plotcam.core.protocol.rollout import PART_BYTES, ModelFile, Offer
from plotcam.core.protocol.topics import Kind, Topic

log = logging.getLogger(__name__)

EVERY_CAMERA = "*"
OWN_MODEL = "own"
COLUMNS = ("field", "camera", "running", "wanted", "state", "detail")


class Step(Struct, frozen=True):
    serial: int  # of the deployment that made it
    model: ModelFile


class Plan(Struct, frozen=True):
    """What a camera should run, on top of what a rollback returns it to."""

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


class Ledger(Struct, kw_only=True):
    v: Literal[1] = 1
    plans: dict[str, Plan] = {}  # by camera; EVERY_CAMERA serves the rest, newcomers included
    files: list[ModelFile] = []

    def plan_of(self, camera: str) -> Plan:
        return self.plans.get(camera) or self.plans.get(EVERY_CAMERA) or Plan()

    def next_serial(self) -> int:
        # Never behind the clock, so that a hub restored from a backup is not taken for a replay.
        return max([int(time.time()), *(plan.serial + 1 for plan in self.plans.values())])


class Deployments:
    """The signing key, the deployed files and the ledger."""

    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "deploy"
        self._key_path = self.folder / "signing.key"
        self._ledger_path = self.folder / "ledger.json"

    def public_key(self) -> str:
        """The key for cameras' configs. The pair is made on first use, and never replaced."""
        if not self._key_path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._key_path, rollout.new_private_key(), mode=0o600)
        return rollout.public_key_of(self.private_key())

    def private_key(self) -> bytes:
        if not self._key_path.exists():
            raise PlotcamError(
                f"there is no signing key in {self.folder}: run 'plotcam hub key', "
                "and put what it prints in each camera's config"
            )
        key = self._key_path.read_bytes()
        if len(key) != rollout.KEY_BYTES:
            raise PlotcamError(f"{self._key_path} is damaged: restore it from a backup")
        return key

    def ledger(self) -> Ledger:
        try:
            return msgspec.json.decode(self._ledger_path.read_bytes(), type=Ledger)
        except FileNotFoundError:
            return Ledger()
        except (ValueError, msgspec.DecodeError) as error:
            raise PlotcamError(f"cannot read {self._ledger_path}: {error}") from error

    def deploy(self, path: Path, cameras: Sequence[str] = ()) -> ModelFile:
        """Plan the model in `path` for `cameras`, or for all, once it has passed its test here."""
        from plotcam.wilt import WiltModel

        self.private_key()
        rollout.check_size(path.stat().st_size)
        content = path.read_bytes()
        model = ModelFile.of(content, WiltModel.from_bytes(content, name=str(path)).id)
        write_atomically(self.folder / model.name, content)
        ledger = self.ledger()
        serial = ledger.next_serial()
        for camera in cameras or {EVERY_CAMERA, *ledger.plans}:
            ledger.plans[camera] = ledger.plan_of(camera).deployed(serial, model)
        if model not in ledger.files:
            ledger.files.append(model)
        self._save(ledger)
        return model

    def roll_back(self, cameras: Sequence[str] = ()) -> set[ModelFile]:
        """Take back the model of `cameras`, or the last one deployed, and return what was taken."""
        ledger = self.ledger()
        steps = {name: plan.steps[-1] for name, plan in ledger.plans.items() if plan.steps}
        if not steps:
            raise PlotcamError("no model is deployed, so there is nothing to roll back")
        last = max(steps.values(), key=lambda step: step.serial).model
        serial, withdrawn = ledger.next_serial(), set()
        for camera in set(cameras) or {name for name in steps if steps[name].model == last}:
            plan = ledger.plan_of(camera)
            if not plan.model:
                raise PlotcamError(f"{camera} has no deployed model to roll back")
            ledger.plans[camera] = plan.rolled_back(serial)
            withdrawn.add(plan.model)
        self._save(ledger)
        return withdrawn

    def progress(self, statuses: Iterable[Status]) -> Iterator[tuple[str | None, ...]]:
        """A row of COLUMNS for each camera: what it last said it runs, and what it should."""
        ledger = self.ledger()
        for status in statuses:
            plan, report = ledger.plan_of(status.camera), status.rollout
            state, detail = "waiting" if plan.serial else "running", None
            if report and report.serial in (plan.serial, None):
                state, detail = report.state, report.detail
            wanted = plan.model.id if plan.model else OWN_MODEL if plan.serial else None
            yield status.field, status.camera, status.model, wanted, state, detail

    def _save(self, ledger: Ledger) -> None:
        write_atomically(self._ledger_path, msgspec.json.format(msgspec.json.encode(ledger)))


class Dispatcher:
    """Publishes whatever the ledger asks for and this connection has not sent yet."""

    def __init__(self, data_dir: Path) -> None:
        self._deployments = Deployments(data_dir)
        self._offered: dict[tuple[str, str], int] = {}
        self._stocked: dict[tuple[str, ModelFile], bool] = {}
        self._last_failure = ""

    def reset(self) -> None:
        """Call on each connection: the broker may have lost its retained messages."""
        self._offered.clear()
        self._stocked.clear()

    def send(self, link: Link, cameras: Iterable[tuple[str, str]]) -> None:
        """`cameras` are (field, camera) pairs. A fault is logged, once: ingest must go on."""
        try:
            for topic, payload in self._messages(cameras):
                link.publish(topic, payload, retain=True)
            self._last_failure = ""
        except (PlotcamError, OSError) as error:
            if str(error) != self._last_failure:
                log.error("cannot send the deployed models: %s", error)
            self._last_failure = str(error)

    def _messages(self, cameras: Iterable[tuple[str, str]]) -> Iterator[tuple[Topic, bytes]]:
        ledger = self._deployments.ledger()
        if not ledger.plans:
            return
        plans = {(field, camera): ledger.plan_of(camera) for field, camera in cameras}
        wanted = {(field, plan.model) for (field, _), plan in plans.items()}
        for field in {field for field, _ in plans}:
            for model in ledger.files:
                yield from self._stock(field, model, (field, model) in wanted)
        for (field, camera), plan in plans.items():
            if plan.serial != self._offered.get((field, camera), 0):
                offer = Offer(field=field, camera=camera, serial=plan.serial, model=plan.model)
                payload = rollout.sign(offer, self._deployments.private_key())
                yield Topic(field, camera, Kind.DEPLOY), payload
                self._offered[field, camera] = plan.serial

    def _stock(self, field: str, model: ModelFile, wanted: bool) -> Iterator[tuple[Topic, bytes]]:
        """The parts of a wanted model; for any other, the empty messages that clear them."""
        if self._stocked.get((field, model)) == wanted:
            return
        path = self._deployments.folder / model.name
        content = path.read_bytes() if wanted else b""
        if wanted and not model.matches(content):
            raise PlotcamError(f"{path} is damaged: deploy model {model.id} again")
        for index in model.parts:
            yield model.part_topic(field, index), content[index * PART_BYTES :][:PART_BYTES]
        self._stocked[field, model] = wanted
