import numpy as np
import pytest

from plotcam.core.errors import PlotcamError
from plotcam.wilt.grid import PatchGrid
from plotcam.wilt.maps import WILT_COLOURS, attention_map, heat_map, wilt_colours, wilt_field
from plotcam.wilt.region import Region

GREY = np.full((480, 640, 3), 120, np.uint8)


def one_hot_patch():
    """Patch (2, 3) spans rows 120-200 and columns 270-390."""
    patches = np.zeros((7, 6))
    patches[2, 3] = 4
    return patches


def test_the_field_is_bilinear_between_patch_centres():
    field = wilt_field(one_hot_patch())
    assert field[160, 330] == pytest.approx(4, abs=0.1)
    assert field[190, 330] == pytest.approx(2, abs=0.1)
    assert field[190, 375] == pytest.approx(1, abs=0.1)
    assert field[220, 330] == field[160, 420] == 0


def test_the_scale_is_fixed_and_darkens_with_wilt():
    assert np.abs(wilt_colours(range(5)) - np.array(WILT_COLOURS)).max() <= 1
    tints = [heat_map(GREY, np.full((7, 6), wilt))[200, 300] for wilt in np.linspace(0, 4, 9)]
    assert (np.diff(np.dot(tints, (0.3, 0.59, 0.11))) < 0).all()


def test_the_legend_runs_through_the_whole_scale():
    bar = heat_map(GREY, one_hot_patch())[495].tolist()
    assert bar.index(list(WILT_COLOURS[0])) < bar.index(list(WILT_COLOURS[4]))


def test_only_what_counted_is_tinted():
    def tinted_box(picture):
        rows, columns = np.nonzero((picture[:480] != GREY).any(axis=2))
        return rows.min(), rows.max() + 1, columns.min(), columns.max() + 1

    assert tinted_box(heat_map(GREY, one_hot_patch())) == (0, 440, 0, 570)
    assert tinted_box(heat_map(GREY, one_hot_patch(), Region(0.5, 0, 1, 0.5))) == (0, 240, 320, 570)


def test_attention_is_each_patch_times_its_score():
    lit = attention_map(GREY, one_hot_patch())[..., 0]
    assert (lit[160, 330], lit[130, 330], lit[130, 280]) == (120, 60, 30)
    assert np.count_nonzero(lit) == 80 * 120


def test_another_grid_must_be_named():
    patches = np.full((2, 2), 2.0)
    with pytest.raises(PlotcamError, match=r"\(7, 6\)"):
        heat_map(GREY, patches)
    assert (attention_map(GREY, patches, grid=PatchGrid(240, 320, 0)) == 60).all()
