"""From rated frames to a trained network, and to its int8 graph."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor

from plotcam.core.images import RGB
from plotcam.train.wilt.checkpoints import load_tensors, save_tensors
from plotcam.train.wilt.export import float_graph, quantized
from plotcam.train.wilt.heads import Head, OpenEndedHead, head_for
from plotcam.train.wilt.last_layer import Restraint, Statistics, solve, undo_hedging
from plotcam.train.wilt.loop import Job, fit
from plotcam.train.wilt.model_file import HEAD, RATER, STATISTICS, runnable, store_arrays
from plotcam.train.wilt.networks import MilNetwork, RatingNetwork, build_network
from plotcam.train.wilt.options import Settings
from plotcam.train.wilt.views import ALL_VIEWS, Embedder, embed_views, embedder_of
from plotcam.wilt.look import Floats

_CALIBRATION_FRAMES = 64
_ROUGH_VIEWS = 2


class Trained(NamedTuple):
    int8: onnx.ModelProto
    float32: onnx.ModelProto | None  # a bundled trunk comes in int8 only
    losses: list[float]  # of each epoch
    spread: float  # see `undo_hedging`


class _Build(NamedTuple):
    """A trunk in one precision, and its embeddings of the frames that a head is fitted on."""

    graph: onnx.ModelProto
    views: Tensor  # frames x views x patches x features


class Trainer:
    """Trains the networks of one run. A bundled network's `trunk` is the graph of its file."""

    def __init__(self, settings: Settings, trunk: onnx.ModelProto | None, folder: Path) -> None:
        self._settings, self._trunk, self._folder = settings, trunk, folder
        self._frozen: dict[int, list[_Build]] = {}

    def network(self, job: Job) -> tuple[RatingNetwork, list[float]]:
        """The trained network, and each epoch's loss."""
        network = self._untrained(job).to(job.hardware.device)
        if job.recipe.head_restraint and isinstance(network, MilNetwork):
            # A random head would wreck the pretrained trunk in the first steps.
            views = _views(_torch_embedder(network, job), network.head, job, _ROUGH_VIEWS)
            restraint = Restraint(job.recipe.head_restraint)
            ratings = job.data.ratings[job.indices]
            solve(network.head, views.to(job.hardware.device), ratings, restraint)
        return network, fit(network, job)

    def graphs(self, job: Job) -> Trained:
        losses: list[float] = []
        if job.recipe.head_restraint and not job.recipe.epochs:
            builds = self._shared_builds(job)
            head = head_for(self._settings, builds[0].views.shape[-1])
        else:
            network, losses = self.network(job)
            assert isinstance(network, MilNetwork)
            builds, head = _builds(network, job), network.head
        # Rounding shifts the embeddings a little, so each build gets a head of its own.
        spreads = [_store_head(build, head, job) for build in builds]
        int8, *float32 = (build.graph for build in builds)
        return Trained(int8, float32[0] if float32 else None, losses, spreads[0])

    def _untrained(self, job: Job) -> RatingNetwork:
        torch.manual_seed(job.seed)
        return build_network(self._settings).eval()

    def _shared_builds(self, job: Job) -> list[_Build]:
        """A frozen trunk learns nothing from any split, so all of them share its embeddings."""
        if job.seed not in self._frozen:
            everything = replace(job, indices=np.arange(len(job.data.labels)))
            self._frozen = {job.seed: self._frozen_builds(everything)}
        builds = self._frozen[job.seed]
        return [_Build(copy.deepcopy(graph), views[job.indices]) for graph, views in builds]

    def _frozen_builds(self, job: Job) -> list[_Build]:
        if self._trunk is None:
            network = self._untrained(job)
            assert isinstance(network, MilNetwork)
            return _builds(network, job)
        store_arrays(self._trunk, RATER, {"offset": np.float32(0)})
        if not (file := self._folder / f"embeddings-{job.seed}.pt").exists():
            embedder = embedder_of(runnable(self._trunk, self._settings.grid))
            views = embed_views(embedder, job.data, job.indices, ALL_VIEWS, job.seed, job.progress)
            save_tensors(file, {"views": views})
        return [_Build(self._trunk, load_tensors(file)["views"])]


def _builds(network: MilNetwork, job: Job) -> list[_Build]:
    """The network in int8, and in float."""
    sample = np.random.default_rng(job.seed).permutation(job.indices)[:_CALIBRATION_FRAMES]
    graph, head = float_graph(network), network.head
    count = ALL_VIEWS if job.recipe.head_restraint else 1
    return [
        _Build(build, _views(runnable(build, head.grid).embed, head, job, count))
        for build in (quantized(graph, (job.data.frames[index] for index in sample)), graph)
    ]


def _store_head(build: _Build, head: Head, job: Job) -> float:
    """Store the head, solved if the recipe says so, and what adapting needs. Return the spread."""
    spread = 1.0
    if job.recipe.head_restraint and isinstance(head, OpenEndedHead):
        views, ratings = build.views.to(job.hardware.device), job.data.ratings[job.indices]
        plots = [job.data.labels[index].plot for index in job.indices]
        restraint = Restraint(job.recipe.head_restraint)
        solve(head.to(views.device), views, ratings, restraint)
        spread = undo_hedging(head, views, ratings, plots, restraint)
    store_arrays(build.graph, HEAD, head.cpu().state_dict())
    store_arrays(build.graph, STATISTICS, vars(Statistics.of(build.views)))
    return spread


def _views(embedder: Embedder, head: Head, job: Job, count: int) -> Tensor:
    def condensed(frame: RGB) -> Floats:
        return head.condensed(torch.from_numpy(embedder(frame))[None])[0].numpy()

    return embed_views(condensed, job.data, job.indices, count, job.seed, job.progress)


def _torch_embedder(network: MilNetwork, job: Job) -> Embedder:
    def embed(frame: RGB) -> Floats:
        with torch.no_grad(), job.hardware.mixed_precision():
            embeddings: Tensor = network.trunk(
                torch.tensor(frame[None], device=job.hardware.device)
            )
        return embeddings[0].float().cpu().numpy()

    return embed
