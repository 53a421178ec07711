"""Keeping the broker stocked with each camera's signed offer, and with the models on offer."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol import rollout
from plotcam.core.protocol.link import Link
from plotcam.core.protocol.rollout import PART_BYTES, ModelFile
from plotcam.core.protocol.topics import Kind, Topic
from plotcam.hub.rollout import Deployments

log = logging.getLogger(__name__)


class OfferPublisher:
    """Publishes whatever the roster asks for and this connection has not sent yet."""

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
                log.error("cannot send the cameras their offers: %s", error)
            self._last_failure = str(error)

    def _messages(self, cameras: Iterable[tuple[str, str]]) -> Iterator[tuple[Topic, bytes]]:
        roster = self._deployments.roster()
        if not (roster.plans or roster.settings or roster.rescoring):
            return
        plans = {(field, camera): roster.plan_of(camera) for field, camera in cameras}
        wanted = {(field, plan.model) for (field, _), plan in plans.items()}
        for field in {field for field, _ in plans}:
            for model in roster.files:
                yield from self._stock(field, model, (field, model) in wanted)
        for field, camera in plans:
            if roster.serial_of(camera) != self._offered.get((field, camera), 0):
                offer = roster.offer_to(field, camera)
                payload = rollout.sign(offer, self._deployments.private_key())
                yield Topic(field, camera, Kind.DEPLOY), payload
                self._offered[field, camera] = offer.serial

    def _stock(self, field: str, model: ModelFile, wanted: bool) -> Iterator[tuple[Topic, bytes]]:
        """The parts of a wanted model; for any other, the empty messages that clear them."""
        if self._stocked.get((field, model)) == wanted:
            return
        path = self._deployments.folder / model.name
        content = path.read_bytes() if wanted else b""
        if wanted and not model.matches(content):
            raise PlotcamError(f"{path} is damaged: deploy model {model.id} again")
        for index in model.parts:
            start = index * PART_BYTES
            yield model.part_topic(field, index), content[start : start + PART_BYTES]
        self._stocked[field, model] = wanted
