"""The morning list: which cameras need a visit and why, in the order of a walk."""

from plotcam.hub.morning.walk import CameraCheck, MorningList, Problem, morning_list

__all__ = ["CameraCheck", "MorningList", "Problem", "morning_list"]
