"""`plotcam run`. It alone does without Typer, whose 13 MB the daemon would hold all season."""

import argparse
import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from plotcam.camera.daemon import Daemon

CONFIG_VARIABLE = "PLOTCAM_CONFIG"
CONFIG_HELP = "The config. Default: camera.toml here, else in /etc/plotcam."


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="plotcam run", description="Shoot, score and publish at every slot, until stopped."
    )
    default = os.environ.get(CONFIG_VARIABLE) or None
    parser.add_argument("--config", type=Path, metavar="FILE", default=default, help=CONFIG_HELP)
    with open_daemon(parser.parse_args(arguments).config) as daemon:
        from plotcam.camera import service

        service.run(daemon)


def open_daemon(path: Path | None) -> "Daemon":
    from plotcam.camera.child import ChildWorker
    from plotcam.camera.config import load_config

    config = load_config(path)
    config.check_inputs()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("plotcam").setLevel(logging.INFO)
    worker = ChildWorker()
    worker.wake()  # its imports overlap ours
    from plotcam.camera.clock import SystemClock
    from plotcam.camera.daemon import Daemon

    return Daemon(config, SystemClock(has_rtc=config.station.clock == "rtc"), worker)
