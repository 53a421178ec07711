import csv

import numpy as np
import pytest

from plotcam.core.images import read_frame
from plotcam.wilt.assess import assess
from plotcam.wilt.model import bundled_model
from plotcam.wilt.synthetic import draw_canopy
from plotcam.wilt.view import follow_view


def moves(frames, state=None):
    """The indexes of the frames that report a move."""
    reported = []
    for index, frame in enumerate(frames):
        state, moved = follow_view(state, frame)
        reported += [index] * moved
    return reported


@pytest.mark.parametrize(
    ("plot", "days", "hours"),
    [
        ("14-198", ["08-13"], [11]),
        ("15-29", ["08-13"], [11, 14]),  # it was turned again at 14:00
        ("16-60", ["08-13"], [11]),
        ("3-106", ["08-12", "08-13"], [11]),
        ("5-180", ["08-12", "08-13"], [11]),
        ("5-27", ["08-13"], [11]),
        ("4-228", ["08-12", "08-13"], []),
        ("7-130", ["08-13"], []),  # its view shifted by under 5 % of the width
        ("10-87", ["09-18", "09-19", "09-20", "09-21", "09-22"], []),
        ("10-87", ["08-30", "08-31"], []),
    ],
)
def test_real_re_aiming_is_reported_once_and_wind_never(data, plot, days, hours):
    with (data / "wilt/labels.csv").open() as file:
        rows = [r for r in csv.DictReader(file) if r["plot"] == plot and r["time"][5:10] in days]
    day = [(row["time"], read_frame(data / "wilt" / row["file"])) for row in rows]
    times, frames = zip(
        *sorted(shot for shot in day if assess(shot[1], bundled_model()).score), strict=True
    )
    assert [times[index][5:13] for index in moves(frames)] == [f"08-13T{hour}" for hour in hours]


@pytest.mark.parametrize("plot", ["5-180", "5-27", "14-198", "7-130"])
def test_a_canopy_that_stays_as_a_storm_left_it_is_no_move(data, plot):
    paths = sorted((data / "wilt/frames").glob(f"{plot}_13_08_2019_1[2-9]*"))
    evening = paths[-8:]
    assert moves(map(read_frame, paths + evening[::-1] + evening)) == []


def canopies(seed, count):
    return [draw_canopy(1, seed, moment=moment) for moment in range(count)]


def test_a_shifted_view_is_reported_on_its_third_frame():
    frames = canopies(1, 14)
    assert moves(frames[:6] + [np.roll(frame, 80, axis=1) for frame in frames[6:]]) == [8]


def test_a_return_to_the_old_view_is_no_move_but_a_second_knock_is():
    shifts_px = [0] * 6 + [80] * 6 + [8] * 6 + [80] * 6
    frames = [
        np.roll(frame, shift_px, axis=1)
        for frame, shift_px in zip(canopies(1, 24), shifts_px, strict=True)
    ]
    assert moves(frames) == [8, 20]


def test_another_scene_is_reported_once():
    assert moves(canopies(1, 6) + canopies(2, 20)) == [8]


def test_a_passing_obstruction_is_no_move():
    frames = canopies(1, 10)
    assert moves([*frames[:5], *canopies(2, 2), *frames[5:]]) == []


def test_wilting_and_changing_light_are_no_move():
    day = np.sin(np.linspace(0, np.pi, 24))
    assert (
        moves(draw_canopy(4 * x, 1, light=0.5 + x / 2, moment=i) for i, x in enumerate(day)) == []
    )


@pytest.mark.parametrize("state", [b"", b"junk", b"\x81\xa1v\x02"])
def test_a_damaged_state_starts_afresh(state):
    frame = draw_canopy(1, 1)
    assert follow_view(state, frame) == follow_view(None, frame)
