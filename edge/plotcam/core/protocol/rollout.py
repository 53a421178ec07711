"""How a model and settings reach a camera: a small signed offer, and the model's file in parts.

The offer names the camera, the file's digest and a serial number that only rises, so it can be
neither moved to another camera nor replayed. The parts need no signature, and are retained once
for the whole field under their digest, so a camera on a poor radio fetches only those it lacks.
"""

import base64
import hashlib
import math
import secrets
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta, Struct

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.messages import decode, encode
from plotcam.core.protocol.reading import Instant, Label
from plotcam.core.protocol.topics import Kind, Name, Topic

MAX_MODEL_BYTES = 32_000_000
PART_BYTES = 128 * 1024
KEY_BYTES = 32

PublicKey = Annotated[
    str,
    Meta(
        pattern=r"\A[A-Za-z0-9+/]{43}=\Z",
        description="the 44 characters that 'plotcam hub key' prints",
    ),
]


class ModelFile(Struct, frozen=True, kw_only=True):
    id: Label
    sha256: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    size_bytes: Annotated[int, Meta(ge=1)]

    @classmethod
    def of(cls, content: bytes, model_id: str) -> Self:
        return cls(id=model_id, sha256=hashlib.sha256(content).hexdigest(), size_bytes=len(content))

    @property
    def name(self) -> str:
        return f"{self.sha256}.onnx"

    @property
    def parts(self) -> range:
        return range(math.ceil(self.size_bytes / PART_BYTES))

    def part_topic(self, field: str, index: int) -> Topic:
        return Topic(field, f"{self.sha256[:24]}.{index}", Kind.MODEL)

    def matches(self, content: bytes) -> bool:
        return self == self.of(content, self.id)

    def is_at(self, path: Path) -> bool:
        """Whether the file there is this one. It is never held in memory."""
        try:
            with path.open("rb") as file:
                is_as_long = path.stat().st_size == self.size_bytes
                return is_as_long and hashlib.file_digest(file, "sha256").hexdigest() == self.sha256
        except OSError:
            return False


class Rescoring(Struct, frozen=True, kw_only=True):
    """Frames that a camera should score again once it runs `model`, even of an earlier season."""

    serial: int
    model: Label
    periods: list[tuple[Instant, Instant]]  # each from the first, and up to the second


class Offer(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The model and the settings that one camera should have.

    A camera of 0.1.0 refuses a serial that comes again in other bytes. So a key with nothing to
    say is left out, and an offer reads the same after the hub is upgraded.
    """

    v: Literal[1] = msgspec.field(default_factory=lambda: 1)  # a plain default would be left out
    field: Name
    camera: Name
    serial: Annotated[int, Meta(ge=1, le=2**53)]
    model: ModelFile | None  # None: the model that the camera was installed with
    model_serial: int | None = None  # of the last change of model, if that is not this offer
    settings: dict[str, Any] = {}  # checked apart, so that a bad one does not hold up the model
    rescoring: Rescoring | None = None

    def follows(self, earlier: "Offer") -> bool:
        """False for a replay. The same offer may come again with keys that a later hub adds."""
        is_same = (self.serial, self.model) == (earlier.serial, earlier.model)
        return is_same or self.serial > earlier.serial

    def keeps_model_of(self, earlier: "Offer") -> bool:
        """False also if the same model was deployed again since, to retry it."""
        changed_at = self.serial if self.model_serial is None else self.model_serial
        return self.model == earlier.model and changed_at <= earlier.serial


class SignedOffer(Struct, frozen=True, kw_only=True):
    """Hub to camera, retained on `deploy`."""

    v: Literal[1] = 1
    offer: str  # an Offer's JSON, as text so that the signed bytes arrive unchanged
    signature: bytes  # Ed25519


def check_size(size_bytes: int) -> None:
    if size_bytes > MAX_MODEL_BYTES:
        raise PlotcamError(
            f"a model of {size_bytes:,} bytes is over the limit of {MAX_MODEL_BYTES:,}"
        )


def new_private_key() -> bytes:
    return secrets.token_bytes(KEY_BYTES)


# cryptography is imported late: a daemon that is offered nothing never pays for it in memory.


def public_key_of(private_key: bytes) -> str:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    public_key = Ed25519PrivateKey.from_private_bytes(private_key).public_key()
    return base64.b64encode(public_key.public_bytes_raw()).decode()


def sign(offer: Offer, private_key: bytes) -> bytes:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    body = encode(offer)
    signature = Ed25519PrivateKey.from_private_bytes(private_key).sign(body)
    return encode(SignedOffer(offer=body.decode(), signature=signature))


def verify(payload: bytes, public_key: str) -> Offer:
    """The offer in a `deploy` message. Raises PlotcamError unless `public_key` signed it."""
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    signed = decode(payload, SignedOffer)
    body = signed.offer.encode()
    key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public_key))
    try:
        key.verify(signed.signature, body)
    except InvalidSignature as error:
        raise PlotcamError("the offer is not signed by the key in this camera's config") from error
    return decode(body, Offer)
