import os
import pickle
import struct
import sys
import zlib
from datetime import datetime, timedelta, timezone
from io import BytesIO

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms
from PIL.ExifTags import IFD, Base

from plotcam.core.errors import PlotcamError
from plotcam.core.images import (
    UnreadablePictureError,
    encode_jpeg,
    encode_png,
    exif_camera,
    exif_plot,
    exif_time,
    find_pictures,
    fit_frame,
    picture_facts,
    read,
    read_rgb,
)

PICTURE = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8), (320, 240))
JPEG = encode_jpeg(PICTURE)


def saved(image, form, **options):
    file = BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(file, form, **options)
    return file.getvalue()


def exif_of(tags, details=None):
    exif = Image.Exif()
    exif.update(tags)
    if details:
        exif[IFD.Exif] = details
    return exif.tobytes()


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


def with_alpha(alpha):
    return np.dstack([PICTURE, np.full(PICTURE.shape[:2], alpha, np.uint8)])


@pytest.mark.parametrize(
    "data",
    [
        encode_png(PICTURE),
        saved(with_alpha(255), "PNG"),
        saved(with_alpha(200), "PNG"),
        saved(with_alpha(0), "PNG"),
        cv2.imencode(".png", PICTURE[..., ::-1] * np.uint16(257))[1].tobytes(),
        cv2.imencode(".tif", PICTURE[..., ::-1] * np.uint16(257))[1].tobytes(),
        saved(PICTURE, "TIFF", compression="tiff_lzw"),
        saved(Image.fromarray(PICTURE).convert("CMYK"), "TIFF"),
        saved(PICTURE, "BMP"),
        saved(PICTURE, "WEBP", lossless=True),
        saved(PICTURE, "PNG", icc_profile=b"not a profile"),
    ],
    ids=lambda data: data[:4].hex(),
)
def test_lossless_forms_give_the_same_pixels(data):
    assert difference(read_rgb(data), PICTURE) == 0


@pytest.mark.parametrize(
    "data",
    [
        JPEG,
        JPEG + b"a phone's trailer",
        saved(PICTURE, "JPEG", quality=92, progressive=True),
        saved(Image.fromarray(PICTURE).convert("CMYK"), "JPEG", quality=92),
        saved(PICTURE, "MPO", quality=92, save_all=True, append_images=[Image.new("RGB", (8, 8))]),
    ],
    ids=["plain", "trailer", "progressive", "cmyk", "with a depth map"],
)
def test_jpeg_forms_give_the_picture(data):
    assert difference(read_rgb(data), PICTURE) < 2.5


@pytest.mark.parametrize(("form", "scale"), [("PNG", np.uint8(1)), ("PNG", np.uint16(257))])
def test_grey_becomes_three_channels(form, scale):
    grey = PICTURE[..., 1]
    assert difference(read_rgb(saved(grey * scale, form)), np.dstack([grey] * 3)) == 0


def test_a_cut_out_lies_on_black():
    cut_out = with_alpha(255)
    cut_out[:100, :, 3] = 0
    rgb = read_rgb(saved(cut_out, "PNG"))
    assert not rgb[:100].any()
    assert difference(rgb[100:], PICTURE[100:]) == 0


@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_come_upright(form, orientation):
    turn = Image.Transpose
    stored = Image.fromarray(PICTURE)
    undoing = (turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM, turn.TRANSPOSE)
    if orientation > 1:
        undo = (*undoing, turn.ROTATE_90, turn.TRANSVERSE, turn.ROTATE_270)[orientation - 2]
        stored = stored.transpose(undo)
    data = saved(stored, form, exif=exif_of({Base.Orientation: orientation}))
    assert difference(read_rgb(data), PICTURE) < 4


def test_real_orientations_agree(data):
    first, *others = map(read_rgb, sorted((data / "formats/exif_orientation").glob("*.jpg")))
    assert len(others) == 8
    assert max(difference(first, other) for other in others) < 6  # each shows its own number


def test_colours_are_converted_from_the_profile():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    stored = PICTURE[..., ::-1].copy()
    assert difference(read_rgb(saved(stored, "PNG", icc_profile=swapped)), PICTURE) < 1
    assert difference(read_rgb(saved(stored, "JPEG", icc_profile=swapped)), PICTURE) < 4


def test_heic_comes_upright_with_its_time_and_camera(data):
    path = data / "formats/heic/arrow.heic"
    assert read_rgb(path).shape == (4032, 3024, 3)
    assert exif_time(path).isoformat() == "2018-07-31T14:52:07"
    assert exif_camera(path).startswith("Apple iPhone")


@pytest.mark.parametrize("length", [5000, 400_000, -3000])
def test_a_heic_that_is_cut_short_is_refused_and_never_padded(data, length):
    with pytest.raises(UnreadablePictureError, match="cut short"):
        read_rgb((data / "formats/heic/arrow.heic").read_bytes()[:length])


