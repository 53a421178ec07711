"""What a photo's colours rest on. This loads no OpenCV, so that a ranking can say it."""

from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from enum import StrEnum

MAX_PAUSE = timedelta(hours=2)  # ends a walk: the ground may have dried, or be another field's


class Anchor(StrEnum):
    CHART = "chart"
    HEALTHY = "healthy"  # a plot that the user named
    WALK = "walk"  # its own middle
    CAMERA = "camera"  # the user vouches for the colours
    NONE = "none"


ANCHOR_NAMES: dict[str, str] = {
    Anchor.CHART: "a colour chart",
    Anchor.HEALTHY: "a healthy plot",
    Anchor.WALK: "the walk's middle",
    Anchor.CAMERA: "the camera's own colours",
    Anchor.NONE: "nothing",
}
TRUSTED_ANCHORS = (Anchor.CHART, Anchor.CAMERA)


def anchors_summary(anchors: Iterable[str | None]) -> str | None:
    """One line on what some photos' colours rest on."""
    counts = Counter(anchors)
    parts = [f"{counts[one]:,} on {name}" for one, name in ANCHOR_NAMES.items() if counts[one]]
    return f"White balance anchored: {', '.join(parts)}" if parts else None
