"""Cameras' logins at this machine's broker, which `deploy/broker.sh` keeps."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from plotcam.core.errors import PlotcamError
from plotcam.provision.repository import Repository


class Logins:
    def __init__(self, repository: Repository, root: Path | None = None) -> None:
        self._command = [str(repository.script("broker.sh"))]
        if root:
            self._command += ["--root", str(root.absolute())]
        self.names = set(self._run("list").split())
        self.url = self._run("url").strip()

    def enrol(self, field: str, camera: str, folder: Path) -> None:
        """Make `folder`, with the new login's password and the broker's certificate."""
        with TemporaryDirectory(dir=folder.parent) as scratch:
            self._run("enrol", field, camera, cwd=scratch)
            shutil.rmtree(folder, ignore_errors=True)  # of a login that was revoked
            Path(scratch, camera).rename(folder)

    def _run(self, *arguments: str, cwd: str | None = None) -> str:
        command = ["bash", *self._command, *arguments]
        result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        if result.returncode:
            raise PlotcamError(result.stderr.strip())
        return result.stdout
