"""The scorer: one ONNX file that holds its own preprocessing, card and self-test.

docs/training.md lists its inputs and outputs. Its metadata has a `Manifest`, and the file ends with
its checksum. A model of format 1 weighs the whole frame evenly; one of format 2, only the canopy.
"""

import hashlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from plotcam.core.errors import PlotcamError
from plotcam.core.frame_size import FRAME_HEIGHT, FRAME_WIDTH
from plotcam.core.scales import WORST_WILT, nearest_grade
from plotcam.wilt.bundled import model_path
from plotcam.wilt.grid import PatchGrid
from plotcam.wilt.ids import model_id
from plotcam.wilt.look import Floats, Look, Pixels, look_at
from plotcam.wilt.region import Region

FORMAT = 2
MANIFEST_KEY = "plotcam.manifest"
CHECKSUM_KEY = "plotcam.sha256"
BLANK_LEVEL = 110  # the grey that hides what is outside a region

_SELF_TEST_SCORE_TOLERANCE = 0.05
_SELF_TEST_NORM_TOLERANCE = 0.02


@dataclass(frozen=True)
class Score:
    wilt: float
    rating: int
    patches: Floats
    low: float  # an expert's rating of an unseen plot lay from low to high nine times in ten
    high: float
    # Each patch's share of the canopy, and so of `wilt`. None from a model of format 1.
    weights: Floats | None = None


class SelfTest(msgspec.Struct):
    """What the model made of a fixed pattern on the machine that exported it."""

    patches: list[float]
    norms: list[float]  # of the embeddings, which show a fault even where scores stop at 0 or 4

    @classmethod
    def run(cls, session: Any) -> Self:
        patches, embeddings = session.run(["patches", "embeddings"], {"frame": _test_pattern()})
        return cls(patches.ravel().tolist(), np.linalg.norm(embeddings, axis=1).tolist())

    def agrees_with(self, other: Self) -> bool:
        return np.allclose(
            self.patches, other.patches, rtol=0, atol=_SELF_TEST_SCORE_TOLERANCE
        ) and np.allclose(self.norms, other.norms, rtol=_SELF_TEST_NORM_TOLERANCE)


class _Versioned(msgspec.Struct):
    format: int


class Manifest(_Versioned):
    grid: PatchGrid
    margin: float  # half the width of the 90 % interval
    self_test: SelfTest
    card: dict[str, Any]


class WiltModel:
    """Rates frames. One instance may be shared by any number of threads."""

    def __init__(self, session: Any, manifest: Manifest, model_id: str) -> None:
        self._session = session
        self.manifest = manifest
        self.grid = manifest.grid
        self.card = manifest.card
        self.id = model_id
        self.cells = cells_of(session)

    @classmethod
    def load(cls, path: Path | str | None = None, threads: int = 1) -> Self:
        """Open the bundled model or a file, and prove that it works here."""
        path = model_path(path)
        try:
            data = path.read_bytes()
        except OSError as error:
            raise PlotcamError(f"cannot read the model {path}: {error.strerror}") from error
        return cls.from_bytes(data, threads, name=str(path))

    @classmethod
    def from_bytes(cls, data: bytes, threads: int = 1, name: str = "the model") -> Self:
        _verify_checksum(data, name)
        try:
            session = open_session(data, threads)
            manifest = _read_manifest(session, name)
            passed = SelfTest.run(session).agrees_with(manifest.self_test)
        except (PlotcamError, ImportError):
            raise
        except Exception as error:  # onnxruntime's errors have no base class of their own
            raise PlotcamError(f"{name} cannot be run by this installation: {error}") from error
        if not passed:
            raise PlotcamError(f"{name} fails its self-test: it would give wrong scores here")
        return cls(session, manifest, model_id(data))

    @property
    def is_no_better(self) -> bool:
        """Whether it was adapted from another model, and did no better on held-out ratings."""
        if not (adaptations := self.card.get("adaptations")):
            return False
        last = adaptations[-1]
        return not last.get("is_better", last["new_mae"] < last["old_mae"])

    def score(self, rgb: Pixels, region: Region | None = None) -> Score:
        """Rate an H x W x 3 uint8 RGB picture of any size, or only a region of it."""
        if self.cells:
            return self.score_of(self.look(rgb, region))
        frame = _mirrored_around(region, _as_frame(rgb)) if region else _as_frame(rgb)
        return self._score(*self._session.run(["wilt", "patches"], {"frame": frame}))

    def look(self, rgb: Pixels, region: Region | None = None) -> Look:
        """All that a model of format 2 sees, which serves both the gate and the score."""
        assert self.cells
        if region:
            frame = _blank_around(region, _as_frame(rgb))
            return look_at(frame, _weights(region, self.cells), self._run)
        return look_at(_as_frame(rgb), np.ones(self.cells, np.float32), self._run)

    def score_of(self, look: Look) -> Score:
        return self._score(look.wilt, look.patches, look.weights)

    def embed(self, rgb: Pixels) -> Floats:
        """What the trunk sees in each patch, as patches x features."""
        embeddings: Floats = self._session.run(["embeddings"], {"frame": _as_frame(rgb)})[0]
        return embeddings

    def _run(self, frame: Pixels, inside: Floats) -> Look:
        return Look(*self._session.run(Look._fields, {"frame": frame, "region": inside}))

    def _score(self, pooled: Floats, patches: Floats, weights: Floats | None = None) -> Score:
        wilt, margin = round(float(pooled), 3), self.manifest.margin
        low, high = max(wilt - margin, 0.0), min(wilt + margin, float(WORST_WILT))
        return Score(wilt, nearest_grade(wilt), patches, round(low, 3), round(high, 3), weights)


