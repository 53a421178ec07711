"""Writing the model file that `plotcam.wilt.WiltModel` reads."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray

from plotcam.core.scales import WORST_WILT
from plotcam.wilt.grid import PatchGrid
from plotcam.wilt.model import (
    FORMAT,
    MANIFEST_KEY,
    Manifest,
    SelfTest,
    WiltModel,
    cells_of,
    checksum_field,
    open_session,
)

# The arrays that adapting needs are stored under these prefixes.
HEAD = "head."
STATISTICS = "statistics."
RATER = "rater."  # its `offset` is added to the score, in models of format 2


def seal(graph: onnx.ModelProto, grid: PatchGrid, margin: float, card: dict[str, Any]) -> bytes:
    """The finished file: the graph, its manifest with a fresh self-test, and its checksum."""
    session = open_session(graph.SerializeToString())
    # Cameras that read only format 1 can still take a model that weighs no cells.
    version = FORMAT if cells_of(session) else 1
    return with_manifest(graph, Manifest(version, grid, margin, SelfTest.run(session), card))


def runnable(graph: onnx.ModelProto, grid: PatchGrid) -> WiltModel:
    """A graph that is still being worked on, as a model with no card."""
    return WiltModel.from_bytes(seal(graph, grid, WORST_WILT, card={}))


def with_manifest(graph: onnx.ModelProto, manifest: Manifest) -> bytes:
    onnx.helper.set_model_props(graph, {MANIFEST_KEY: msgspec.json.encode(manifest).decode()})
    body: bytes = graph.SerializeToString()
    return body + checksum_field(body)


def arrays_of(graph: onnx.ModelProto, prefix: str) -> dict[str, NDArray[np.float32]]:
    """The stored arrays whose names start with `prefix`, by the rest of the name."""
    return {
        tensor.name.removeprefix(prefix): onnx.numpy_helper.to_array(tensor).copy()
        for tensor in graph.graph.initializer
        if tensor.name.startswith(prefix)
    }


def store_arrays(graph: onnx.ModelProto, prefix: str, arrays: Mapping[str, ArrayLike]) -> None:
    """Add arrays to the graph, in place of any of the same name."""
    stored = {tensor.name: tensor for tensor in graph.graph.initializer}
    for name, array in arrays.items():
        tensor = stored.get(prefix + name) or graph.graph.initializer.add()
        tensor.CopyFrom(onnx.numpy_helper.from_array(np.asarray(array), prefix + name))
