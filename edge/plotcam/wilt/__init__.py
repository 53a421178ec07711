"""Rating leaf wilt in one frame."""

from plotcam.wilt.model import Score, WiltModel

__all__ = ["Score", "WiltModel"]