def test_raw_is_developed_even_without_its_name(data):
    raw = (data / "formats/raw/colorchart.dng").read_bytes()
    assert read_rgb(raw).shape == (1156, 1734, 3)
    assert read_rgb(raw, min_side_px=500).shape == (578, 867, 3)
    with pytest.raises(UnreadablePictureError, match="damaged"):
        read_rgb(raw[: len(raw) // 2])


@pytest.mark.parametrize(
    ("start", "module"), [(b"FUJIFILM", "rawpy"), (b"\0\0\0\x18ftypheic", "pillow_heif")]
)
def test_a_missing_extra_is_named(monkeypatch, start, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UnreadablePictureError, match="'photos' extra"):
        read_rgb(start + bytes(100))


@pytest.mark.parametrize(("min_side_px", "height"), [(30, 30), (31, 60), (120, 120), (121, 240)])
def test_a_jpeg_is_reduced_no_further_than_asked(min_side_px, height):
    rgb = read_rgb(JPEG, min_side_px=min_side_px)
    expected = cv2.resize(PICTURE, (height * 4 // 3, height), interpolation=cv2.INTER_AREA)
    assert difference(rgb, expected) < 5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"plot,rating\n", "not a JPEG"),
        (JPEG[:3000], "cut short"),
        (JPEG[:-40], "cut short"),
        (JPEG[:3000] + bytes(len(JPEG)), "cut short"),
        (JPEG[:3000] + b"\xff\xd9", "cut short"),
        (saved(PICTURE, "JPEG", progressive=True)[:5000] + b"\xff\xd9", "cut short"),
        (encode_png(PICTURE)[:3000], "truncated"),
        (saved(PICTURE[..., 0].astype(np.float32), "TIFF"), "floating-point"),
    ],
    ids=[
        "empty",
        "text",
        "half",
        "nearly all",
        "zeros",
        "closed early",
        "few scans",
        "png",
        "float",
    ],
)
def test_a_damaged_file_is_named_and_never_padded(tmp_path, content, cause):
    path = tmp_path / "x.jpg"
    path.write_bytes(content)
    with pytest.raises(UnreadablePictureError, match=rf"x\.jpg: .*{cause}") as raised:
        read_rgb(path)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
    assert exif_time(path) is None


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_whole_progressive_jpeg_reads_as_a_plain_one(mode):
    image = Image.fromarray(PICTURE).convert(mode)
    plain, progressive = (read_rgb(saved(image, "JPEG", progressive=on)) for on in (False, True))
    assert np.array_equal(plain, progressive)


def test_real_grey_is_not_taken_for_padding():
    picture = PICTURE.copy()
    picture[100:] = 128
    assert difference(read_rgb(encode_jpeg(picture)), picture) < 2.5


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side_px", [12_000, 60_000])
def test_absurd_sizes_are_refused_from_the_header(side_px):
    png = encode_png(PICTURE)
    header = b"IHDR" + struct.pack(">II", side_px, side_px) + png[24:29]
    with pytest.raises(UnreadablePictureError, match="limit of 130,000,000 pixels"):
        read_rgb(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


def test_huge_files_and_pipes_are_not_read(tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(read.MAX_FILE_BYTES + 1)
    os.mkfifo(tmp_path / "pipe.jpg")
    for name, cause in (("huge", "over the limit"), ("pipe", "not a file"), ("no", "no such file")):
        with pytest.raises(UnreadablePictureError, match=cause):
            read_rgb(tmp_path / f"{name}.jpg")
        assert exif_time(tmp_path / f"{name}.jpg") is None


@pytest.mark.parametrize("size", [(1920, 1080), (1080, 1920), (2592, 1944), (333, 250), (700, 700)])
def test_fitting_keeps_a_circle_round_and_central(size):
    width, height = size
    picture = np.zeros((height, width, 3), np.uint8)
    cv2.circle(picture, (width // 2, height // 2), min(size) // 4, (255, 0, 0), -1)
    frame = fit_frame(picture)
    left, top, across, down = cv2.boundingRect((frame[..., 0] > 127).astype(np.uint8))
    assert frame.shape == (480, 640, 3)
    assert across == pytest.approx(down, abs=2)
    assert (left + across / 2, top + down / 2) == pytest.approx((320, 240), abs=3)


@pytest.mark.parametrize("wrong", [PICTURE / 255, PICTURE[..., 0], PICTURE[:0], "x.jpg"])
def test_fitting_says_what_it_takes(wrong):
    with pytest.raises(PlotcamError, match="H x W x 3 uint8"):
        fit_frame(wrong)


@pytest.mark.parametrize(
    "zone", [timezone(timedelta(hours=-4)), timezone(timedelta(hours=5.75)), None]
)
def test_the_time_survives_in_exif(zone):
    taken_at = datetime(2026, 8, 13, 14, 15, 3, tzinfo=zone)
    assert exif_time(encode_jpeg(PICTURE, taken_at)).isoformat() == taken_at.isoformat()


def test_blank_exif_fields_are_passed_over():
    details = {Base.DateTimeOriginal: "0000:00:00 00:00:00", Base.OffsetTime: "   :  "}
    jpeg = saved(PICTURE, "JPEG", exif=exif_of({Base.DateTime: "2019:08:13 11:01:02"}, details))
    assert exif_time(jpeg).isoformat() == "2019-08-13T11:01:02"


def test_field_books_plot_and_the_camera_are_read():
    comment = b'ASCII\0\0\0{"observation_unit": {"observation_unit_db_id": "A_007"}}'
    exif = exif_of({Base.Make: "Google", Base.Model: "Pixel 7"}, {Base.UserComment: comment})
    jpeg = saved(PICTURE, "JPEG", exif=exif)
    assert (exif_plot(jpeg), exif_camera(jpeg)) == ("A_007", "Google Pixel 7")
    assert (exif_plot(JPEG), exif_camera(JPEG)) == (None, None)


def test_finding_goes_deep_in_order_and_skips_droppings(tmp_path):
    wanted = ["a.JPG", "b é.jpeg", "c.jpg/d.png", "e.DNG", "f.tif", "g.heic"]
    junk = ["._a.JPG", ".Trashes/x.jpg", "__MACOSX/x.jpg", "@eaDir/x.jpg", "Thumbs.db", "notes.txt"]
    for name in wanted + junk:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "c.jpg/loop").symlink_to(tmp_path)
    found = find_pictures([tmp_path, tmp_path / "notes.txt"])
    assert list(found) == [tmp_path / name for name in [*wanted, "notes.txt"]]


def test_a_broken_link_is_one_unreadable_file_whether_named_or_found(tmp_path):
    (link := tmp_path / "x.jpg").symlink_to("gone.jpg")
    assert list(find_pictures([link, tmp_path])) == [link, link]


def test_a_missing_path_is_an_error_before_any_work(tmp_path):
    with pytest.raises(PlotcamError, match="typo: no such file or folder"):
        find_pictures([tmp_path, tmp_path / "typo"])


def test_loops_and_bottomless_folders_are_named_and_the_rest_found(tmp_path):
    (tmp_path / "itself").symlink_to("itself")
    (tmp_path / "up").symlink_to(".")
    (tmp_path / ("d/" * 120)).mkdir(parents=True)
    (tmp_path / "z.jpg").touch()
    said = []
    assert list(find_pictures([tmp_path], said.append)) == [tmp_path / "z.jpg"]
    assert [line.rpartition("/")[2] for line in said] == [
        "d: it lies over 100 folders deep",
        "itself: too many levels of symbolic links",
        "up: it is a link to a folder above it",
    ]


@pytest.mark.parametrize(
    "note",
    [
        b"\x01\xf1".ljust(22, b"\0") + struct.pack("<6H", 7, 15, 13, 8, 2, 2026),
        b"RECONYXUF".ljust(59, b"\0") + struct.pack("<5BH", 7, 15, 13, 2, 8, 2026),
        b"RECONYXH2".ljust(62, b"\0") + struct.pack("<6H", 7, 15, 13, 2, 8, 2026),
    ],
)
def test_a_reconyx_time_beats_an_editors(note):
    exif = exif_of({Base.DateTime: "2027:01:01 10:00:00"}, {Base.MakerNote: note})
    assert exif_time(saved(PICTURE, "JPEG", exif=exif)).isoformat() == "2026-08-02T13:15:07"
    assert exif_time(saved(PICTURE, "JPEG", exif=exif_of({}, {Base.MakerNote: note[:-1]}))) is None


@pytest.mark.parametrize(
    ("name", "in_exif", "time"),
    [
        ("T1_canopy_1_2026-08-13-07-10-05.jpg", "2026-08-13T19:10:05", "2026-08-13T19:10:05"),
        ("PXL_20260813_171500123.jpg", "2026-08-13T13:15:00", "2026-08-13T13:15:00"),
        ("p1_13_08_2026_13_15_00.jpg", "2026-09-01T10:00:00", "2026-08-13T13:15:00"),
        ("cam_20260813131500.jpg", "1970-01-01T00:03:00", "2026-08-13T13:15:00"),
    ],
)
def test_exif_beats_only_a_doubtful_name_and_never_from_1970(tmp_path, name, in_exif, time):
    (tmp_path / name).write_bytes(encode_jpeg(PICTURE, datetime.fromisoformat(in_exif)))
    assert picture_facts(tmp_path / name).taken_at.isoformat() == time
