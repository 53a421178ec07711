"""The copy of plotcam's source that cameras install from, and whose scripts do the work."""

import tarfile
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Self

from plotcam.core.errors import PlotcamError

# deploy/upgrade.yml ships the same.
_INSTALLED = ("pyproject.toml", "README.md", "deploy", "edge", "systemd", "train")


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def find(cls, given: Path | None) -> Self:
        """By default the one that this code runs from, or else the current folder."""
        for root in [given] if given else [Path(__file__).parents[3], Path.cwd()]:
            if all((root / name).exists() for name in _INSTALLED):
                return cls(root.absolute())
        raise PlotcamError(
            f"{given or 'this folder'} is not a copy of plotcam's repository, "
            "which each card must carry: name one with --repository"
        )

    def script(self, name: str) -> Path:
        return self.root / "deploy" / name

    @cached_property
    def archive(self) -> bytes:
        """All that `deploy/install.sh` needs, as a .tar.gz."""
        content = BytesIO()
        with tarfile.open(fileobj=content, mode="w:gz", compresslevel=1) as archive:
            for name in _INSTALLED:
                archive.add(self.root / name, name, filter=self._if_source)
        return content.getvalue()

    def _if_source(self, member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        """`broker.sh` writes logins into the current folder, which may have been in here."""
        path = self.root / member.name
        is_login = (path / "mqtt-password").exists()
        return None if is_login or path.name == "__pycache__" else member
