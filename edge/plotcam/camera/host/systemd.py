"""Telling systemd how the service is doing."""

import logging
import math
import os
import socket

log = logging.getLogger(__name__)


def ping_interval_s() -> float:
    """How often the watchdog must hear from us: twice within the unit's `WatchdogSec`."""
    return float(os.environ.get("WATCHDOG_USEC", math.inf)) / 1e6 / 2


def notify(message: str) -> None:
    """Does nothing unless systemd is listening."""
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    if address.startswith("@"):  # the abstract namespace
        address = f"\0{address[1:]}"
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(message.encode(), address)
    except OSError as error:
        log.warning("cannot tell systemd %s: %s", message, error)
