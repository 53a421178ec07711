"""Passwords kept in files: one that the user names, or one that systemd hands to the service."""

import os
from pathlib import Path

from plotcam.core.errors import PlotcamError

MQTT_PASSWORD = "mqtt-password"
WEB_PASSWORD = "web-password"


def read_password(file: Path | None, credential: str = "") -> str | None:
    """The password in `file`, or with no file, in the systemd credential of that name."""
    if file is None:
        folder = os.environ.get("CREDENTIALS_DIRECTORY")
        if not (folder and credential) or not Path(folder, credential).exists():
            return None
        file = Path(folder, credential)
    try:
        return file.read_text("utf-8-sig").rstrip("\r\n") or None
    except (OSError, UnicodeError) as error:
        raise PlotcamError(f"cannot read a password from {file}: {error}") from error
