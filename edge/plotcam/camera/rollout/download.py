"""Taking the hub's offer of a model: checking it, fetching the file in parts, and testing it."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path

from plotcam.camera.rollout.installed import InstalledModels, without_path
from plotcam.core.errors import PlotcamError
from plotcam.core.files import write_atomically
from plotcam.core.protocol import rollout
from plotcam.core.protocol.link import Link, Received
from plotcam.core.protocol.messages import Rollout
from plotcam.core.protocol.reading import MAX_DETAIL_CHARS
from plotcam.core.protocol.rollout import ModelFile, Offer
from plotcam.core.protocol.topics import Kind, Topic
from plotcam.core.software import versions
from plotcam.wilt import bundled

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3


class Downloader:
    """Turns `deploy` and `model` messages into an installed model.

    `self_test` loads a file where a crash or a hang cannot hurt the daemon, and returns the model's
    id or raises PlotcamError. `on_offer` gets each offer that is believed, for its settings.
    """

    def __init__(
        self,
        installed: InstalledModels,
        field: str,
        camera: str,
        public_key: str | None,
        self_test: Callable[[Path], str],
        on_offer: Callable[[Offer], None] = lambda _: None,
    ) -> None:
        self._installed = installed
        self._topic = Topic(field, camera, Kind.DEPLOY)
        self._public_key = public_key
        self._self_test, self._on_offer = self_test, on_offer
        self._awaited: Topic | None = None
        self._trouble: str | None = None  # not recorded, so that a stranger's offer changes nothing

    @property
    def busy(self) -> bool:
        return self._awaited is not None

    def report(self) -> Rollout | None:
        record = self._installed.record
        if self._trouble:
            known, detail = self._known_offer(), self._trouble[:MAX_DETAIL_CHARS]
            return Rollout(
                last_serial=known.serial if known else None, state="refused", detail=detail
            )
        if not record.offer:
            return None
        serial = record.offer.serial
        if record.refusal:
            return Rollout(serial=serial, state="refused", detail=record.refusal[:MAX_DETAIL_CHARS])
        # This is asked for at every step of the daemon, too often to read the file each time.
        arrived = self._installed.running(check_again=False) == record.offer.model
        return Rollout(serial=serial, state="running" if arrived else "fetching")

    def on_connected(self, link: Link) -> None:
        self._awaited = None
        link.subscribe(self._topic)

    def on_message(self, link: Link, message: Received) -> bool:
        """Act on a `deploy` or `model` message. Return whether the model or the report changed."""
        if not message.payload:  # a retained message being cleared
            return False
        before = self._installed.record, self._trouble
        try:
            if message.topic == str(self._topic):
                self._take_offer(message.payload)
            elif message.topic == str(self._awaited):
                self._take_part(link, message)
            else:
                return False
            self._advance(link)
        except (PlotcamError, OSError) as error:
            log.warning("cannot take the hub's offer: %s", error)
            self._trouble = str(error)
        return before != (self._installed.record, self._trouble)

    def _take_offer(self, payload: bytes) -> None:
        if not self._public_key:
            raise PlotcamError("this camera's config has no public_key under [model]")
        sha256 = hashlib.sha256(payload).hexdigest()
        offer = known = self._known_offer()
        if not offer or sha256 != self._installed.record.offer_sha256:
            offer = rollout.verify(payload, self._public_key)
            if not self._is_to_us(offer):
                raise PlotcamError(f"the offer is meant for {offer.field}/{offer.camera}")
            if known and not offer.follows(known):
                raise PlotcamError("the offer is older than the last one: deploy again")
            # A change of settings alone must not fetch a refused model again.
            is_same_plan = known and offer.keeps_model_of(known)
            afresh = {} if is_same_plan else {"attempts": 0, "refusal": None}
            self._installed.update(key=self._public_key, offer=offer, offer_sha256=sha256, **afresh)
        if self._installed.record.versions != versions():  # an upgrade may run what was refused
            self._installed.update(versions=versions(), attempts=0, refusal=None)
        self._trouble = None
        self._on_offer(offer)

    def _known_offer(self) -> Offer | None:
        """Not one under another key, nor one to the camera that this card was cloned from."""
        record = self._installed.record
        is_ours = record.offer and self._is_to_us(record.offer) and record.key == self._public_key
        return record.offer if is_ours else None

    def _is_to_us(self, offer: Offer) -> bool:
        return Topic(offer.field, offer.camera, Kind.DEPLOY) == self._topic

    def _take_part(self, link: Link, message: Received) -> None:
        assert self._awaited
        part = self._part_path(self._awaited)
        self._await(link, None)
        write_atomically(part, message.payload[: rollout.PART_BYTES + 1])

    def _advance(self, link: Link) -> None:
        """Take the next step towards the model on offer: ask for a part, or switch."""
        offer, part = self._installed.record.offer, None
        if offer and not self._installed.record.refusal and not self._has_arrived(offer.model):
            try:
                part = self._install(offer.model)
            except PlotcamError as error:
                log.error("refused the offered model: %s", error)
                self._installed.update(refusal=str(error))
        self._await(link, part)
        if not part:
            self._installed.remove_unused_files()

    def _install(self, model: ModelFile | None) -> Topic | None:
        """Switch to `model`, or return the part that must come first."""
        if not model:
            self._installed.update(in_use=False)
            return None
        rollout.check_size(model.size_bytes)
        topics = [model.part_topic(self._topic.field, index) for index in model.parts]
        self._copy_if_bundled(model)
        while not self._installed.is_intact(model):
            self._check_attempts_left("the file did not match the offer's size and digest")
            if lacking := [topic for topic in topics if not self._part_path(topic).exists()]:
                return lacking[0]
            self._assemble(model, [self._part_path(topic) for topic in topics])
        self._test(model)
        self._installed.switch_to(model)
        return None

    def _copy_if_bundled(self, model: ModelFile) -> None:
        """A copy, because an upgrade replaces the bundled file and must not undo a deployment."""
        if model.is_at(bundled.BUNDLED) and not self._installed.is_intact(model):
            with bundled.BUNDLED.open("rb") as file:
                write_atomically(self._installed.folder / model.name, file)

    def _assemble(self, model: ModelFile, parts: list[Path]) -> None:
        write_atomically(self._installed.folder / model.name, map(Path.read_bytes, parts))
        if not self._installed.is_intact(model):
            self._count_attempt()
        for part in parts:
            part.unlink()

    def _test(self, model: ModelFile) -> None:
        self._check_attempts_left("the camera stopped during the model's self-test")
        self._count_attempt()  # first, in case the test takes us down
        path = self._installed.folder / model.name
        try:
            model_id = self._self_test(path)
        except PlotcamError as error:
            raise PlotcamError(without_path(str(error), path)) from error
        if model_id != model.id:
            raise PlotcamError(f"the file holds model {model_id}, not {model.id}")

    def _count_attempt(self) -> None:
        self._installed.update(attempts=self._installed.record.attempts + 1)

    def _check_attempts_left(self, failure: str) -> None:
        if self._installed.record.attempts >= MAX_ATTEMPTS:
            raise PlotcamError(f"{failure}, in {MAX_ATTEMPTS} attempts")

    def _await(self, link: Link, part: Topic | None) -> None:
        """Subscribe to one part at a time: readings share the radio, and a cut loses little."""
        if part != self._awaited:
            if self._awaited:
                link.unsubscribe(self._awaited)
            if part:
                link.subscribe(part)
            self._awaited = part

    def _has_arrived(self, model: ModelFile | None) -> bool:
        if not model:
            return not self._installed.record.in_use
        # The first test spares a download from reading the present model again at each part.
        return model in self._installed.record.good and self._installed.running() == model

    def _part_path(self, topic: Topic) -> Path:
        return self._installed.folder / f"{topic.camera}.part"
