"""From a trained network to an ONNX graph whose trunk is int8 and whose head is float."""

import io
import logging
import os
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from plotcam.core.images import FRAME_HEIGHT, FRAME_WIDTH, RGB
from plotcam.train.wilt.networks import MilNetwork

_OPSET = 17
_INT8_OPERATORS = ["Conv", "Gemm", "Add", "Clip", "Relu", "MaxPool"]
_INT8_MODULES = ("/trunk/stem/", "/trunk/stages.", "/trunk/layers/")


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


def float_graph(network: MilNetwork) -> onnx.ModelProto:
    return traced(
        _OneFrame(network), (FRAME_HEIGHT, FRAME_WIDTH), ["wilt", "patches", "embeddings"]
    )


def traced(module: nn.Module, size: tuple[int, int], outputs: list[str]) -> onnx.ModelProto:
    """The graph of a module that takes one RGB picture of this size."""
    frame, buffer = torch.zeros(*size, 3, dtype=torch.uint8), io.BytesIO()
    with torch.no_grad(), _quietly():
        module.cpu().eval()(frame)  # so that what it caches is traced as constants
        torch.onnx.export(
            module,
            (frame,),
            buffer,  # type: ignore[arg-type]
            input_names=["frame"],
            output_names=outputs,
            opset_version=_OPSET,
            do_constant_folding=False,  # which would rename the head's weights
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def quantized(graph: onnx.ModelProto, frames: Iterable[RGB]) -> onnx.ModelProto:
    """Quantize the trunk statically, per channel, to the ranges that `frames` give rise to."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime import quantization

    names = [node.name for node in graph.graph.node]
    with tempfile.TemporaryDirectory() as folder, _quietly():
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(graph, source)
        quantization.quantize_static(
            source,
            target,
            _Calibration(frames),
            op_types_to_quantize=_INT8_OPERATORS,
            nodes_to_exclude=[name for name in names if not name.startswith(_INT8_MODULES)],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            # The typical frame's extremes, not the worst one's, so that levels are finer.
            extra_options={"CalibMovingAverage": True},
            reduce_range=True,  # 7-bit weights: with 8, sums saturate on x86 without VNNI
        )
        return onnx.load(target)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter and the quantizer give advice that is meant for us, not for users."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
