"""What the daemon asks of its worker, and the answers. Both import this, so it imports little."""

from datetime import datetime
from typing import Any, Protocol

from msgspec import Struct

from plotcam.core.errors import PlotcamError
from plotcam.core.quality import Reason
from plotcam.wilt.region import Region

SCORER_DEADLINE_S = 60


class Shoot(Struct, frozen=True, kw_only=True, tag=True):
    """Take a frame, and save it at `path`."""

    source: str
    number: int  # of shots before this one: a replay's place
    taken_at: datetime
    path: str
    timeout_s: int = 60
    rotate_deg: int = 0
    focus_m: float | None = None


class Assess(Struct, frozen=True, kw_only=True, tag=True):
    """Gate and score the saved frame at `path`."""

    path: str
    model_path: str | None
    region: Region | None = None
    colour_shares: bool = False
    view: bytes | None = None  # the view tracker's state, empty at first; None to leave it out


class SelfTest(Struct, frozen=True, tag=True):
    """Load a model, which tests itself, and answer with its id."""

    model_path: str | None


Job = Shoot | Assess | SelfTest


def deadline_s(job: Job) -> int:
    return job.timeout_s if isinstance(job, Shoot) else SCORER_DEADLINE_S


class Assessed(Struct, frozen=True, kw_only=True, tag=True):
    model: str
    digest: str  # of the pixels
    fields: dict[str, Any]  # of the frame's reading
    view: bytes | None = None
    moved: bool = False


class Failed(Struct, frozen=True, tag=True):
    reason: Reason
    detail: str
    model_refused: bool = False


Answer = Assessed | Failed | str | None


class JobError(PlotcamError):
    def __init__(self, reason: Reason, detail: str, model_refused: bool = False) -> None:
        super().__init__(detail)
        self.reason = reason
        self.model_refused = model_refused


class Worker(Protocol):
    """Holds the camera and the model. Each job may raise JobError."""

    def shoot(self, job: Shoot) -> None: ...

    def assess(self, job: Assess) -> Assessed: ...

    def self_test(self, job: SelfTest) -> str: ...

    def wake(self) -> None:
        """Get ready for a job, without waiting."""

    def rest(self) -> None:
        """Give back all memory until the next job."""