@cache
def bundled_model() -> WiltModel:
    """It finds the canopy for the maps, and for the gate of a model of format 1, which cannot."""
    return WiltModel.load()


def cells_of(session: Any) -> tuple[int, int] | None:
    """The rows and columns of the cells that a graph weighs, if it weighs any."""
    shapes = {tensor.name: tensor.shape for tensor in session.get_overridable_initializers()}
    return tuple(shapes["region"]) if "region" in shapes else None


def checksum_field(body: bytes) -> bytes:
    """One more ONNX metadata entry, encoded to follow `body`, that holds its SHA-256."""
    key, digest = CHECKSUM_KEY.encode(), hashlib.sha256(body).hexdigest().encode()
    entry = b"\x0a%c%b\x12%c%b" % (len(key), key, len(digest), digest)
    return b"\x72%c%b" % (len(entry), entry)


def without_checksum(data: bytes) -> bytes:
    return data[: -len(checksum_field(b""))]


def open_session(data: bytes, threads: int = 1) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # its plan holds 2.5 MB more, for little speed
    options.log_severity_level = 4  # failures are raised, and need not be printed as well
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(
        data, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


def _verify_checksum(data: bytes, name: str) -> None:
    if not data.endswith(checksum_field(without_checksum(data))):
        raise PlotcamError(f"{name} is corrupt, cut short, or not a plotcam wilt model")


def _read_manifest(session: Any, name: str) -> Manifest:
    text = session.get_modelmeta().custom_metadata_map[MANIFEST_KEY]
    found = msgspec.json.decode(text, type=_Versioned).format
    if found > FORMAT:
        raise PlotcamError(
            f"{name} is too new: it has format {found}, and this plotcam reads up to {FORMAT}"
        )
    return msgspec.json.decode(text, type=Manifest)


def _as_frame(rgb: object) -> Pixels:
    wanted = "a picture must be an H x W x 3 array of uint8 RGB"
    if not isinstance(rgb, np.ndarray):
        raise PlotcamError(f"{wanted}, not {type(rgb).__name__}")
    if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
        raise PlotcamError(f"{wanted}, not {rgb.dtype} of shape {rgb.shape}")
    if rgb.shape[:2] != (FRAME_HEIGHT, FRAME_WIDTH):
        from plotcam.core.images import fit_frame

        rgb = fit_frame(rgb)
    return np.ascontiguousarray(rgb)


def _weights(region: Region, cells: tuple[int, int]) -> Floats:
    """The share of each cell that lies in the region."""

    def along(start: float, end: float, count: int) -> NDArray[np.float64]:
        return np.diff(np.arange(count + 1.0).clip(start * count, end * count))

    down, across = (
        along(region.top, region.bottom, cells[0]),
        along(region.left, region.right, cells[1]),
    )
    return np.outer(down, across).astype(np.float32)


def _blank_around(region: Region, frame: Pixels) -> Pixels:
    """A cell's features draw on the cells around it, so to give those no weight is not enough."""
    inside, blanked = region.slices(FRAME_HEIGHT, FRAME_WIDTH), np.full_like(frame, BLANK_LEVEL)
    blanked[inside] = frame[inside]
    return blanked


def _mirrored_around(region: Region, frame: Pixels) -> Pixels:
    """Format 1 takes no weights, and would rate a blank. To crop would change the leaves' size."""
    rows, columns = region.slices(FRAME_HEIGHT, FRAME_WIDTH)
    margins = (rows.start, FRAME_HEIGHT - rows.stop), (columns.start, FRAME_WIDTH - columns.stop)
    return np.pad(frame[rows, columns], (*margins, (0, 0)), mode="symmetric")


def _test_pattern() -> Pixels:
    """Green ripples, in integers so that every machine draws the same. Part of the format."""
    y, x = np.ogrid[: FRAME_HEIGHT // 2, : FRAME_WIDTH // 2]
    ripples = abs((x * x // 17 + y * y // 11 + x * y // 29) % 256 - 128).astype(np.uint8)
    return np.dstack([ripples + 30, ripples + 60, ripples + 20]).repeat(2, 0).repeat(2, 1)
