from contextlib import nullcontext

import pytest
import torch
from torch.overrides import TorchFunctionMode

from plotcam.core.errors import PlotcamError
from plotcam.train.wilt.checkpoints import Checkpoint
from plotcam.train.wilt.hardware import Hardware
from plotcam.train.wilt.networks import build_network
from plotcam.train.wilt.options import Binary, Network, Pooling, Settings

CPU = torch.device("cpu")


def test_a_checkpoint_made_without_float16_resumes_with_it(tmp_path):
    def checkpoint(precision):
        parts = {
            "layer": torch.nn.Linear(2, 1),
            "scaler": Hardware(CPU, precision).gradient_scaler(),
        }
        return Checkpoint(tmp_path / "checkpoint.pt", parts)

    saved, resumed = checkpoint(torch.float32), checkpoint(torch.float16)
    saved.save([0.5])
    assert resumed.restore() == [0.5]
    assert resumed.parts["scaler"].is_enabled()
    assert torch.equal(resumed.parts["layer"].weight, saved.parts["layer"].weight)


def test_a_gpu_that_is_not_there_is_explained():
    with pytest.raises(PlotcamError, match=r"CUDA.* or train with --device cpu"):
        Hardware.named("cuda:99")


class OneDevice(TorchFunctionMode):
    """Refuses to mix devices, as a GPU does. The meta device alone lets a matrix product pass."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        devices = {arg.device for arg in args if isinstance(arg, torch.Tensor) and arg.ndim}
        assert len(devices) < 2, f"{function.__name__} mixes {devices}"
        return function(*args, **kwargs or {})


@pytest.mark.parametrize(
    "settings",
    [
        Settings(Network.MOBILE, pretrained=False),
        Settings(Network.PAPER, Pooling.ATTENTION, binary=Binary((4,), (0,))),
    ],
)
def test_a_network_leaves_no_tensor_behind_on_the_cpu(settings, monkeypatch):
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # meta has none
    network, frames = build_network(settings).to("meta"), torch.zeros(2, 480, 640, 3, device="meta")
    with OneDevice():
        assert network.loss(network(frames), torch.ones(2, device="meta")).is_meta
        with pytest.raises(AssertionError, match="matmul mixes"):
            frames @ torch.ones(3)
