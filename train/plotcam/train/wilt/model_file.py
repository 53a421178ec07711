"""Writing the model file that `plotcam.wilt.WiltModel` reads."""

from typing import Any

import msgspec
import onnx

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
