"""A training run and its folder: a network for each split and seed, then one on all frames."""

import hashlib
import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import onnx

from plotcam.core.errors import PlotcamError
from plotcam.core.files import write_atomically
from plotcam.core.parallel import map_in_order
from plotcam.train.wilt.dataset import Dataset, as_binary, load_dataset
from plotcam.train.wilt.evaluation import trunk_warnings
from plotcam.train.wilt.hardware import Hardware
from plotcam.train.wilt.intervals import margin_for
from plotcam.train.wilt.labels import describe, load_labels
from plotcam.train.wilt.loop import Job, predict
from plotcam.train.wilt.model_file import runnable, seal
from plotcam.train.wilt.options import (
    AUTO,
    Network,
    Progress,
    Settings,
    Source,
    SplitKind,
    no_progress,
)
from plotcam.train.wilt.recipes import recipe_for
from plotcam.train.wilt.results import Results, Scored
from plotcam.train.wilt.run_folder import claim_folder, folder_name, holds_run, read_plan
from plotcam.train.wilt.splits import Indices, Split, make_splits, refuse_leaks
from plotcam.train.wilt.trainer import Trained, Trainer
from plotcam.wilt.bundled import BUNDLED
from plotcam.wilt.model import WiltModel

log = logging.getLogger(__name__)

_FORMAT = 2
_OPTIMISTIC = (
    "OPTIMISTIC: frames were held out at random, so near copies of them were trained on. "
    "Expect much worse on a new plot, and an interval that is too narrow."
)


class _Plan(msgspec.Struct):
    format: int
    settings: Settings
    fingerprint: str
    source: Source


class _Outcome(msgspec.Struct):
    """What one network made of its held-out frames."""

    scores: list[float]
    float_scores: list[float]  # of the same network before it was quantized, if it was here
    losses: list[float]


@dataclass(frozen=True)
class RunContext:
    """Where a run is carried out. None of it is part of the run's plan."""

    folder: Path | None = None  # by default, one in runs/
    device: str = AUTO
    progress: Progress = no_progress


