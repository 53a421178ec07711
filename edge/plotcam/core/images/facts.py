"""A picture's plot and time, from its name and its EXIF together."""

from collections.abc import Collection
from pathlib import Path

from plotcam.core.filenames import NameFacts, NamePattern, parse_name
from plotcam.core.images.exif import exif_plot, exif_time


def picture_facts(
    path: Path, known_plots: Collection[str] = (), pattern: NamePattern | None = None
) -> NameFacts:
    """The user's `pattern` wins. Then a name's time beats EXIF's, unless its form is in doubt."""
    facts = parse_name(path, known_plots, pattern)
    if (facts.taken_at is None or facts.yields_to_exif) and (taken_at := exif_time(path)):
        facts = facts._replace(taken_at=taken_at, standard_time=False)
    if facts.plot is None:
        facts = facts._replace(plot=exif_plot(path))
    return facts
