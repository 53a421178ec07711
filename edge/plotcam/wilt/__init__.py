"""Rating leaf wilt in one frame."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from plotcam.wilt.model import Score, WiltModel

__all__ = ["Score", "WiltModel"]


def __getattr__(name: str) -> object:
    """Import on first use: the daemon needs parts of this package, but not numpy's memory."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from plotcam.wilt import model

    return getattr(model, name)
