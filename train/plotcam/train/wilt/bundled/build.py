"""From frames and photos of ground to the model's trunk, in stages that a run folder keeps."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np
import torch
from torch import Tensor

from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import parse_name
from plotcam.core.files import write_atomically
from plotcam.core.images import find_pictures, read_frame
from plotcam.core.parallel import map_in_order
from plotcam.core.scales import WORST_WILT
from plotcam.train.wilt.backdrops import MaskedPhoto, photos_with_masks
from plotcam.train.wilt.bundled.cells import HALF_WIDTH_PX
from plotcam.train.wilt.bundled.distilling import BATCH, Distillation, distil
from plotcam.train.wilt.bundled.graph import student_graph
from plotcam.train.wilt.bundled.scenes import SceneMaker, pyramid
from plotcam.train.wilt.bundled.teacher import Teacher
from plotcam.train.wilt.bundled.teacher_maps import teacher_maps
from plotcam.train.wilt.checkpoints import load_tensors, save_tensors
from plotcam.train.wilt.ground import Ground
from plotcam.train.wilt.hardware import Hardware
from plotcam.train.wilt.model_file import seal
from plotcam.train.wilt.options import Progress
from plotcam.train.wilt.run_folder import claim_folder
from plotcam.wilt.grid import PatchGrid
from plotcam.wilt.synthetic import draw_canopy

_DESCRIPTION = "a small convolutional network, distilled from DINOv2-small"
_SEED = 0
_CALIBRATION_SCENES = 64
_FIRST_CANOPY_SEED = 1000  # the demo and the tests draw other plants
_FRAMES_PER_DRAWN_CANOPY = 15


class TrunkPlan(msgspec.Struct, frozen=True):
    frames: str  # a folder
    ground: str  # a folder: see `photos_with_masks`
    leave_out: tuple[str, ...]  # plots, and parts of photos' names, that are kept for tests
    steps: int
    scenes: int  # for the teacher; there is a drawn backdrop for every third


class _Claim(msgspec.Struct):
    plan: TrunkPlan
    fingerprint: str  # of the pictures in their order, by which the teacher's maps are numbered

    def identity(self) -> object:
        return self.plan.leave_out, self.plan.steps, self.plan.scenes, self.fingerprint


def trunk_file(plan: TrunkPlan, folder: Path, hardware: Hardware, progress: Progress) -> bytes:
    """The model, with a head that is still to be fitted."""
    paths, photos = _pictures_of(plan)
    claim_folder(folder, _Claim(plan, _fingerprint(chain(paths, *photos))), _Claim.identity)
    if not (file := folder / "trunk.onnx").exists():
        scenes = _scene_maker(plan, paths, photos, progress)
        maps = _saved_maps(scenes, plan, folder / "teacher.pt", hardware, progress)
        student = distil(
            Distillation(scenes, maps, plan.steps, _SEED), folder / "student.pt", hardware
        )
        rng = np.random.default_rng(_SEED)
        samples = [scenes(rng, unratable_share=0).pixels for _ in range(_CALIBRATION_SCENES)]
        card = {"trunk": _trunk_card(plan, paths, hardware)}
        write_atomically(file, seal(student_graph(student, samples), PatchGrid(), WORST_WILT, card))
    return file.read_bytes()


def _pictures_of(plan: TrunkPlan) -> tuple[list[Path], list[MaskedPhoto]]:
    """The frames, and the photos of ground, that the trunk may see."""
    plots = {path: parse_name(path).plot for path in find_pictures([Path(plan.frames)])}
    photos = photos_with_masks(Path(plan.ground))
    for name in plan.leave_out:
        # The card would call it unseen, and a test on it would mean nothing.
        if name not in plots.values() and not any(name in one.photo.name for one in photos):
            raise PlotcamError(
                f"--leave-out {name} is neither the plot in a frame's name in {plan.frames}, "
                f"nor part of a photo's name in {plan.ground}"
            )
    if not (paths := [path for path, plot in plots.items() if plot not in plan.leave_out]):
        raise PlotcamError(f"{plan.frames} has no frames to learn from")
    return paths, [one for one in photos if not any(n in one.photo.name for n in plan.leave_out)]


def _fingerprint(paths: Iterable[Path]) -> str:
    digests = (hashlib.sha256(path.read_bytes()).digest() for path in paths)
    return hashlib.sha256(b"".join(digests)).hexdigest()


def _saved_maps(
    scenes: SceneMaker, plan: TrunkPlan, file: Path, hardware: Hardware, progress: Progress
) -> Tensor:
    if not file.exists():
        maps = teacher_maps(Teacher().eval(), scenes, plan.scenes, _SEED, hardware, progress)
        save_tensors(file, {"maps": maps})
    return torch.as_tensor(load_tensors(file)["maps"])


def _trunk_card(plan: TrunkPlan, paths: Sequence[Path], hardware: Hardware) -> dict[str, object]:
    plots = {parse_name(path).plot for path in paths}
    return {
        "description": _DESCRIPTION,
        "saw_without_ratings": {"frames": len(paths), "plots": sorted(filter(None, plots))},
        "left_out": plan.leave_out,
        "scenes": plan.steps * BATCH,
        "hardware": str(hardware),
    }


def _scene_maker(
    plan: TrunkPlan, paths: Sequence[Path], photos: Sequence[MaskedPhoto], progress: Progress
) -> SceneMaker:
    """Drawn canopies join the real ones, so that the demo's frames pass for soybean."""
    frames = list(progress(map_in_order(read_frame, paths), "Reading", len(paths)))
    wilts = np.linspace(0, WORST_WILT, len(frames) // _FRAMES_PER_DRAWN_CANOPY)
    frames += [draw_canopy(wilt, seed) for seed, wilt in enumerate(wilts, _FIRST_CANOPY_SEED)]
    backdrops = [photo.read() for photo in photos]
    ground = Ground.stock(plan.scenes // 3, _SEED, backdrops, HALF_WIDTH_PX)
    return SceneMaker(list(map(pyramid, frames)), ground)
