"""The model that comes with plotcam, and the names that stand for it wherever a file is taken."""

from pathlib import Path

BUNDLED = Path(__file__).with_name("wilt.onnx")
# Its network is both the most accurate and the fastest that we have, so all names mean one file.
NAMES = ("bundled", "accurate", "fast")
MODEL_CHOICES = "bundled|FILE"  # for a command's help


def model_path(choice: Path | str | None = None) -> Path:
    """The file that a name or a path means. A file called `fast` is `./fast`, or a `Path`."""
    return BUNDLED if choice is None or choice in NAMES else Path(choice)
