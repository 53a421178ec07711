"""`plotcam hub`: a module for each command, or family of commands."""

import click

from plotcam.cli.hub import (
    backup,
    brapi,
    export,
    imports,
    report,
    rollout,
    run,
    season,
    settings,
    trial,
)


@click.group(
    commands=[
        backup.backup,
        brapi.brapi,
        export.export,
        imports.import_,
        imports.undo,
        report.report,
        rollout.deploy,
        rollout.key,
        rollout.models,
        rollout.rollback,
        run.run,
        season.season,
        settings.set_,
        settings.settings,
        trial.assign,
        trial.forget,
        trial.log,
    ]
)
def hub() -> None:
    """Collect a field's readings and rank its genotypes."""
