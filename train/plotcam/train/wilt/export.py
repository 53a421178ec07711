"""From a trained network to an ONNX graph whose trunk is int8 and whose head is float."""

import logging
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from plotcam.core.images import FRAME_HEIGHT, FRAME_WIDTH, RGB
from plotcam.train.wilt.networks import MilNetwork

_OPSET = 20
_INT8_OPERATORS = {"Conv", "Gemm", "Add", "Clip", "Relu", "MaxPool"}
_INT8_MODULE = "trunk.layers"


class _OneFrame(nn.Module):
    def __init__(self, network: MilNetwork) -> None:
        super().__init__()
        self.trunk, self.head = network.trunk, network.head

    def forward(self, frame: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        embeddings = self.trunk(frame[None])
        bags, patches = self.head.explain(embeddings)
        return bags[0], patches.reshape(self.head.grid.shape), embeddings[0]


class _Calibration:
    def __init__(self, frames: Iterable[RGB]) -> None:
        self._feeds = ({"frame": frame} for frame in frames)

    def get_next(self) -> dict[str, RGB] | None:
        return next(self._feeds, None)


def blank_frame(size: tuple[int, int] = (FRAME_HEIGHT, FRAME_WIDTH)) -> Tensor:
    return torch.zeros(*size, 3, dtype=torch.uint8)


def float_graph(network: MilNetwork) -> onnx.ModelProto:
    return exported(_OneFrame(network), {"frame": blank_frame()}, ["wilt", "patches", "embeddings"])


def exported(
    module: nn.Module, inputs: dict[str, Tensor], outputs: Sequence[str]
) -> onnx.ModelProto:
    """The module's graph, for inputs of these names and shapes."""
    with _without_advice():
        program = torch.onnx.export(
            module.cpu().eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph: onnx.ModelProto = program.model_proto
    # The exporter's notes name source files. Only each node's module is kept, in its name.
    for node in graph.graph.node:
        notes = {entry.key: entry.value for entry in node.metadata_props}
        if f"'{_INT8_MODULE}" in notes.get("pkg.torch.onnx.name_scopes", ""):
            node.name = f"{_INT8_MODULE}.{node.name}"
        node.ClearField("metadata_props")
    for part in (graph.graph, *graph.graph.input, *graph.graph.output, *graph.graph.initializer):
        part.ClearField("metadata_props")
    graph.graph.ClearField("value_info")
    return graph


def quantized(graph: onnx.ModelProto, frames: Iterable[RGB]) -> onnx.ModelProto:
    """The trunk's `layers` in int8, with fixed ranges: those that `frames` give rise to."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime import quantization, set_default_logger_severity

    set_default_logger_severity(3)  # errors only: it advises against every optional input
    nodes = (node for node in graph.graph.node if node.op_type in _INT8_OPERATORS)
    with tempfile.TemporaryDirectory() as folder, _without_advice():
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(graph, source)
        quantization.quantize_static(
            source,
            target,
            _Calibration(frames),
            nodes_to_quantize=[node.name for node in nodes if node.name.startswith(_INT8_MODULE)],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # 7-bit weights: with 8, sums saturate on x86 without VNNI
        )
        return onnx.load(target)


@contextmanager
def _without_advice() -> Iterator[None]:
    """The exporter and the quantizer log each of their passes, which tells a user nothing."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
