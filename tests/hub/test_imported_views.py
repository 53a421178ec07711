"""Imported frames get their season's place, and are watched for moved views as a camera's are."""

from datetime import timedelta

import pytest

from plotcam.core.errors import PlotcamError
from plotcam.core.images import encode_jpeg
from plotcam.hub.trial.seasons import season_summaries
from plotcam.wilt.synthetic import draw_canopy
from tests.support.trial import NOON, exported, held

ZONE = "--timezone", "America/New_York"


def save(folder, scene, start, count):
    """Under names whose order is not that of their times across a month's end."""
    folder.mkdir(exist_ok=True)
    for n in range(count):
        at = start + timedelta(minutes=15 * n)
        frame = encode_jpeg(draw_canopy(1, scene, moment=n), at)
        (folder / f"3-106_{at:%d_%m_%Y_%H_%M_%S}.jpg").write_bytes(frame)
    return folder


def moves(store):
    return [row["taken_at"][:16] for row in exported(store, "readings") if row["moved"]]


@pytest.mark.parametrize("imports", [1, 2])
def test_a_view_that_moved_overnight_is_marked_and_named(store, command, tmp_path, imports):
    evening = NOON.replace(day=31)
    first = save(tmp_path / "1", 1, evening, 4)
    last = save(tmp_path / str(imports), 2, evening + timedelta(days=1), 4)
    said = [command("import", "frames", one, *ZONE).stderr for one in dict.fromkeys([first, last])]
    assert moves(store) == ["2026-09-01T17:45"]
    assert "plot 3-106 at 2026-09-01 17:45" in said[-1]


def test_a_place_goes_to_the_frames_season_and_is_undone_with_them(store, command, tmp_path):
    command("import", "frames", save(tmp_path / "new", 1, NOON, 1), *ZONE)
    old = save(tmp_path / "old", 2, NOON.replace(year=2019), 1)
    with pytest.raises(PlotcamError, match="to the west is negative"):
        command("import", "frames", old, "--latitude", 35.2, "--longitude", 79.7)
    assert held(store) == 1
    command("import", "frames", old, "--latitude", 35.2, "--longitude", -79.7)
    assert [(one.name, one.longitude) for one in season_summaries(store)] == [
        ("2019", -79.7),
        ("2026", None),
    ]
    command("undo")
    assert [(one.name, one.longitude) for one in season_summaries(store)] == [("2026", None)]
