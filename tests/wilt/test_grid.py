import pytest

from plotcam.wilt.grid import PatchGrid

SIZES = [(40, 40), (40, 80), (80, 80), (80, 120), (120, 120), (120, 160)]


@pytest.mark.parametrize(
    ("overlap", "counts"),
    [
        (0, [192, 96, 48, 30, 20, 16]),
        (0.25, [315, 150, 70, 42, 30, 25]),
        (0.4, [494, 228, 108, 72, 48, 36]),
    ],
)
def test_patch_counts_are_those_of_table_6(overlap, counts):
    assert [PatchGrid(*size, overlap).count for size in SIZES] == counts


def test_the_default_patches_cover_440_by_570():
    grid = PatchGrid()
    assert grid.shape == (7, 6)
    assert (grid.tops[-1] + grid.height, grid.lefts[-1] + grid.width) == (440, 570)
    assert (grid.centres_y[0], grid.centres_x[0]) == (40, 60)
