"""The values of a reading's `quality`: OK, or the reason why it has no score.

A receiver must accept other text too, since a later release may add reasons.
"""

from enum import StrEnum

OK = "ok"


class Reason(StrEnum):
    # The quality gate refused the frame.
    DARK = "dark"
    OVEREXPOSED = "overexposed"
    BANDED = "banded"
    OFF_COLOUR = "off_colour"
    COVERED = "covered"
    NOISY = "noisy"
    GARBLED = "garbled"
    NO_CANOPY = "no_canopy"
    BLURRED = "blurred"
    FOGGED = "fogged"
    NOT_SOYBEAN = "not_soybean"
    TOO_FAR = "too_far"
    TOO_NEAR = "too_near"
    UPSIDE_DOWN = "upside_down"
    SIDEWAYS = "sideways"

    # There is a frame, but it was not judged.
    STALE = "stale"
    UNSCORED = "unscored"
    UNREADABLE = "unreadable"

    # The shot failed.
    INTERRUPTED = "interrupted"
    CAMERA_TIMEOUT = "camera_timeout"
    CAMERA_ERROR = "camera_error"
    DISK_FULL = "disk_full"
    DISK_ERROR = "disk_error"

    # No shot was tried.
    OFF = "off"
    BUSY = "busy"
    CLOCK_STEP = "clock_step"
    CLOCK_UNSYNCED = "clock_unsynced"
