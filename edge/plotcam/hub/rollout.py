"""The folder of deployments: the signing key, the models and the roster.

Commands only edit the roster in `<data_dir>/deploy/`. A running hub turns them into retained
messages (`mqtt.offers`), which wait at the broker for cameras that are asleep or out of range.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock

from plotcam.core.errors import PlotcamError
from plotcam.core.files import write_atomically
from plotcam.core.ownership import hand_over, make_folder
from plotcam.core.protocol import rollout
from plotcam.core.protocol.messages import Status
from plotcam.core.protocol.rollout import ModelFile
from plotcam.hub.roster import EVERY_CAMERA, OWN, ModelPlan, Roster

DEPLOY_FOLDER = "deploy"
UNHEARD = "the hub has not heard from it yet"
COLUMNS = ("field", "camera", "running", "wanted", "state", "detail", "to_rescore")


class Deployments:
    """The signing key, the deployed files and the roster."""

    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / DEPLOY_FOLDER
        self._key_path = self.folder / "signing.key"
        self._roster_path = self.folder / "ledger.json"
        self._lock_path = data_dir / "deploy.lock"

    def public_key(self) -> str:
        """The key for cameras' configs. The pair is made on first use, and never replaced."""
        make_folder(self.folder)
        with self._locked():
            if not self.has_key:
                write_atomically(self._key_path, rollout.new_private_key(), mode=0o600)
        return rollout.public_key_of(self.private_key())

    @property
    def has_key(self) -> bool:
        return self._key_path.exists()

    def private_key(self) -> bytes:
        if not self.has_key:
            raise PlotcamError(
                f"there is no signing key in {self.folder}: run 'plotcam hub key', "
                "and put what it prints in each camera's config"
            )
        key = self._key_path.read_bytes()
        if len(key) != rollout.KEY_BYTES:
            raise PlotcamError(f"{self._key_path} is damaged: restore it from a backup")
        return key

    def roster(self) -> Roster:
        try:
            return msgspec.json.decode(self._roster_path.read_bytes(), type=Roster)
        except FileNotFoundError:
            return Roster()
        except (ValueError, msgspec.DecodeError) as error:
            raise PlotcamError(f"cannot read {self._roster_path}: {error}") from error

    def deploy(self, path: Path, cameras: Sequence[str] = (), *, force: bool = False) -> ModelFile:
        """Plan the model in `path` for `cameras`, or for all, once it has passed its test here."""
        from plotcam.wilt import WiltModel

        self.private_key()
        rollout.check_size(path.stat().st_size)
        content = path.read_bytes()
        tested = WiltModel.from_bytes(content, name=str(path))
        if tested.is_no_better and not force:
            raise PlotcamError(
                f"the card of {path} says that it is no better than the model that it was adapted "
                "from: adapt it to more ratings, or give --force"
            )
        model = ModelFile.of(content, tested.id)
        with self.editing() as roster:
            write_atomically(self.folder / model.name, content)
            roster.deploy(model, cameras)
        return model

    def roll_back(self, cameras: Sequence[str] = ()) -> set[ModelFile]:
        """Take back the model of `cameras`, or the last one deployed, and return what was taken."""
        with self.editing() as roster:
            return roster.roll_back(cameras)

    def withdraw_unknown(self, statuses: Iterable[Status], cameras: Sequence[str]) -> list[str]:
        """Take back what was deployed after the backup that this hub runs on. Say from whom."""
        if ahead := self.roster().cameras_ahead(statuses, cameras):
            self.private_key()
            with self.editing() as roster:
                roster.reissue(list(ahead) if cameras else (), after=max(ahead.values()))
        return list(ahead)

    def progress(self, statuses: Iterable[Status]) -> Iterator[tuple[str | int | None, ...]]:
        """A row of COLUMNS for each camera: what it last said it runs, and what it should."""
        roster = self.roster()
        unheard = roster.plans.keys() - {EVERY_CAMERA}
        for status in statuses:
            unheard.discard(status.camera)
            plan, report = roster.plan_of(status.camera), status.rollout
            state, detail = "waiting" if plan.serial else "running", None
            if roster.unknown_serial(status):
                state, detail = "ahead", "this hub has no record of its offer: deploy, or roll back"
            elif report and (report.serial is None or report.serial >= plan.serial):
                state, detail = report.state, report.detail
            left = status.health.to_rescore
            yield status.field, status.camera, status.model, _wanted(plan), state, detail, left
        for camera in sorted(unheard):
            yield None, camera, None, _wanted(roster.plan_of(camera)), "waiting", UNHEARD, None

    @contextmanager
    def editing(self) -> Iterator[Roster]:
        """The roster, saved if the block ends well."""
        with self._locked():
            yield (roster := self.roster())
            write_atomically(self._roster_path, msgspec.json.format(msgspec.json.encode(roster)))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Commands may run side by side."""
        with FileLock(self._lock_path):
            hand_over(self._lock_path)
            yield


def _wanted(plan: ModelPlan) -> str | None:
    return plan.model.id if plan.model else OWN if plan.serial else None
