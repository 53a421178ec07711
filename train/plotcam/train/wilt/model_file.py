"""Writing the model file that `plotcam.wilt.WiltModel` reads."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray

from plotcam.wilt.grid import PatchGrid
from plotcam.wilt.model import (
    FORMAT,
    MANIFEST_KEY,
    Manifest,
    SelfTest,
    WiltModel,
    checksum_field,
    open_session,
)

# The arrays that adapting needs are stored under these prefixes.
HEAD = "head."
STATISTICS = "statistics."


def seal(graph: onnx.ModelProto, grid: PatchGrid, margin: float, card: dict[str, Any]) -> bytes:
    """The finished file: the graph, its manifest with a fresh self-test, and its checksum."""
    self_test = SelfTest.run(open_session(graph.SerializeToString()))
    return with_manifest(graph, Manifest(FORMAT, grid, margin, self_test, card))


def with_manifest(graph: onnx.ModelProto, manifest: Manifest) -> bytes:
    onnx.helper.set_model_props(graph, {MANIFEST_KEY: msgspec.json.encode(manifest).decode()})
    body: bytes = graph.SerializeToString()
    return body + checksum_field(body)


def with_card(data: bytes, **entries: Any) -> bytes:
    """The same model with changes to its card, and so with a new id."""
    manifest = WiltModel.from_bytes(data).manifest
    manifest.card |= entries
    return with_manifest(onnx.load_from_string(data), manifest)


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
