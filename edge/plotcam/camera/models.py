"""The models that the hub deployed to this camera: fetching, testing, switching and falling back.

Files are named by their digest and never change. One small record says which of them runs, and it
is replaced atomically only once the file is whole and has passed its test, so a power cut at any
point leaves a model that works.
"""

import hashlib
import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from plotcam.core import release
from plotcam.core.errors import PlotcamError
from plotcam.core.files import write_atomically
from plotcam.core.link import Link, Received
from plotcam.core.messages import Rollout, encode
from plotcam.core.reading import MAX_DETAIL_CHARS
from plotcam.core.release import ModelFile, Offer
from plotcam.core.topics import Kind, Topic

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3


class _Record(Struct, frozen=True, kw_only=True):
    v: Literal[1] = 1
    good: list[ModelFile] = []  # passed their test here, newest first; two at most
    in_use: bool = False  # False: the camera is on the model that it was installed with
    key: str | None = None  # that signed `offer`
    offer: Offer | None = None  # the newest one believed
    offer_sha256: str | None = None  # of its message, which every reconnection brings again
    attempts: int = 0
    refusal: str | None = None


class Models:
    """Call `on_connected` and `on_message` from one thread, and the rest from any.

    `self_test` loads a file where a crash or a hang cannot hurt the daemon, and returns the model's
    id or raises PlotcamError.
    """

    def __init__(
        self,
        folder: Path,
        field: str,
        camera: str,
        public_key: str | None,
        self_test: Callable[[Path], str],
    ) -> None:
        self._self_test = self_test
        self._folder = folder
        self._topic = Topic(field, camera, Kind.DEPLOY)
        self._public_key = public_key
        self._record_path = folder / "models.json"
        self._record = self._read_record()
        self._record_lock = threading.Lock()
        self._awaited: Topic | None = None
        self._trouble: str | None = None  # not recorded, so that a stranger's offer changes nothing

    def path(self) -> Path | None:
        """The deployed model to score with, or None for the camera's own."""
        model = self._running()
        return self._folder / model.name if model else None

    @property
    def model_id(self) -> str | None:
        model = self._running()
        return model.id if model else None

    @property
    def busy(self) -> bool:
        return self._awaited is not None

    def report(self) -> Rollout | None:
        record = self._record
        if self._trouble:
            return Rollout(state="refused", detail=self._trouble[:MAX_DETAIL_CHARS])
        if not record.offer:
            return None
        serial = record.offer.serial
        if record.refusal:
            return Rollout(serial=serial, state="refused", detail=record.refusal[:MAX_DETAIL_CHARS])
        arrived = self._running() == record.offer.model
        return Rollout(serial=serial, state="running" if arrived else "fetching")

    def reject(self, path: Path, reason: str) -> None:
        """Stop using a model that no longer loads, as after a change of runtime."""
        good = [model for model in self._record.good if model.name != path.name]
        if good != self._record.good:
            log.error("falling back from the deployed model: %s", reason)
            self._update(good=good, refusal=_without_path(reason, path))

    def on_connected(self, link: Link) -> None:
        self._awaited = None
        link.subscribe(self._topic)

    def on_message(self, link: Link, message: Received) -> bool:
        """Act on a `deploy` or `model` message. Return whether the model or the report changed."""
        if not message.payload:  # a retained message being cleared
            return False
        before = self._record, self._trouble
        try:
            if message.topic == str(self._topic):
                self._take_offer(message.payload)
            elif message.topic == str(self._awaited):
                self._take_part(link, message)
            else:
                return False
            self._advance(link)
        except (PlotcamError, OSError) as error:
            log.warning("cannot take the offered model: %s", error)
            self._trouble = str(error)
        return before != (self._record, self._trouble)

    def _take_offer(self, payload: bytes) -> None:
        if not self._public_key:
            raise PlotcamError("this camera's config has no public_key under [model]")
        sha256 = hashlib.sha256(payload).hexdigest()
        known = self._record.offer if self._record.key == self._public_key else None
        if not known or sha256 != self._record.offer_sha256:
            offer = release.verify(payload, self._public_key)
            if Topic(offer.field, offer.camera, Kind.DEPLOY) != self._topic:
                raise PlotcamError(f"the offer is meant for {offer.field}/{offer.camera}")
            if known and offer.serial <= known.serial:
                raise PlotcamError("the offer is older than the last one: deploy again")
            self._update(
                key=self._public_key, offer=offer, offer_sha256=sha256, attempts=0, refusal=None
            )
        self._trouble = None

    def _take_part(self, link: Link, message: Received) -> None:
        assert self._awaited
        part = self._part_path(self._awaited)
        self._await(link, None)
        write_atomically(part, message.payload[: release.PART_BYTES + 1])

    def _advance(self, link: Link) -> None:
        """Take the next step towards the model on offer: ask for a part, or switch."""
        offer, part = self._record.offer, None
        if offer and not self._record.refusal and not self._has_arrived(offer.model):
            try:
                part = self._install(offer.model)
            except PlotcamError as error:
                log.error("refused the offered model: %s", error)
                self._update(refusal=str(error))
        self._await(link, part)
        if not part:
            self._sweep()

    def _install(self, model: ModelFile | None) -> Topic | None:
        """Switch to `model`, or return the part that must come first."""
        if not model:
            self._update(in_use=False)
            return None
        release.check_size(model.size_bytes)
        topics = [model.part_topic(self._topic.field, index) for index in model.parts]
        while not self._is_intact(model):
            self._check_attempts_left("the file did not match the offer's size and digest")
            if lacking := [topic for topic in topics if not self._part_path(topic).exists()]:
                return lacking[0]
            self._assemble(model, [self._part_path(topic) for topic in topics])
        self._test(model)
        fallback = self._running()
        good = [model, fallback] if fallback and fallback != model else [model]
        self._update(good=good, in_use=True, attempts=0)
        log.info("switched to model %s", model.id)
        return None

    def _assemble(self, model: ModelFile, parts: list[Path]) -> None:
        content = b"".join(part.read_bytes() for part in parts)
        if model.matches(content):
            write_atomically(self._folder / model.name, content)
        else:
            self._update(attempts=self._record.attempts + 1)
        for part in parts:
            part.unlink()

    def _test(self, model: ModelFile) -> None:
        self._check_attempts_left("the camera stopped during the model's self-test")
        self._update(attempts=self._record.attempts + 1)  # first, in case the test takes us down
        path = self._folder / model.name
        try:
            model_id = self._self_test(path)
        except PlotcamError as error:
            raise PlotcamError(_without_path(str(error), path)) from error
        if model_id != model.id:
            raise PlotcamError(f"the file holds model {model_id}, not {model.id}")

    def _check_attempts_left(self, failure: str) -> None:
        if self._record.attempts >= MAX_ATTEMPTS:
            raise PlotcamError(f"{failure}, in {MAX_ATTEMPTS} attempts")

    def _await(self, link: Link, part: Topic | None) -> None:
        """Subscribe to one part at a time: readings share the radio, and a cut loses little."""
        if part != self._awaited:
            if self._awaited:
                link.unsubscribe(self._awaited)
            if part:
                link.subscribe(part)
            self._awaited = part

    def _running(self) -> ModelFile | None:
        record = self._record
        return next(filter(self._is_intact, record.good), None) if record.in_use else None

    def _has_arrived(self, model: ModelFile | None) -> bool:
        if not model:
            return not self._record.in_use
        return self._running() == model

    def _is_intact(self, model: ModelFile) -> bool:
        """Checked at every use, since cards rot."""
        try:
            with (self._folder / model.name).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == model.sha256
        except OSError:
            return False

    def _part_path(self, topic: Topic) -> Path:
        return self._folder / f"{topic.camera}.part"

    def _sweep(self) -> None:
        kept = {model.name for model in self._record.good}
        for path in self._folder.glob("*"):
            if {".onnx", ".part"} & set(path.suffixes) and path.name not in kept:
                path.unlink()

    def _read_record(self) -> _Record:
        try:
            return msgspec.json.decode(self._record_path.read_bytes(), type=_Record)
        except FileNotFoundError:
            return _Record()
        except (OSError, ValueError, msgspec.DecodeError) as error:
            log.error("ignoring %s: %s", self._record_path, error)
            return _Record()

    def _update(self, **changes: object) -> None:
        with self._record_lock:
            record = replace(self._record, **changes)
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._record_path, encode(record))
            self._record = record


def _without_path(reason: str, path: Path) -> str:
    """A report has little room, and a file named by its digest would fill it."""
    return reason.replace(str(path), "the model").replace(path.name, "the model")
