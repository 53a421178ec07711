"""Saving a training loop's state, so that it can go on after a cut, on any hardware."""

import io
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from plotcam.core.errors import PlotcamError
from plotcam.core.files import write_atomically

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    parts: Mapping[str, Any]  # each has a `state_dict`

    def save(self, losses: list[float]) -> None:
        """`losses` has one entry for each stretch of training that is done."""
        states = {name: part.state_dict() for name, part in self.parts.items()}
        save_tensors(self.path, states | {"losses": losses})

    def restore(self) -> list[float]:
        """Load the parts, if they were ever saved, and return the losses."""
        if not self.path.exists():
            return []
        states = load_tensors(self.path)
        for name, part in self.parts.items():
            if not states[name]:  # a gradient scaler that was not in use, which starts afresh
                continue
            try:
                part.load_state_dict(states[name])
            except (RuntimeError, ValueError) as error:
                raise PlotcamError(
                    f"{self.path} is of another version of this network: name a new run folder"
                ) from error
        log.info("resuming from %s", self.path)
        return list(states["losses"])


def save_tensors(path: Path, tensors: Mapping[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save(tensors, buffer)
    write_atomically(path, buffer.getvalue())


def load_tensors(path: Path) -> dict[str, Any]:
    return dict(torch.load(path, map_location="cpu", weights_only=True))
