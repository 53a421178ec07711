import pytest
import torch

from plotcam.core.errors import PlotcamError
from plotcam.train.wilt.checkpoints import Checkpoint
from plotcam.train.wilt.hardware import Hardware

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
