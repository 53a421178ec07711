"""MQTT topics: `plotcam/<field>/<camera>/<kind>`."""

import re
from enum import StrEnum
from typing import Annotated, NamedTuple, Self

import msgspec

from plotcam.core.errors import PlotcamError

NAME_RULE = "1 to 32 letters, digits, '-', '_' or '.', starting with a letter or digit"
_NAME_PATTERN = r"\A[A-Za-z0-9][A-Za-z0-9_.-]{0,31}\Z"
_NAME = re.compile(_NAME_PATTERN)

# A name is safe as a topic level, a file name and a broker login.
Name = Annotated[str, msgspec.Meta(pattern=_NAME_PATTERN, description=NAME_RULE)]


class Kind(StrEnum):
    READING = "reading"
    LATEST = "latest"
    STATUS = "status"
    FRAME = "frame"
    WANT = "want"
    REQUEST = "request"
    DEPLOY = "deploy"
    MODEL = "model"
    ALERT = "alert"
    PLOT = "plot"  # from the hub, with the plot's id where a camera's name would be
    WEATHER = "weather"  # from a station, whose name stands where a camera's would


FROM_CAMERA = (Kind.READING, Kind.LATEST, Kind.STATUS, Kind.FRAME)
TO_HUB = (*FROM_CAMERA, Kind.WEATHER)
TO_CAMERA = (Kind.WANT, Kind.REQUEST, Kind.DEPLOY, Kind.MODEL)


class Topic(NamedTuple):
    """One topic, or with `+` for a level, a filter."""

    field: str
    camera: str
    kind: Kind

    def __str__(self) -> str:
        return f"plotcam/{self.field}/{self.camera}/{self.kind}"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """The topic that `text` spells, or None if it is not one of ours."""
        match text.split("/"):
            case ["plotcam", field, camera, kind] if (
                _NAME.match(field) and _NAME.match(camera) and kind in _KINDS
            ):
                return cls(field, camera, _KINDS[kind])
        return None


_KINDS = {kind.value: kind for kind in Kind}


def checked_name(text: str, what: str) -> str:
    if not _NAME.match(text):
        raise PlotcamError(f"{text!r} cannot name a {what}: use {NAME_RULE}")
    return text
