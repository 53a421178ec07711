"""`plotcam train`: the workstation's commands."""

import logging

import click

from plotcam.cli.train import idc, wilt


@click.group(
    commands=[
        idc.idc,
        wilt.wilt,
        wilt.evaluate,
        wilt.export,
        wilt.sweep,
        wilt.agreement,
        wilt.fetch,
        wilt.bundle,
    ]
)
def train() -> None:
    """Fit, evaluate and export models.

    LABELS is a table of file, rating and, if known, plot and time; or class folders 0 to 4.
    """
    logging.basicConfig(format="%(message)s")
    logging.getLogger("plotcam").setLevel(logging.INFO)
