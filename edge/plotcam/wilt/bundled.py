"""The models that come with plotcam, by the names that stand for them wherever a file is taken."""

from pathlib import Path

ACCURATE = "accurate"
FAST = "fast"
DEFAULT = ACCURATE
DEFAULT_ALIAS = "bundled"
NAMES = (ACCURATE, FAST, DEFAULT_ALIAS)
MODEL_CHOICES = f"{ACCURATE}|{FAST}|FILE"  # for a command's help


def model_path(choice: Path | str | None = None) -> Path:
    """The file that a name or a path means. A file called `fast` is `./fast`, or a `Path`."""
    if choice is None or choice == DEFAULT_ALIAS:
        choice = DEFAULT
    return Path(__file__).with_name(f"{choice}.onnx") if choice in NAMES else Path(choice)
