"""The frame's size in pixels. It stands apart from `images` for those who must not load OpenCV."""

FRAME_HEIGHT = 480
FRAME_WIDTH = 640