class Run:
    """Whatever is already in the folder is used, so the same call resumes a run that was cut.

    The bundled network's head is fitted on `trunk`, a model file, which by default is its own.
    """

    def __init__(
        self,
        source: Source,
        data: Dataset,
        settings: Settings,
        context: RunContext,
        trunk: bytes | None = None,
    ) -> None:
        self.source, self.data, self.settings = source, data, settings
        self._progress = context.progress
        self._recipe, self._hardware = recipe_for(settings), Hardware.named(context.device)
        self._splits = {s: make_splits(data.labels, settings.split, s) for s in settings.seeds}
        for splits in self._splits.values():
            refuse_leaks(data.labels, data.digests, splits)
        self._job_names = [_job_name(split) for split in self._splits[settings.seeds[0]]]
        if settings.network is Network.BUNDLED:
            trunk = trunk or BUNDLED.read_bytes()
        self._trunk = WiltModel.from_bytes(trunk) if trunk else None
        trunk_id = self._trunk.id if self._trunk else ""
        plan = _Plan(_FORMAT, settings, data.fingerprint + trunk_id, source.absolute())
        self.folder = context.folder or Path("runs", f"{settings.network}-{_name_of(plan)}")
        _set_aside_outdated(self.folder, plan)
        claim_folder(self.folder, plan, _name_of)
        graph = onnx.load_from_string(trunk) if trunk else None
        self._trainer = Trainer(settings, graph, self.folder)

    @classmethod
    def start(cls, source: Source, settings: Settings, context: RunContext) -> Self:
        return cls(source, dataset_for(source, settings, context), settings, context)

    @classmethod
    def reopen(cls, folder: Path, context: RunContext) -> Self:
        plan = _read_plan(folder)
        data = dataset_for(plan.source, plan.settings, context)
        if not plan.fingerprint.startswith(data.fingerprint):
            raise PlotcamError(
                f"the ratings or frames of {plan.source.path} have changed since the run in "
                f"{folder}, whose figures no longer hold: train again"
            )
        return cls(plan.source, data, plan.settings, replace(context, folder=folder))

    def validate(self) -> Results:
        """Train without each held-out part in turn, and score it."""
        seeds, losses = [], {}
        for seed, splits in self._splits.items():
            outcomes = [self._outcome(split, seed) for split in splits]
            scores = np.concatenate([outcome.scores for outcome in outcomes])
            float_scores = np.concatenate([outcome.float_scores for outcome in outcomes])
            labels = [self.data.labels[index] for split in splits for index in split.test]
            scale, is_exported = self.settings.scale, self.settings.is_exportable
            before_int8 = float_scores if is_exported and len(float_scores) else None
            seeds.append(Scored(labels, scores, seed, scale, before_int8, has_interval=is_exported))
            for split, outcome in zip(splits, outcomes, strict=True):
                losses[f"{_job_name(split)}, seed {seed}"] = outcome.losses
        return Results(seeds, self._notes(), losses)

    def final_model(self, results: Results, credit: str | None = None) -> bytes:
        """Train on every frame. The card's figures and the interval come from `results`."""
        self.settings.check_exportable()
        everything = np.arange(len(self.data.labels))
        job = self._job("all frames", everything, self.settings.seeds[0])
        trained = self._trainer.graphs(job)
        card = self._card(trained, everything, credit)
        card["metrics"] = {name: figure.mean for name, figure in results.summary().items()}
        card["metrics"]["method"] = self._split_note()
        # Seeds score the same frames, so to pool their errors would count each several times.
        margin = max(margin_for(scored.errors) for scored in results.seeds)
        return seal(trained.int8, self.settings.grid, margin, card)

    def _outcome(self, split: Split, seed: int) -> _Outcome:
        job = self._job(_job_name(split), split.train, seed)
        path = job.checkpoint.with_name("outcome.json")
        if path.exists():
            log.info("%s: already done", job.name)
            return msgspec.json.decode(path.read_bytes(), type=_Outcome)
        float_scores = []
        if self.settings.is_exportable:
            trained = self._trainer.graphs(job)
            scores, losses = self._scores(trained.int8, split.test), trained.losses
            if trained.float32:
                float_scores = self._scores(trained.float32, split.test)
            margin = margin_for(np.subtract(scores, self.data.ratings[split.test]))
            file = seal(trained.int8, self.settings.grid, margin, self._card(trained, split.train))
            write_atomically(path.with_name("model.onnx"), file)
        else:
            network, losses = self._trainer.network(job)
            scores = predict(network, job, split.test).tolist()
        outcome = _Outcome(scores, float_scores, losses)
        write_atomically(path, msgspec.json.encode(outcome))
        return outcome

    def _scores(self, graph: onnx.ModelProto, indices: Indices) -> list[float]:
        model = runnable(graph, self.settings.grid)
        frames = (self.data.frames[index] for index in indices)
        return [score.wilt for score in map_in_order(model.score, frames)]

    def _job(self, name: str, indices: Indices, seed: int) -> Job:
        folder = self.folder / f"seed-{seed}" / folder_name(name, self._job_names)
        folder.mkdir(parents=True, exist_ok=True)
        checkpoint, name = folder / "checkpoint.pt", f"seed {seed}, {name}"
        return Job(
            name, self.data, indices, self._recipe, seed, checkpoint, self._hardware, self._progress
        )

    def _card(
        self, trained: Trained, indices: Indices, credit: str | None = None
    ) -> dict[str, Any]:
        labels = [self.data.labels[index] for index in indices]
        return {
            "name": f"wilt-{self.settings.network}",
            "method": {
                "network": self.settings.network,
                "pooling": self.settings.pooling,
                "epochs": self._recipe.epochs,
                "spread": round(trained.spread, 3),
                "hardware": self._work_done(),
            },
            **({"trunk": self._trunk.card["trunk"]} if self._trunk else {}),
            "data": {"credit": credit} | describe(labels),
        }

    def _notes(self) -> list[str]:
        settings, grid, recipe = self.settings, self.settings.grid, self._recipe
        fitting = f"{recipe.epochs} epochs at a learning rate of {recipe.learning_rate:g}"
        notes = [
            f"Network {settings.network}: {fitting if recipe.epochs else 'only the head is fitted'}"
            f", {self._work_done()}.",
            self._split_note(),
        ]
        if settings.network.is_mil:
            notes.append(
                f"{grid.count} patches of {grid.height}x{grid.width} with {grid.overlap:.0%} "
                f"overlap, and {settings.pooling} pooling."
            )
        if bags := settings.binary:
            notes.append(f"Class 1 is {list(bags.positive)}, and class 0 is {list(bags.negative)}.")
        if self._trunk:
            notes.append(f"Its trunk is {self._trunk.card['trunk']['description']}.")
            splits = self._splits[settings.seeds[0]]
            held_out = [self.data.labels[index] for split in splits for index in split.test]
            notes += trunk_warnings(self._trunk, {label.plot for label in held_out})
        elif settings.is_exportable:
            notes.append("It does not tell canopy from ground, so straw or soil moves its scores.")
        if settings.is_exportable:
            notes.append("Figures are the int8 files', on scores rounded to ratings.")
        return notes

    def _work_done(self) -> str:
        """A trunk that does not learn is run as cameras run it, so that its head fits theirs."""
        if self._recipe.epochs:
            return f"trained on {self._hardware}"
        return "embedded by onnxruntime on the CPU, and solved there"

    def _split_note(self) -> str:
        if self.settings.split.kind is SplitKind.RANDOM:
            return _OPTIMISTIC
        names = [split.name for split in self._splits[self.settings.seeds[0]]]
        return f"Whole plots were held out: {', then '.join(names)}."


def dataset_for(source: Source, settings: Settings, context: RunContext) -> Dataset:
    labels = load_labels(source)
    labels = as_binary(labels, settings.binary) if settings.binary else labels
    # To refuse a bad plan before the long wait:
    make_splits(labels, settings.split, seed=0)
    Hardware.named(context.device)
    return load_dataset(labels, context.progress)


def _job_name(split: Split) -> str:
    return f"without {split.name}"


def _set_aside_outdated(folder: Path, plan: _Plan) -> None:
    """In format 1, `mobile` was built and fitted otherwise. Its figures are not today's model's."""
    if not holds_run(folder) or (old := _read_plan(folder)).format > 1:
        return
    if old.settings.network is Network.MOBILE and _name_of(old) == _name_of(plan):
        (aside := folder / "before-upgrade").mkdir(exist_ok=True)
        for path in folder.glob("seed-*"):
            path.rename(aside / path.name)
        log.info("mobile has changed, so it is trained again. Its earlier models are in %s", aside)


def _name_of(plan: _Plan) -> str:
    return hashlib.sha256(msgspec.json.encode([plan.settings, plan.fingerprint])).hexdigest()[:8]


def _read_plan(folder: Path) -> _Plan:
    plan = read_plan(folder, _Plan)
    if plan.format > _FORMAT:
        raise PlotcamError(f"{folder} was written by a newer plotcam")
    return plan
