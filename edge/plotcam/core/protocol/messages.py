"""What cameras and the hub say to each other besides readings, and the codec for all of it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from plotcam.core.errors import PlotcamError
from plotcam.core.plot_views import MAX_VIEWS, Edges
from plotcam.core.protocol.reading import MAX_DETAIL_CHARS, MAX_SEQ, ClockState, Instant, Label, Seq
from plotcam.core.protocol.slots import Schedule
from plotcam.core.protocol.topics import Name

# Senders stay under 1 KB. Receivers take more, so that a later release can add fields.
MAX_MESSAGE_BYTES = 4096
MAX_FRAME_BYTES = 1_000_000
HOT_C = 80  # the `cpu_temp_c` at which a Pi starts to throttle

_PLAUSIBLE = {
    "disk_free_mb": (0, 10**10),
    "cpu_temp_c": (-100, 200),
    "backlog": (0, MAX_SEQ),
    "to_rescore": (0, MAX_SEQ),
}

LastSeq = Annotated[int, Meta(ge=0, le=MAX_SEQ)]
SeqRange = tuple[Seq, Seq]  # both ends included

Message = TypeVar("Message", bound=Struct)


class BadMessageError(PlotcamError):
    """A payload is too large, malformed, or of a newer version."""


class State(StrEnum):
    AWAKE = "awake"
    ASLEEP = "asleep"
    LOST = "lost"


class Health(Struct, frozen=True, kw_only=True, omit_defaults=True):
    disk_free_mb: int | None = None
    disk_low: bool | None = None
    cpu_temp_c: float | None = None
    undervoltage: bool | None = None
    backlog: int | None = None  # rows that no broker has taken yet
    clock: ClockState | None = None
    versions: dict[str, str] | None = None
    to_rescore: int | None = None  # frames that the present model has yet to go through
    damaged_at: Instant | None = None  # when its log was last found damaged

    def __post_init__(self) -> None:
        """An absurd figure is unknown. To refuse the message for it would hide the camera."""
        for name, (least, most) in _PLAUSIBLE.items():
            if not least <= (getattr(self, name) or 0) <= most:
                force_setattr(self, name, None)


class Rollout(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a camera made of the last model that it was offered."""

    serial: int | None = None  # of the offer; None if it was not believed
    last_serial: int | None = None  # then, of the last one that was
    state: Literal["fetching", "running", "refused"]
    detail: Annotated[str, Meta(max_length=MAX_DETAIL_CHARS)] | None = None


class SettingsReport(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a camera made of the settings in the last offer that it believed."""

    serial: int | None = None
    refusal: Annotated[str, Meta(max_length=MAX_DETAIL_CHARS)] | None = None


class Status(Struct, frozen=True, kw_only=True):
    """Camera to hub, retained. The last will is a Status too, so its figures may be old."""

    v: Literal[1] = 1
    field: Name
    camera: Name
    board: Label | None = None
    plot: Label | None = None
    views: Annotated[list[Label], Meta(max_length=MAX_VIEWS)] = []  # each one's plot
    state: State
    at: Instant | None = None  # by the camera's clock
    next_wake: Instant | None = None
    schedule: Schedule | None = None
    streams: dict[Label, LastSeq] = {}
    gone: dict[Label, list[SeqRange]] = {}  # wanted rows that the camera no longer has
    inherited: dict[Name, dict[Label, LastSeq]] = {}  # other cameras' streams on this card
    model: Label | None = None
    rollout: Rollout | None = None
    settings: SettingsReport | None = None  # None from a camera that is too old to take any
    health: Health = Health()
    simulated: bool = False


class StreamWant(Struct, frozen=True, kw_only=True):
    have: LastSeq  # the highest seq that the hub holds
    missing: list[SeqRange] = []


class Want(Struct, frozen=True, kw_only=True):
    """Hub to camera, retained: the rows to send again."""

    v: Literal[1] = 1
    id: Label | None = None  # a camera serves each id once, so a dead hub costs no airtime
    streams: dict[Label, StreamWant] = {}
    # By stream, the seq and capture of a row that the hub holds. A restored card's may differ.
    known: dict[Label, tuple[Seq, Label]] = {}


class Request(Struct, frozen=True, kw_only=True):
    """Hub to camera, retained so that it waits for a sleeper. A camera answers each `id` once."""

    v: Literal[1] = 1
    id: Label
    preview: bool = False  # shoot now, for aiming; nothing is logged
    captures: Annotated[list[Label], Meta(max_length=20)] = []


class FrameHeader(Struct, frozen=True, kw_only=True):
    """Camera to hub: the first line of a `frame` message. The JPEG follows it."""

    v: Literal[1] = 1
    request: Label
    capture: Label | None  # None for a preview
    taken_at: Instant | None = None
    error: str | None = None  # why no JPEG follows
    views: Annotated[dict[Label, Edges], Meta(max_length=MAX_VIEWS)] = {}  # in a preview, by plot


@dataclass(frozen=True, kw_only=True)
class Alert:
    """Hub to anyone: a plot's wilt is sustained. A dataclass, as the JSON API returns it too."""

    v: int = 1
    field: str
    camera: str
    plot: str
    since: datetime
    at: datetime
    wilt: float  # the mean since then
    frames: int
    model: str | None
    simulated: bool


def encode(message: Struct | Alert) -> bytes:
    return msgspec.json.encode(message)


def decode(payload: bytes, kind: type[Message]) -> Message:
    _check_size(payload, MAX_MESSAGE_BYTES)
    try:
        return msgspec.json.decode(payload, type=kind)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise BadMessageError(f"not a {kind.__name__} of version 1: {error}") from error


def encode_frame(header: FrameHeader, jpeg: bytes = b"") -> bytes:
    return encode(header) + b"\n" + jpeg


def decode_frame(payload: bytes) -> tuple[FrameHeader, bytes]:
    _check_size(payload, MAX_FRAME_BYTES)
    header, _, jpeg = payload.partition(b"\n")
    return decode(header, FrameHeader), jpeg


def _check_size(payload: bytes, limit_bytes: int) -> None:
    if len(payload) > limit_bytes:
        raise BadMessageError(f"{len(payload):,} bytes is over the limit of {limit_bytes:,}")
