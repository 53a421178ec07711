"""The deployed models on this camera's card, and which of them runs.

Files are named by their digest and never change. One small record says which of them runs, and it
is replaced atomically only once the file is whole and has passed its test, so a power cut at any
point leaves a model that works.
"""

import logging
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from plotcam.core.files import write_atomically
from plotcam.core.ownership import make_folder
from plotcam.core.protocol.messages import encode
from plotcam.core.protocol.rollout import ModelFile, Offer

log = logging.getLogger(__name__)

FOLDER_NAME = "models"  # in the data folder


class Record(Struct, frozen=True, kw_only=True):
    v: Literal[1] = 1
    good: list[ModelFile] = []  # passed their test here, newest first; two at most
    in_use: bool = False  # False: the camera is on the model that it was installed with
    key: str | None = None  # that signed `offer`
    offer: Offer | None = None  # the newest one believed
    offer_sha256: str | None = None  # of its message, which every reconnection brings again
    attempts: int = 0
    refusal: str | None = None
    versions: dict[str, str] = {}  # of the software that made those attempts


class InstalledModels:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._record_path = folder / "models.json"
        self.record = self._read_record()
        self._was_intact: dict[ModelFile, bool] = {}

    def path(self, *, check_again: bool = True) -> Path | None:
        """The deployed model to score with, or None for the camera's own."""
        model = self.running(check_again=check_again)
        return self.folder / model.name if model else None

    def running(self, *, check_again: bool = True) -> ModelFile | None:
        """The newest good model whose file is whole. Cards rot, so check before each use."""
        for model in self.record.good if self.record.in_use else ():
            if check_again or model not in self._was_intact:
                self.is_intact(model)
            if self._was_intact[model]:
                return model
        return None

    def is_intact(self, model: ModelFile) -> bool:
        intact = self._was_intact[model] = model.is_at(self.folder / model.name)
        return intact

    def switch_to(self, model: ModelFile) -> None:
        """Run a model that has passed its test, and keep the present one to fall back on."""
        fallback = self.running()
        good = [model, fallback] if fallback and fallback != model else [model]
        self.update(good=good, in_use=True, attempts=0)
        log.info("switched to model %s", model.id)

    def reject(self, path: Path, reason: str) -> None:
        """Stop using a model that no longer loads, as after a change of runtime."""
        good = [model for model in self.record.good if model.name != path.name]
        if good != self.record.good:
            log.error("falling back from the deployed model: %s", reason)
            self.update(good=good, refusal=without_path(reason, path))

    def remove_unused_files(self) -> None:
        kept = {model.name for model in self.record.good}
        for path in self.folder.glob("*"):
            if {".onnx", ".part"} & set(path.suffixes) and path.name not in kept:
                path.unlink()

    def update(self, **changes: object) -> None:
        record = replace(self.record, **changes)
        make_folder(self.folder)
        write_atomically(self._record_path, encode(record))
        self.record = record

    def _read_record(self) -> Record:
        try:
            return msgspec.json.decode(self._record_path.read_bytes(), type=Record)
        except FileNotFoundError:
            return Record()
        except (OSError, ValueError, msgspec.DecodeError) as error:
            log.error("ignoring %s: %s", self._record_path, error)
            return Record()


def without_path(reason: str, path: Path) -> str:
    """A report has little room, and a file named by its digest would fill it."""
    return reason.replace(str(path), "the model").replace(path.name, "the model")
