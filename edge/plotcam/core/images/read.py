"""Reading any picture as upright 8-bit sRGB, or saying why it cannot be read."""

import re
import stat
import struct
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import Base

from plotcam.core.errors import PlotcamError, needs_extra
from plotcam.core.images.frame import RGB, fit_frame
from plotcam.core.images.headers import MAX_PIXELS, check_pixels, is_raw, open_image

Source = Path | str | bytes

MAX_FILE_BYTES = 300_000_000

_END_OF_JPEG = b"\xff\xd9"
_JPEG_PADDING = 128
# A progressive scan's header: the first and last frequency that it holds, and which of their bits.
_SCAN_OF_DETAIL = re.compile(rb"\xff\xda\x00\x08\x01..([^\x00])(.)(.)", re.DOTALL)
_FREQUENCIES = 63  # in a block of 8x8, besides its mean
_JPEG_REDUCTION_FLAGS = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,  # these say only the size; the colour flag is added
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
}
_SRGB_GAMMA = (2.4, 12.92)
_INCOMPLETE = "the JPEG is cut short or damaged"


class UnreadablePictureError(PlotcamError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name = name
        self.cause = cause

    def __str__(self) -> str:
        return f"cannot read {self.name}: {self.cause}"


def read_frame(source: Source) -> RGB:
    """A picture as the wilt model takes it."""
    return fit_frame(read_rgb(source))


def read_rgb(source: Source, *, min_side_px: int | None = None) -> RGB:
    """Decode a file, or a file's bytes. Fully transparent pixels become black.

    With `min_side_px`, a JPEG or RAW file is decoded at a fraction of its size, which is much
    faster, as long as its shorter side keeps that many pixels.
    """
    try:
        data = source if isinstance(source, bytes) else _read_file(Path(source))
        return _decode(data, min_side_px)
    except Exception as error:  # given damaged bytes, decoders raise nearly anything
        name = "the picture" if isinstance(source, bytes) else str(source)
        raise UnreadablePictureError(name, _cause(error)) from error


def _cause(error: Exception) -> str:
    match error:
        case UnidentifiedImageError():
            return "it is not a JPEG, PNG, TIFF, BMP, WebP, HEIC or RAW file, or it is damaged"
        case Image.DecompressionBombError():
            return f"it is over the limit of {MAX_PIXELS:,} pixels"
        case OSError(strerror=str(reason)):
            return reason.lower()
    return str(error).strip() or type(error).__name__


def _read_file(path: Path) -> bytes:
    status = path.stat()
    if not (stat.S_ISREG(status.st_mode) or path.is_dir()):  # a pipe or a device may never end
        raise ValueError("it is not a file")
    _check_bytes(status.st_size)
    return path.read_bytes()


def _check_bytes(count: int) -> None:
    if not count:
        raise ValueError("the file is empty")
    if count > MAX_FILE_BYTES:
        raise ValueError(f"{count:,} bytes is over the limit of {MAX_FILE_BYTES:,}")


def _decode(data: bytes, min_side_px: int | None) -> RGB:
    _check_bytes(len(data))
    file = BytesIO(data)
    if is_raw(file):
        return _develop_raw(data, min_side_px)
    image = open_image(file)
    check_pixels(*image.size)
    is_jpeg = image.format in ("JPEG", "MPO")
    if is_jpeg and not _is_whole_jpeg(image, data[file.tell() :]):
        raise ValueError(_INCOMPLETE)
    if image.format == "HEIF" and _boxes_overrun(data):  # its lost tiles would come out leaf green
        raise ValueError("the HEIC is cut short")
    if is_jpeg and image.mode != "CMYK":
        rgb = _decode_jpeg(data, min(image.size) // min_side_px if min_side_px else 1)
    else:
        rgb = _decode_other(image)
    if (profile := image.info.get("icc_profile")) and image.mode != "CMYK":
        rgb = _to_srgb(rgb, profile)
    if image.format == "TIFF":  # Pillow has turned it already
        return rgb
    return _upright(rgb, image.getexif().get(Base.Orientation))


def _is_whole_jpeg(image: Image.Image, scans: bytes) -> bool:
    if scans.rfind(_END_OF_JPEG) < 0:  # a power cut leaves zeros here
        return False
    if not image.info.get("progressive"):
        return True
    # Without its later scans it would decode in full, but blurred.
    finished = sum(
        ord(last) - ord(first) + 1
        for first, last, bits in _SCAN_OF_DETAIL.findall(scans)
        if not ord(bits) & 0x0F  # down to the lowest
    )
    return finished >= _FREQUENCIES * len(image.getbands())


def _boxes_overrun(heic: bytes) -> bool:
    """Whether the file ends before the box that holds its pixels does."""
    end, kind = 0, b""
    while kind != b"mdat" and end + 16 <= len(heic):
        size, kind, long_size = struct.unpack_from(">I4sQ", heic, end)
        end += max(long_size if size == 1 else size, 8)
    return end > len(heic)


def _decode_jpeg(data: bytes, max_reduction: int) -> RGB:
    """OpenCV decodes straight into the array, and lets other threads run meanwhile."""
    reduced = next((flag for by, flag in _JPEG_REDUCTION_FLAGS.items() if by <= max_reduction), 0)
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION | reduced
    rgb = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if rgb is None or ((rgb[-1, -1] == _JPEG_PADDING).all() and _stops_early(data)):
        raise ValueError(_INCOMPLETE)
    return np.asarray(rgb)


def _stops_early(data: bytes) -> bool:
    """The decoder pads such a JPEG with grey. Only then would more data change the picture."""
    head, end, tail = data.rpartition(_END_OF_JPEG)
    longer = head + bytes(4096) + end + tail  # the decoder makes up a few hundred zeros itself
    return open_image(BytesIO(data)).tobytes() != open_image(BytesIO(longer)).tobytes()


def _decode_other(image: Image.Image) -> RGB:
    image.load()
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    if image.mode == "F":
        raise ValueError("its pixels are floating-point numbers")
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        image = _converted(image, profile)
    if not {"A", "a"} & set(image.getbands()) and "transparency" not in image.info:
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))
    rgba = np.asarray(image.convert("RGBA"))
    rgb = np.asarray(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), np.uint8)
    if rgba[..., 3].any():  # a fourth channel that is all zero is unused, not transparent
        rgb[rgba[..., 3] == 0] = 0
    return rgb


