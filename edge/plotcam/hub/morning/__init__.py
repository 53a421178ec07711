"""The morning list: which cameras need a visit and why, in the order of a walk."""

from plotcam.hub.morning.checking import mark_checked, unmark_checked
from plotcam.hub.morning.walk import CameraCheck, MorningList, Problem, camera_check, morning_list

__all__ = [
    "CameraCheck",
    "MorningList",
    "Problem",
    "camera_check",
    "mark_checked",
    "morning_list",
    "unmark_checked",
]
