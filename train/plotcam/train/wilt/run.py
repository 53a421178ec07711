"""A training run and its folder: a network for each split and seed, then one on all frames."""

import hashlib
import logging
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote_plus

import msgspec
import numpy as np
import onnx

from plotcam.core.errors import PlotcamError
from plotcam.core.files import write_atomically
from plotcam.core.parallel import map_in_order
from plotcam.core.scales import WORST_WILT
from plotcam.train.wilt.dataset import Dataset, as_binary, load_dataset
from plotcam.train.wilt.fitting import Hardware, Job, predict
from plotcam.train.wilt.intervals import margin_for
from plotcam.train.wilt.labels import describe, load_labels
from plotcam.train.wilt.model_file import seal
from plotcam.train.wilt.options import Progress, Settings, Source, SplitKind, no_progress
from plotcam.train.wilt.recipes import recipe_for
from plotcam.train.wilt.results import Results, Scored
from plotcam.train.wilt.splits import Indices, Split, make_splits, refuse_leaks
from plotcam.train.wilt.training import Trainer
from plotcam.wilt.model import WiltModel

log = logging.getLogger(__name__)

_FORMAT = 1
_PLAN_FILE = "run.json"
_OPTIMISTIC = (
    "OPTIMISTIC: frames were held out at random, so near copies of them were trained on. "
    "Expect much worse on a new plot."
)


class _Plan(msgspec.Struct):
    format: int
    settings: Settings
    fingerprint: str
    source: Source


class _Outcome(msgspec.Struct):
    """What one network made of its held-out frames."""

    scores: list[float]
    float_scores: list[float]
    losses: list[float]


