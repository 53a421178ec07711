import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from plotcam.train.wilt.heads import BinaryHead, Head, OpenEndedHead, TorchHead
from plotcam.train.wilt.last_layer import LinearHead, Restraint, Statistics, refit
from plotcam.train.wilt.networks import build_network
from plotcam.train.wilt.options import Network, Pooling, Settings
from plotcam.train.wilt.trunks import MobileTrunk, Texture
from plotcam.wilt.grid import PatchGrid

GRID = PatchGrid()


def random(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def noise_frame():
    return torch.from_numpy(np.random.default_rng(0).integers(0, 128, (1, 480, 640, 3), "u1"))


@pytest.mark.parametrize(
    ("network", "count"),
    [(Network.PAPER, 12_667_349), (Network.DENSENET121, 7_544_965), (Network.VIT, 85_802_501)],
)
def test_parameter_counts_are_those_of_table_2(network, count):
    with torch.device("meta"):
        built = build_network(Settings(network, pretrained=False))
    assert sum(tensor.numel() for tensor in built.parameters()) == count


@pytest.mark.parametrize("kind", [Head, BinaryHead, OpenEndedHead])
@pytest.mark.parametrize("pooling", Pooling)
def test_the_order_of_patches_does_not_matter(kind, pooling):
    head, bags = kind(8, pooling, GRID), random(3, 42, 8)
    torch.testing.assert_close(head(bags[:, torch.randperm(42)]), head(bags))


def test_pooling_follows_equations_1_to_3():
    bag = random(42, 8)
    for pooling, pool in [(Pooling.MEAN, torch.mean), (Pooling.MAX, torch.max)]:
        head = Head(8, pooling, GRID)
        torch.testing.assert_close(head(bag[None])[0], pool(4 * head.linear(bag).sigmoid()))
    head = Head(8, Pooling.ATTENTION, GRID)
    v, w = head.attention.parameters()
    weights = (w @ (v @ bag.T).tanh()).exp()
    pooled = (weights / weights.sum()) @ bag
    torch.testing.assert_close(head(bag[None]), 4 * head.linear(pooled)[0].sigmoid())


@given(st.floats(-10, 10), st.floats(0, 30), st.integers(0, 1000))
def test_patches_end_within_the_scale_and_their_mean_is_the_score(centre, spread, seed):
    head = OpenEndedHead(1, Pooling.MEAN, GRID).requires_grad_(False)
    head.linear.weight.fill_(spread), head.linear.bias.fill_(centre)
    bags = random(1, 42, 1, seed=seed)
    score, patches = head.explain(bags)
    assert 0 <= patches.min() <= patches.max() <= 4
    assert float(patches.mean()) == pytest.approx(float(score), abs=1e-4)
    assert score == head(bags).clamp(0, 4)


def test_only_overshooting_an_end_of_the_scale_is_free():
    losses = OpenEndedHead(1, Pooling.MEAN, GRID).losses(
        torch.tensor([-1.0, 5.0, -1.0, 1.0]), torch.tensor([0, 4, 1, 0])
    )
    assert losses.tolist() == [0, 0, 1.75, 0.75]


@torch.no_grad()
def test_mobiles_mean_over_its_patches_is_the_same_at_any_grid():
    trunk = MobileTrunk(GRID, pretrained=True)
    usual = trunk(noise_frame()).mean(1)
    trunk.grid = PatchGrid(40, 40, 0.4)
    torch.testing.assert_close(trunk(noise_frame()).mean(1), usual, atol=1e-3, rtol=0)


def test_texture_ignores_exposure():
    frame = noise_frame()
    dim, bright = Texture()(frame), Texture()(2 * frame)
    assert np.corrcoef(dim.ravel(), bright.ravel())[0, 1] > 0.999
    assert 1 <= bright.std() / dim.std() < 1.15


@torch.no_grad()
def test_the_rearranged_trunk_is_still_mobilenet():
    frame, trunk = noise_frame(), MobileTrunk(GRID, pretrained=True)
    source = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True).eval()
    grey = trunk.texture(frame)[:, None].expand(-1, 3, -1, -1)
    maps = source.blocks[:3](source.bn1(source.conv_stem(grey)))
    pixels = functional.interpolate(maps, (480, 640))[0]
    patches = trunk(frame)[0, :, :32]
    first, fourteenth = pixels[:, :80, :120].mean((1, 2)), pixels[:, 120:200, 90:210].mean((1, 2))
    torch.testing.assert_close(patches[13] - patches[0], fourteenth - first, atol=2e-3, rtol=0)
    torch.testing.assert_close(patches.mean(0), pixels.mean((1, 2)), atol=2e-3, rtol=0)


@pytest.mark.parametrize("head", [LinearHead(), TorchHead(OpenEndedHead(6, Pooling.MEAN, GRID))])
def test_refitting_finds_the_rule_unless_restrained(head):
    ratings, start = np.arange(100) % 5, np.full(7, 0.1)
    bags = (0.1 * random(100, 42, 6) + 50 * random(100, 1, 6, seed=1)).numpy()
    bags[..., 0] = 7 + 0.01 * ratings[:, None]
    bags = np.stack(list(map(head.condensed, bags)))

    def scores(restraint):
        layer = refit(head, start, bags[:, None], ratings, Statistics.of(bags), restraint)
        return head.scores(layer, bags)

    assert scores(Restraint(weights=1e-4)).clip(0, 4).round().tolist() == ratings.tolist()
    held = scores(Restraint(1e-4, scores=1e3, level=1e3))
    assert held == pytest.approx(head.scores(start, bags), abs=0.01)


def test_the_linear_head_has_the_gradient_that_torch_finds():
    layer, bags, ratings = random(7).numpy(), random(50, 1, 6, seed=1).numpy(), np.arange(50) % 5
    ours, torchs = (
        head.error(layer, bags, ratings, shares=np.linspace(0, 0.04, 50))
        for head in (LinearHead(), TorchHead(OpenEndedHead(6, Pooling.MEAN, GRID)))
    )
    assert np.hstack(ours) == pytest.approx(np.hstack(torchs), abs=1e-5)
