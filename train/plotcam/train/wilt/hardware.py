"""The processor that torch trains on, and its precision."""

from dataclasses import dataclass
from typing import Self

import torch

from plotcam.core.errors import PlotcamError
from plotcam.train.wilt.options import AUTO


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: torch.dtype

    @classmethod
    def named(cls, name: str = AUTO) -> Self:
        """`cpu`, `cuda` or `cuda:N`. `auto` is the first GPU, or the CPU if there is none."""
        if name == "cpu" or (name == AUTO and not torch.cuda.is_available()):
            has_bf16 = torch.cpu._is_avx512_bf16_supported()
            return cls(torch.device("cpu"), torch.bfloat16 if has_bf16 else torch.float32)
        device = torch.device("cuda" if name == AUTO else name)
        _check_gpu(device)
        has_bf16 = torch.cuda.get_device_capability(device) >= (8, 0)
        return cls(device, torch.bfloat16 if has_bf16 else torch.float16)

    def mixed_precision(self) -> torch.autocast:
        mixed = self.precision != torch.float32
        return torch.autocast(self.device.type, self.precision if mixed else None, enabled=mixed)

    def gradient_scaler(self) -> torch.GradScaler:
        """Small gradients would round to zero in float16. In other precisions it does nothing."""
        return torch.GradScaler(self.device.type, enabled=self.precision == torch.float16)

    def __str__(self) -> str:
        is_gpu, precision = self.device.type == "cuda", str(self.precision).removeprefix("torch.")
        cpu = f"{torch.get_num_threads()} CPU threads"
        return f"{torch.cuda.get_device_name(self.device) if is_gpu else cpu}, {precision}"


def _check_gpu(device: torch.device) -> None:
    """torch lists a GPU for which it has no kernels, and fails only at the first sum."""
    advice = "or train with --device cpu"
    if not torch.version.cuda:
        raise PlotcamError(f"torch {torch.__version__} has no CUDA: install one that has, {advice}")
    if (device.index or 0) >= (count := torch.cuda.device_count()):
        raise PlotcamError(
            f"there is no {device}: torch finds {count} GPUs. Check that the driver supports "
            f"CUDA {torch.version.cuda}, {advice}"
        )
    try:
        torch.ones(2, device=device).sum().item()
    except RuntimeError as error:
        major, minor = torch.cuda.get_device_capability(device)
        raise PlotcamError(
            f"torch {torch.__version__} cannot run on the {torch.cuda.get_device_name(device)} "
            f"(sm_{major}{minor}): it was built for {', '.join(torch.cuda.get_arch_list())}, and "
            f"says '{str(error).splitlines()[0]}'. Install a build for this GPU, {advice}"
        ) from error