class Run:
    """Whatever is already in the folder is used, so the same call resumes a run that was cut."""

    def __init__(
        self,
        source: Source,
        data: Dataset,
        settings: Settings,
        folder: Path | None,
        progress: Progress,
    ) -> None:
        self.data, self.settings, self._progress = data, settings, progress
        self._recipe, self._hardware = recipe_for(settings), Hardware.best()
        self._trainer = Trainer(settings)
        self._splits = {s: make_splits(data.labels, settings.split, s) for s in settings.seeds}
        for splits in self._splits.values():
            refuse_leaks(data.labels, data.digests, splits)
        plan = _Plan(_FORMAT, settings, data.fingerprint, source.absolute())
        self.folder = folder or Path("runs", f"{settings.network}-{_name_of(plan)}")
        _claim(self.folder, plan)

    @classmethod
    def start(
        cls,
        source: Source,
        settings: Settings,
        folder: Path | None = None,
        progress: Progress = no_progress,
    ) -> Self:
        return cls(source, dataset_for(source, settings, progress), settings, folder, progress)

    @classmethod
    def reopen(cls, folder: Path, progress: Progress = no_progress) -> Self:
        plan = _read_plan(folder)
        return cls.start(plan.source, plan.settings, folder, progress)

    def validate(self) -> Results:
        """Train without each held-out part in turn, and score it."""
        seeds, losses = [], {}
        for seed, splits in self._splits.items():
            outcomes = [self._outcome(split, seed) for split in splits]
            scores = np.concatenate([outcome.scores for outcome in outcomes])
            float_scores = np.concatenate([outcome.float_scores for outcome in outcomes])
            labels = [self.data.labels[index] for split in splits for index in split.test]
            before_int8 = float_scores if self.settings.is_exportable else None
            seeds.append(Scored(labels, scores, seed, self.settings.scale, before_int8))
            for split, outcome in zip(splits, outcomes, strict=True):
                losses[f"without {split.name}, seed {seed}"] = outcome.losses
        return Results(seeds, self._notes(), losses)

    def final_model(self, results: Results, credit: str | None = None) -> bytes:
        """Train on every frame. The card's figures and the interval come from `results`."""
        self.settings.check_exportable()
        everything = np.arange(len(self.data.labels))
        job = self._job("all frames", everything, self.settings.seeds[0])
        graphs, _ = self._trainer.graphs(job)
        card = self._card(everything, credit)
        card["metrics"] = {name: figure.mean for name, figure in results.summary().items()}
        card["metrics"]["method"] = self._split_note()
        margin = margin_for(np.concatenate([scored.errors for scored in results.seeds]))
        return seal(graphs.int8, self.settings.grid, margin, card)

    def _outcome(self, split: Split, seed: int) -> _Outcome:
        job = self._job(f"without {split.name}", split.train, seed)
        path = job.checkpoint.with_name("outcome.json")
        if path.exists():
            log.info("%s: already done", job.name)
            return msgspec.json.decode(path.read_bytes(), type=_Outcome)
        if self.settings.is_exportable:
            graphs, losses = self._trainer.graphs(job)
            float_scores, scores = (self._scores(graph, split.test) for graph in graphs)
            margin = margin_for(np.subtract(scores, self.data.ratings[split.test]))
            file = seal(graphs.int8, self.settings.grid, margin, self._card(split.train))
            write_atomically(path.with_name("model.onnx"), file)
        else:
            network, losses = self._trainer.network(job)
            scores = float_scores = predict(network, job, split.test).tolist()
        outcome = _Outcome(scores, float_scores, losses)
        write_atomically(path, msgspec.json.encode(outcome))
        return outcome

    def _scores(self, graph: onnx.ModelProto, indices: Indices) -> list[float]:
        model = WiltModel.from_bytes(seal(graph, self.settings.grid, WORST_WILT, card={}))
        frames = (self.data.frames[index] for index in indices)
        return [score.wilt for score in map_in_order(model.score, frames)]

    def _job(self, name: str, indices: Indices, seed: int) -> Job:
        folder = self.folder / f"seed-{seed}" / quote_plus(name).replace("+", "-")
        folder.mkdir(parents=True, exist_ok=True)
        checkpoint, name = folder / "checkpoint.pt", f"seed {seed}, {name}"
        return Job(
            name, self.data, indices, self._recipe, seed, checkpoint, self._hardware, self._progress
        )

    def _card(self, indices: Indices, credit: str | None = None) -> dict[str, Any]:
        labels = [self.data.labels[index] for index in indices]
        return {
            "name": f"wilt-{self.settings.network}",
            "method": {
                "network": self.settings.network,
                "pooling": self.settings.pooling,
                "epochs": self._recipe.epochs,
                "hardware": str(self._hardware),
            },
            "data": {"credit": credit} | describe(labels),
        }

    def _notes(self) -> list[str]:
        settings, grid, recipe = self.settings, self.settings.grid, self._recipe
        fitting = f"{recipe.epochs} epochs at a learning rate of {recipe.learning_rate:g}"
        notes = [
            f"Network {settings.network}: {fitting if recipe.epochs else 'only the head is fitted'}"
            f", on {self._hardware}.",
            self._split_note(),
        ]
        if settings.network.is_mil:
            notes.append(
                f"{grid.count} patches of {grid.height}x{grid.width} with {grid.overlap:.0%} "
                f"overlap, and {settings.pooling} pooling."
            )
        if bags := settings.binary:
            notes.append(f"Class 1 is {list(bags.positive)}, and class 0 is {list(bags.negative)}.")
        if settings.is_exportable:
            notes.append("Figures are the int8 files', on scores rounded to ratings.")
        return notes

    def _split_note(self) -> str:
        if self.settings.split.kind is SplitKind.RANDOM:
            return _OPTIMISTIC
        names = [split.name for split in self._splits[self.settings.seeds[0]]]
        return f"Whole plots were held out: {', then '.join(names)}."


def dataset_for(source: Source, settings: Settings, progress: Progress) -> Dataset:
    labels = load_labels(source)
    labels = as_binary(labels, settings.binary) if settings.binary else labels
    make_splits(labels, settings.split, seed=0)  # to refuse a bad plan before the long wait
    return load_dataset(labels, progress)


def _name_of(plan: _Plan) -> str:
    return hashlib.sha256(msgspec.json.encode([plan.settings, plan.fingerprint])).hexdigest()[:8]


def _claim(folder: Path, plan: _Plan) -> None:
    if (folder / _PLAN_FILE).exists():
        if _name_of(_read_plan(folder)) != _name_of(plan):
            raise PlotcamError(f"{folder} holds a run of other settings or data: name a new folder")
    elif folder.exists() and any(folder.iterdir()):
        raise PlotcamError(f"{folder} is not empty, and holds no run: name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / _PLAN_FILE, msgspec.json.format(msgspec.json.encode(plan)))


def _read_plan(folder: Path) -> _Plan:
    try:
        plan = msgspec.json.decode((folder / _PLAN_FILE).read_bytes(), type=_Plan)
    except (OSError, msgspec.DecodeError) as error:
        raise PlotcamError(f"{folder} is not the folder of a training run: {error}") from error
    if plan.format > _FORMAT:
        raise PlotcamError(f"{folder} was written by a newer plotcam")
    return plan
