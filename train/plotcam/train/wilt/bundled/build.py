"""From frames and photos of ground to the model's trunk, in stages that a run folder keeps."""

from collections.abc import Sequence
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
from plotcam.train.wilt.backdrops import photographed_backdrops
from plotcam.train.wilt.bundled.distilling import BATCH, Course, distil
from plotcam.train.wilt.bundled.graph import student_graph
from plotcam.train.wilt.bundled.scenes import SceneMaker, pyramid
from plotcam.train.wilt.bundled.teaching import prepare
from plotcam.train.wilt.bundled.trunks import HALF_WIDTH_PX, Teacher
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


class Plan(msgspec.Struct, frozen=True):
    frames: str  # a folder
    ground: str  # a folder: see `photographed_backdrops`
    leave_out: tuple[str, ...]  # plots, and parts of photos' names, that are kept for tests
    steps: int
    scenes: int  # for the teacher; there is a drawn backdrop for every third


def trunk_file(plan: Plan, folder: Path, hardware: Hardware, progress: Progress) -> bytes:
    """The model, with a head that is still to be fitted."""
    claim_folder(folder, plan, lambda plan: (plan.leave_out, plan.steps, plan.scenes))
    if not (file := folder / "trunk.onnx").exists():
        paths = _without(list(find_pictures([Path(plan.frames)])), plan.leave_out)
        scenes = _scene_maker(plan, paths, progress)
        maps = _teachers_maps(scenes, plan, folder / "teacher.pt", hardware, progress)
        student = distil(Course(scenes, maps, plan.steps, _SEED), folder / "student.pt", hardware)
        rng = np.random.default_rng(_SEED)
        samples = [scenes(rng, unratable_share=0).pixels for _ in range(_CALIBRATION_SCENES)]
        card = {"trunk": _trunk_card(plan, paths, hardware)}
        write_atomically(file, seal(student_graph(student, samples), PatchGrid(), WORST_WILT, card))
    return file.read_bytes()


def _teachers_maps(
    scenes: SceneMaker, plan: Plan, file: Path, hardware: Hardware, progress: Progress
) -> Tensor:
    if not file.exists():
        maps = prepare(Teacher().eval(), scenes, plan.scenes, _SEED, hardware, progress)
        save_tensors(file, {"maps": maps})
    return torch.as_tensor(load_tensors(file)["maps"])


def _trunk_card(plan: Plan, paths: Sequence[Path], hardware: Hardware) -> dict[str, object]:
    plots = {parse_name(path).plot for path in paths}
    return {
        "description": _DESCRIPTION,
        "saw_without_ratings": {"frames": len(paths), "plots": sorted(filter(None, plots))},
        "left_out": plan.leave_out,
        "scenes": plan.steps * BATCH,
        "hardware": str(hardware),
    }


def _without(paths: Sequence[Path], plots: Sequence[str]) -> list[Path]:
    if not (kept := [path for path in paths if parse_name(path).plot not in plots]):
        raise PlotcamError("there are no frames to learn from")
    return kept


def _scene_maker(plan: Plan, paths: Sequence[Path], progress: Progress) -> SceneMaker:
    """Drawn canopies join the real ones, so that the demo's frames pass for soybean."""
    frames = list(progress(map_in_order(read_frame, paths), "Reading", len(paths)))
    wilts = np.linspace(0, WORST_WILT, len(frames) // _FRAMES_PER_DRAWN_CANOPY)
    frames += [draw_canopy(wilt, seed) for seed, wilt in enumerate(wilts, _FIRST_CANOPY_SEED)]
    photos = photographed_backdrops(Path(plan.ground), plan.leave_out)
    ground = Ground.stock(plan.scenes // 3, _SEED, photos, HALF_WIDTH_PX)
    return SceneMaker(list(map(pyramid, frames)), ground)
