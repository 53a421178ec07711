"""What to do about a frame that is sound, but shows what the model cannot rate."""

from plotcam.core.quality import Reason

AIMING_ADVICE: dict[str, str] = {
    Reason.NOT_SOYBEAN: "it shows mostly other plants; weed the plot, or aim at the soybeans",
    Reason.TOO_FAR: "the leaves look too small to rate; bring the camera nearer",
    Reason.TOO_NEAR: "the leaves look too large to rate; raise the camera, or move it back",
    Reason.UPSIDE_DOWN: "the picture is upside down; turn the camera, or add 180 to rotate_deg",
    Reason.SIDEWAYS: "the picture is on its side; turn the camera, or change rotate_deg",
}


def explained(quality: str) -> str:
    """A reading's `quality` in words, with the remedy if its name does not suggest one."""
    words = quality.replace("_", " ")
    return f"{words} ({AIMING_ADVICE[quality]})" if quality in AIMING_ADVICE else words
