"""Which software is installed here."""

import hashlib
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    with suppress(metadata.PackageNotFoundError):
        found["plotcam"] = f"{metadata.version('plotcam')}+{_build()}"
    with suppress(metadata.PackageNotFoundError):
        found["onnxruntime"] = metadata.version("onnxruntime")
    return found


def _build() -> str:
    """A digest of the installed files: the version's number stays the same between releases."""
    record = metadata.distribution("plotcam").read_text("RECORD") or ""
    shipped = (line for line in record.splitlines() if line.startswith("plotcam/"))
    digests = sorted(line for line in shipped if "sha256=" in line)  # compiled files have none
    if not digests:
        return "editable"
    return hashlib.sha256("\n".join(digests).encode()).hexdigest()[:7]
