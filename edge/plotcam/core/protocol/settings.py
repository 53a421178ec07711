"""What the hub may set on a camera. Nothing here can cut a camera off from it."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from msgspec import Meta, Struct

from plotcam.core.plot_views import View, check_views
from plotcam.core.protocol.reading import Instant

AUTOFOCUS = "auto"
LONGEST_AWAKE = timedelta(hours=24)


class Settings(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Each replaces the key of its name under `[capture]`. None leaves the camera its own."""

    # Any shorter fills a card in days, and any longer may have no slot in daylight.
    interval_s: Annotated[int, Meta(ge=60, le=3600)] | None = None
    views: tuple[View, ...] | None = None
    rotate_deg: Literal[0, 90, 180, 270] | None = None
    focus_m: Annotated[float, Meta(ge=0.1, le=100)] | Literal["auto"] | None = None
    colour_shares: bool | None = None
    awake_until: Instant | None = None  # a `once` camera does not power off before then

    def __post_init__(self) -> None:
        check_views(self.views or ())

    def keeps_awake_at(self, now: datetime) -> bool:
        """A clock that is far behind must not keep a camera awake until its battery is flat."""
        if self.awake_until is None:
            return False
        return timedelta(0) < self.awake_until - now <= LONGEST_AWAKE + timedelta(hours=1)
