"""From rated frames to a trained network, and to its int8 graph."""

import copy
import io
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch

from plotcam.core.files import write_atomically
from plotcam.core.images import RGB
from plotcam.train.wilt.export import float_graph, quantized
from plotcam.train.wilt.heads import Head, as_function, head_for
from plotcam.train.wilt.last_layer import (
    LinearHead,
    Restraint,
    Statistics,
    solve,
    spread_for_new_plots,
    stretched,
)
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
    spread: float  # see `spread_for_new_plots`


class _Build(NamedTuple):
    """A trunk in one precision, and its embeddings of the frames that a head is fitted on."""

    graph: onnx.ModelProto
    views: Floats  # frames x views x patches x features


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
            head = as_function(network.head, self._settings)
            views = _views(
                lambda frame: head.condensed(_embed(network, job, frame)), job, _ROUGH_VIEWS
            )
            restraint = Restraint(job.recipe.head_restraint)
            network.head.load_layer(solve(head, views, job.data.ratings[job.indices], restraint))
        return network, fit(network, job)

    def graphs(self, job: Job) -> Trained:
        losses: list[float] = []
        if job.recipe.head_restraint and not job.recipe.epochs:
            builds = self._shared_builds(job)
            torch.manual_seed(job.seed)  # only the last layer is solved: attention stays as drawn
            head = head_for(self._settings, builds[0].views.shape[-1])
        else:
            network, losses = self.network(job)
            assert isinstance(network, MilNetwork)
            builds, head = self._builds(network, job), network.head
        # Rounding shifts the embeddings a little, so each build gets a head of its own.
        spreads = [self._store_head(build, head, job) for build in builds]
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
            return self._builds(network, job)
        store_arrays(self._trunk, RATER, {"offset": np.float32(0)})
        if not (file := self._folder / f"embeddings-{job.seed}.npy").exists():
            embedder = embedder_of(runnable(self._trunk, self._settings.grid), LinearHead())
            np.save(buffer := io.BytesIO(), _views(embedder, job, ALL_VIEWS))
            write_atomically(file, buffer.getvalue())
        return [_Build(self._trunk, np.load(file))]

    def _builds(self, network: MilNetwork, job: Job) -> list[_Build]:
        """The network in int8, and in float."""
        sample = np.random.default_rng(job.seed).permutation(job.indices)[:_CALIBRATION_FRAMES]
        float32, head = float_graph(network), as_function(network.head, self._settings)
        graphs = quantized(float32, (job.data.frames[index] for index in sample)), float32
        embedders = [embedder_of(runnable(graph, self._settings.grid), head) for graph in graphs]
        count = ALL_VIEWS if job.recipe.head_restraint else 1
        # A view takes longer to make than to embed, so it is made once for both.
        both = _views(lambda view: np.stack([embed(view) for embed in embedders]), job, count)
        return [_Build(graph, both[:, :, number]) for number, graph in enumerate(graphs)]

    def _store_head(self, build: _Build, head: Head, job: Job) -> float:
        """Store the head, solved if the recipe says so, and its statistics. Return the spread."""
        spread = 1.0
        if job.recipe.head_restraint:
            function, ratings = as_function(head, self._settings), job.data.ratings[job.indices]
            plots = [job.data.labels[index].plot for index in job.indices]
            restraint = Restraint(job.recipe.head_restraint)
            spread = spread_for_new_plots(function, build.views, ratings, plots, restraint)
            layer = solve(function, build.views, ratings, restraint)
            head.load_layer(stretched(layer, spread, centre=float(ratings.mean())))
        store_arrays(build.graph, HEAD, head.cpu().state_dict())
        store_arrays(build.graph, STATISTICS, vars(Statistics.of(build.views)))
        return spread


def _views(embedder: Embedder, job: Job, count: int) -> Floats:
    return embed_views(embedder, job.data, job.indices, count, job.seed, job.progress)


@torch.no_grad()
def _embed(network: MilNetwork, job: Job, frame: RGB) -> Floats:
    with job.hardware.mixed_precision():
        embeddings = network.trunk(torch.tensor(frame[None], device=job.hardware.device))
    return np.asarray(embeddings[0].float().cpu())