def _to_srgb(rgb: RGB, profile: bytes) -> RGB:
    from PIL import ImageCms

    with suppress(OSError, ImageCms.PyCMSError):
        if "sRGB" not in ImageCms.getProfileDescription(BytesIO(profile)):
            return np.array(_converted(Image.fromarray(rgb), profile))
    return rgb


def _converted(image: Image.Image, profile: bytes) -> Image.Image:
    """The image in sRGB. As in viewers, a profile that does not fit it is ignored."""
    from PIL import ImageCms

    srgb = ImageCms.createProfile("sRGB")
    with suppress(OSError, ImageCms.PyCMSError):
        return ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode="RGB") or image
    return image


def _upright(rgb: RGB, orientation: object) -> RGB:
    if orientation in (5, 6, 7, 8):
        rgb = np.asarray(cv2.transpose(rgb))
    for orientations, flip_code in (((2, 6), 1), ((3, 7), -1), ((4, 8), 0)):
        if orientation in orientations:
            return np.asarray(cv2.flip(rgb, flip_code))
    return rgb


def _develop_raw(data: bytes, min_side_px: int | None) -> RGB:
    with needs_extra("photos", "RAW"):
        import rawpy

    try:
        with rawpy.RawPy() as raw:
            raw.open_buffer(BytesIO(data))
            check_pixels(raw.sizes.width, raw.sizes.height)
            short_side_px = min(raw.sizes.width, raw.sizes.height)
            halve = min_side_px is not None and short_side_px >= 2 * min_side_px
            rgb = raw.postprocess(use_camera_wb=True, half_size=halve, gamma=_SRGB_GAMMA)
            return np.asarray(rgb)
    except rawpy.LibRawError as error:
        raise ValueError("it is damaged, or not a RAW format that LibRaw knows") from error
