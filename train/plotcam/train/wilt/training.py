"""From rated frames to a trained network, and to its int8 graph."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor

from plotcam.core.images import RGB
from plotcam.core.parallel import map_in_order
from plotcam.train.wilt.export import float_graph, quantized
from plotcam.train.wilt.fitting import Job, fit
from plotcam.train.wilt.heads import Head
from plotcam.train.wilt.model_file import HEAD, STATISTICS, store_arrays
from plotcam.train.wilt.networks import MilNetwork, Rater, build_network
from plotcam.train.wilt.options import Settings
from plotcam.train.wilt.refit import Restraint, Statistics, refit
from plotcam.wilt.model import open_session

Embedder = Callable[[RGB], NDArray[np.float32]]

_CALIBRATION_FRAMES = 64
_RESTRAINT = Restraint(weights=0.005)
# Views of each frame when the head is solved: the frame itself, and augmented copies.
_ROUGH_VIEWS, _VIEWS = 2, 12
# A fitted head hedges towards the middle on a new plot, so scores are spread about this rating.
_STRETCH, _STRETCH_ABOUT = 1.15, 0.8


class Graphs(NamedTuple):
    float32: onnx.ModelProto
    int8: onnx.ModelProto


class _Embedded(NamedTuple):
    graph: onnx.ModelProto
    embeddings: Tensor  # frames x views x patches x features


class Trainer:
    """Trains the networks of one run."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._frozen: dict[int, list[_Embedded]] = {}

    def network(self, job: Job) -> tuple[Rater, list[float]]:
        """The trained network, and each epoch's loss."""
        network = self._untrained(job).to(job.hardware.device)
        if job.recipe.solves_head and isinstance(network, MilNetwork):
            # A random head would wreck the pretrained trunk in the first steps.
            embedder = _torch_embedder(network, job)
            [embeddings] = _embeddings(job, network.head, _ROUGH_VIEWS, [embedder])
            _solve(network.head.cpu(), embeddings, job)
        return network, fit(network, job)

    def graphs(self, job: Job) -> tuple[Graphs, list[float]]:
        """The trained network before and after quantizing, and each epoch's loss."""
        is_frozen = job.recipe.solves_head and not job.recipe.epochs
        network, losses = (self._untrained(job), []) if is_frozen else self.network(job)
        assert isinstance(network, MilNetwork)
        builds = self._shared(network, job) if is_frozen else _embedded(network, job)
        for graph, embeddings in builds:
            if job.recipe.solves_head:
                # Rounding shifts the embeddings a little, so each build gets a head of its own.
                _solve(network.head, embeddings, job)
                _stretch(network.head)
                store_arrays(graph, HEAD, network.head.state_dict())
            store_arrays(graph, STATISTICS, vars(Statistics.of(embeddings.flatten(0, 1))))
        return Graphs(*(build.graph for build in builds)), losses

    def _untrained(self, job: Job) -> Rater:
        torch.manual_seed(job.seed)
        return build_network(self._settings).eval()

    def _shared(self, network: MilNetwork, job: Job) -> list[_Embedded]:
        """A frozen trunk learns nothing from any split, so all of them share its embeddings."""
        if job.seed not in self._frozen:
            everything = replace(job, indices=np.arange(len(job.data.labels)))
            self._frozen = {job.seed: _embedded(network, everything)}
        return [
            _Embedded(copy.deepcopy(graph), embeddings[job.indices])
            for graph, embeddings in self._frozen[job.seed]
        ]


def _embedded(network: MilNetwork, job: Job) -> list[_Embedded]:
    sample = np.random.default_rng(job.seed).permutation(job.indices)[:_CALIBRATION_FRAMES]
    graph = float_graph(network)
    graphs = [graph, quantized(graph, job.data.frames[sample])]
    views = _VIEWS if job.recipe.solves_head else 1
    found = _embeddings(job, network.head, views, list(map(_graph_embedder, graphs)))
    return list(map(_Embedded, graphs, found))


def _solve(head: Head, embeddings: Tensor, job: Job) -> None:
    torch.nn.init.zeros_(head.linear.weight)
    torch.nn.init.constant_(head.linear.bias, 0.5)
    statistics = Statistics.of(embeddings.flatten(0, 1))
    refit(head, embeddings, job.data.ratings[job.indices], statistics, _RESTRAINT)


@torch.no_grad()
def _stretch(head: Head) -> None:
    head.linear.weight *= _STRETCH
    head.linear.bias.sub_(_STRETCH_ABOUT).mul_(_STRETCH).add_(_STRETCH_ABOUT)


def _embeddings(job: Job, head: Head, views: int, embedders: list[Embedder]) -> list[Tensor]:
    """From each embedder, the same views of the job's frames."""

    def embed(index: int) -> list[Tensor]:
        pictures = job.recipe.augmentation.views(job.data.frames[index], views, (job.seed, index))
        bags = (np.stack(list(map(embedder, pictures))) for embedder in embedders)
        return [head.condensed(torch.from_numpy(bag)) for bag in bags]

    found = job.progress(map_in_order(embed, job.indices), "Embedding", len(job.indices))
    return [torch.stack(each) for each in zip(*found, strict=True)]


def _torch_embedder(network: MilNetwork, job: Job) -> Embedder:
    def embed(frame: RGB) -> NDArray[np.float32]:
        with torch.no_grad(), job.hardware.mixed_precision():
            embeddings: Tensor = network.trunk(
                torch.tensor(frame[None], device=job.hardware.device)
            )
        return embeddings[0].float().cpu().numpy()

    return embed


def _graph_embedder(graph: onnx.ModelProto) -> Embedder:
    session = open_session(graph.SerializeToString())
    return lambda frame: session.run(["embeddings"], {"frame": frame})[0]
