"""One network, from nothing to its int8 graph."""

import copy
from collections.abc import Callable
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
_RESTRAINT = Restraint(weights=0.02)
_VIEWS = 3  # of each frame, when the head is solved: itself, and augmented copies


class Graphs(NamedTuple):
    float32: onnx.ModelProto
    int8: onnx.ModelProto


def train(settings: Settings, job: Job) -> tuple[Rater, list[float]]:
    """The trained network, and each epoch's loss."""
    torch.manual_seed(job.seed)
    network = build_network(settings).to(job.hardware.device).eval()
    if job.recipe.solves_head and isinstance(network, MilNetwork) and not job.checkpoint.exists():
        # A random head would wreck the pretrained trunk in the first steps.
        [embeddings] = _embeddings(job, 2, _torch_embedder(network, job))
        _solve(network.head.cpu(), embeddings, job)
    return network, fit(network, job)


def graphs_of(network: Rater, job: Job) -> Graphs:
    """The network as it is and quantized; the second with the statistics that adapting needs."""
    assert isinstance(network, MilNetwork)
    sample = np.random.default_rng(job.seed).permutation(job.indices)[:_CALIBRATION_FRAMES]
    graph = float_graph(network)
    graphs = Graphs(graph, quantized(graph, job.data.frames[sample]))
    if job.recipe.solves_head:
        # Rounding shifts the embeddings a little, so each trunk gets a head that is fitted to it.
        found = _embeddings(job, _VIEWS, *map(_graph_embedder, graphs))
        for graph, embeddings in zip(graphs, found, strict=True):
            head = _solve(copy.deepcopy(network.head), embeddings, job)
            store_arrays(graph, HEAD, head.state_dict())
    else:
        found = _embeddings(job, 1, _graph_embedder(graphs.int8))
    store_arrays(graphs.int8, STATISTICS, vars(Statistics.of(found[-1])))
    return graphs


def _solve(head: Head, embeddings: Tensor, job: Job) -> Head:
    ratings = np.repeat(job.data.ratings[job.indices], len(embeddings) // len(job.indices))
    torch.nn.init.zeros_(head.linear.weight)
    torch.nn.init.constant_(head.linear.bias, 0.5)
    refit(head, embeddings, ratings, Statistics.of(embeddings), _RESTRAINT)
    return head


def _embeddings(job: Job, views: int, *embedders: Embedder) -> list[Tensor]:
    """From each embedder, the same views of each training frame, one after another."""

    def embed(index: int) -> list[list[NDArray[np.float32]]]:
        pictures = job.recipe.augmentation.views(job.data.frames[index], views, (job.seed, index))
        return [list(map(embedder, pictures)) for embedder in embedders]

    label = f"{job.name}, embedding"
    found = job.progress(map_in_order(embed, job.indices), label, len(job.indices))
    return [torch.from_numpy(np.concatenate(each)) for each in zip(*found, strict=True)]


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
