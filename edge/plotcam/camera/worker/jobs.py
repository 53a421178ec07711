"""What the daemon asks of its worker, and the answers. Both import this, so it imports little."""

from datetime import datetime
from typing import Any, Protocol

from msgspec import Struct

from plotcam.core.errors import PlotcamError
from plotcam.core.plot_views import View
from plotcam.core.quality import Reason
from plotcam.wilt.region import Region

SCORER_DEADLINE_S = 60


class Cut(Struct, frozen=True):
    """A frame to make of a still: one view of it, or else its middle."""

    path: str
    view: View | None = None


class Shoot(Struct, frozen=True, kw_only=True, tag=True):
    """Take one still, and save what is made of it."""

    source: str
    number: int  # of shots before this one: a replay's place
    taken_at: datetime
    cuts: list[Cut]
    overview_path: str | None = None  # for a small copy of the whole still
    timeout_s: int = 60
    rotate_deg: int = 0
    focus_m: float | None = None

    @property
    def needs_whole_still(self) -> bool:
        """Every pixel that the sensor has, where one frame would take far fewer."""
        return bool(self.overview_path) or any(cut.view for cut in self.cuts)


class Assess(Struct, frozen=True, kw_only=True, tag=True):
    """Gate and score the saved frame at `path`."""

    path: str
    model_path: str | None
    region: Region | None = None
    colour_shares: bool = False
    tracker: bytes | None = None  # the state that notices a move, empty at first; None to skip that


class SelfTest(Struct, frozen=True, tag=True):
    """Load a model, which tests itself, and answer with its id."""

    model_path: str | None


Job = Shoot | Assess | SelfTest


def deadline_s(job: Job) -> int:
    return job.timeout_s if isinstance(job, Shoot) else SCORER_DEADLINE_S


class Still(Struct, frozen=True, tag=True):
    """The size in pixels of what the camera gave, once upright."""

    height: int
    width: int


class Assessed(Struct, frozen=True, kw_only=True, tag=True):
    model: str
    digest: str  # of the pixels
    fields: dict[str, Any]  # of the frame's reading
    tracker: bytes | None = None
    moved: bool = False


class Failed(Struct, frozen=True, tag=True):
    reason: Reason
    detail: str
    model_refused: bool = False


Answer = Still | Assessed | Failed | str


class JobError(PlotcamError):
    def __init__(self, reason: Reason, detail: str, model_refused: bool = False) -> None:
        super().__init__(detail)
        self.reason = reason
        self.model_refused = model_refused


class Worker(Protocol):
    """Holds the camera and the model. Each job may raise JobError."""

    def shoot(self, job: Shoot) -> Still: ...

    def assess(self, job: Assess) -> Assessed: ...

    def self_test(self, job: SelfTest) -> str: ...

    def wake(self) -> None:
        """Get ready for a job, without waiting."""

    def rest(self) -> None:
        """Give back all memory until the next job."""
