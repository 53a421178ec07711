import numpy as np
import pytest

from plotcam.core.errors import PlotcamError
from plotcam.core.images import read_frame
from plotcam.wilt.grid import PatchGrid
from plotcam.wilt.maps import WILT_COLOURS, attention_map, heat_map, wilt_colours, wilt_field
from plotcam.wilt.region import Region
from tests.support.not_wilt import unseen_grounds


@pytest.fixture(scope="module")
def canopy(data):
    """A real frame that shows leaves all over."""
    return read_frame(data / "wilt/frames/16-60_22_08_2019_09_00_51.jpg")


def is_tinted(picture):
    return np.ptp(picture[:480], axis=2) > 10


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


def test_the_scale_is_fixed_and_darkens_with_wilt(canopy):
    assert np.abs(wilt_colours(range(5)) - np.array(WILT_COLOURS)).max() <= 1
    tints = [heat_map(canopy, np.full((7, 6), wilt)).mean((0, 1)) for wilt in np.linspace(0, 4, 9)]
    assert (np.diff(np.dot(tints, (0.3, 0.59, 0.11))) < 0).all()


def test_the_legend_runs_through_the_whole_scale(canopy):
    bar = heat_map(canopy, one_hot_patch())[495].tolist()
    assert bar.index(list(WILT_COLOURS[0])) < bar.index(list(WILT_COLOURS[4]))


def test_only_the_region_is_tinted(canopy):
    assert is_tinted(heat_map(canopy, one_hot_patch())).mean() > 0.9
    tinted = is_tinted(heat_map(canopy, one_hot_patch(), Region(0.5, 0, 1, 0.5)))
    assert tinted[:240, 320:].mean() > 0.9
    assert tinted.sum() == tinted[:240, 320:].sum()


def test_the_ground_stays_grey(data, canopy):
    for ground in unseen_grounds(data).values():
        frame = np.hstack([canopy[:, :400], ground[:, 400:]])
        tinted = is_tinted(heat_map(frame, np.full((7, 6), 2)))
        assert tinted[:, :380].mean() > 0.9
        assert tinted[:, 420:].mean() < 0.05


def test_attention_is_each_patch_times_its_score(canopy):
    lit, full = (
        attention_map(canopy, patches) for patches in (one_hot_patch(), np.full((7, 6), 4))
    )
    alone, shared_by_two, by_four = (
        np.s_[140:180, 300:360],
        np.s_[120:140, 300:360],
        np.s_[120:140, 270:300],
    )
    shares = [lit[part].sum() / full[part].sum() for part in (alone, shared_by_two, by_four)]
    assert shares == pytest.approx([1, 1 / 2, 1 / 4], abs=0.01)
    assert lit.sum() == lit[120:200, 270:390].sum()


def test_another_grid_must_be_named(canopy):
    patches, grid = np.full((2, 2), 2.0), PatchGrid(240, 320, 0)
    with pytest.raises(PlotcamError, match=r"\(7, 6\)"):
        heat_map(canopy, patches)
    half, full = (attention_map(canopy, scores, grid=grid) for scores in (patches, 2 * patches))
    assert half.sum() / full.sum() == pytest.approx(0.5, abs=0.01)
