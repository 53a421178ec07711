"""Pictures: finding them, reading them as upright sRGB, fitting them to a frame, writing them."""

from plotcam.core.frame_size import FRAME_HEIGHT, FRAME_WIDTH
from plotcam.core.images.exif import exif_camera, exif_has_fixed_balance, exif_plot, exif_time
from plotcam.core.images.facts import picture_facts
from plotcam.core.images.find import find_pictures
from plotcam.core.images.frame import RGB, cut_frame, fit_frame
from plotcam.core.images.read import UnreadablePictureError, read_frame, read_rgb
from plotcam.core.images.write import DrawingFolder, encode_jpeg, encode_png

__all__ = [
    "FRAME_HEIGHT",
    "FRAME_WIDTH",
    "RGB",
    "DrawingFolder",
    "UnreadablePictureError",
    "cut_frame",
    "encode_jpeg",
    "encode_png",
    "exif_camera",
    "exif_has_fixed_balance",
    "exif_plot",
    "exif_time",
    "find_pictures",
    "fit_frame",
    "picture_facts",
    "read_frame",
    "read_rgb",
]
