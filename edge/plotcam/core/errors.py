"""The error that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class PlotcamError(Exception):
    """Something the user can mend. The message names the cause, and is shown with no traceback."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import inside the block into a message that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise PlotcamError(
            f"{purpose} needs the '{extra}' extra ({error.name} is not installed). "
            f"In plotcam's source folder, run: pip install '.[{extra}]'"
        ) from error
