"""Each kind of camera gives an upright 480x640 RGB frame."""

import sys
from itertools import chain, repeat
from unittest.mock import MagicMock, create_autospec

import cv2
import numpy as np
import pytest
from PIL import Image

from plotcam.camera.config import Capture
from plotcam.camera.worker.jobs import JobError
from plotcam.camera.worker.local import LocalWorker
from plotcam.camera.worker.sources import pi, video
from plotcam.core.images import encode_png, exif_time, read_rgb
from plotcam.core.plot_views import View
from tests.support.mosquitto import free_port
from tests.support.rig import MORNING, canopy
from tests.support.rtsp import rtsp_camera

ORANGE = (220, 120, 20)
NEEDS_A_PI = (
    "libcamera", "videodev2", "prctl", "piexif", "simplejpeg",
    "pidng", "pidng.camdefs", "pidng.core", "pykms",
)  # fmt: skip
MODULE_2 = [
    ((640, 480), (1000, 752, 1280, 960)),
    ((1640, 1232), (0, 0, 3280, 2464)),
    ((1920, 1080), (680, 692, 1920, 1080)),
    ((3280, 2464), (0, 0, 3280, 2464)),
]
MODULE_3 = [
    ((1536, 864), (768, 432, 3072, 1728)),
    ((2304, 1296), (0, 0, 4608, 2592)),
    ((4608, 2592), (0, 0, 4608, 2592)),
]


def plain(colour, height=480, width=640):
    return np.full((height, width, 3), colour, np.uint8)


def middle(frame):
    return frame[240, 320].tolist()


@pytest.fixture
def shoot(tmp_path):
    def shoot(source, number=0, **options):
        path = tmp_path / "shot.jpg"
        capture = Capture(source=source, **options)
        LocalWorker().shoot(capture.shot([path], MORNING, number))
        assert exif_time(path) == MORNING
        frame = read_rgb(path)
        assert frame.shape == (480, 640, 3)
        return frame

    return shoot


@pytest.fixture(scope="module")
def picamera2():
    with pytest.MonkeyPatch.context() as patch:
        for name in NEEDS_A_PI:
            patch.setitem(sys.modules, name, MagicMock())
        import picamera2

        yield picamera2
        del sys.modules["picamera2"]


def modes(sizes_and_crops):
    return [{"size": size, "crop_limits": crop, "bit_depth": 10} for size, crop in sizes_and_crops]


@pytest.fixture
def pi_camera(picamera2, monkeypatch):
    """An autospec of the real class: a wrong method or keyword raises."""
    kind = create_autospec(picamera2.Picamera2)
    monkeypatch.setattr(picamera2, "Picamera2", kind)
    monkeypatch.setattr(pi, "_OPEN_RETRY_S", 0)
    camera = kind.return_value
    camera.sensor_modes, camera.camera_controls = modes(MODULE_2), {}
    camera.capture_metadata.return_value = {}

    def capture(name, wait):
        stream = camera.create_still_configuration.call_args.kwargs[name]
        order = {"BGR888": ORANGE, "RGB888": ORANGE[::-1]}[stream["format"]]  # as libcamera has it
        return plain(order, *stream["size"][::-1])

    camera.capture_array.side_effect = capture
    return camera


@pytest.mark.parametrize(("sensor", "size"), [(MODULE_2, (1640, 1232)), (MODULE_3, (2304, 1296))])
def test_a_pi_camera_sees_its_whole_field_in_true_colour(pi_camera, shoot, sensor, size):
    pi_camera.sensor_modes = [*modes(sensor), {"format": "YUYV"}]

    assert middle(shoot("picamera2")) == pytest.approx(ORANGE, abs=3)

    assert pi_camera.create_still_configuration.call_args.kwargs["sensor"]["output_size"] == size
    pi_camera.close.assert_called_once()


def test_views_are_cut_from_every_pixel_of_the_sensor(pi_camera, shoot):
    pi_camera.sensor_modes = modes(MODULE_3)

    shoot("picamera2", views=(View("101", (0, 0, 0.3, 0.3)),))

    asked = pi_camera.create_still_configuration.call_args.kwargs
    assert asked["main"]["size"] == asked["sensor"]["output_size"] == (4608, 2592)


def test_a_pi_camera_waits_for_its_exposure_to_settle(pi_camera, shoot):
    drifting = [{"ExposureTime": time, "AeState": 2} for time in (9000, 4000, 2000)]
    searching = [{"ExposureTime": 1000, "AeState": 1}] * 5
    settled = {"ExposureTime": 1000, "AeState": 2}
    pi_camera.capture_metadata.side_effect = chain(drifting, searching, repeat(settled))

    shoot("picamera2")

    assert pi_camera.capture_metadata.call_count == 3 + 5 + 3
    assert [call[0] for call in pi_camera.method_calls[-2:]] == ["capture_array", "close"]


def test_a_pi_camera_that_can_focus_does(pi_camera, shoot):
    pi_camera.camera_controls = {"LensPosition": (0, 32, 1)}
    shoot("picamera2")
    shoot("picamera2", focus_m=2.0)
    pi_camera.autofocus_cycle.assert_called_once()
    pi_camera.set_controls.assert_called_once_with({"AfMode": 0, "LensPosition": 0.5})


def test_a_pi_camera_that_times_out_is_flushed_before_it_is_closed(pi_camera, shoot):
    pi_camera.capture_metadata.side_effect = TimeoutError

    with pytest.raises(JobError) as failure:
        shoot("picamera2")

    assert failure.value.reason == "camera_timeout"
    assert [call[0] for call in pi_camera.method_calls[-2:]] == ["cancel_all_and_flush", "close"]


def test_a_slow_autofocus_does_not_cost_the_frame(pi_camera, shoot):
    pi_camera.camera_controls = {"LensPosition": (0, 32, 1)}
    pi_camera.autofocus_cycle.side_effect = TimeoutError

    assert middle(shoot("picamera2")) == pytest.approx(ORANGE, abs=3)

    calls = [call[0] for call in pi_camera.method_calls]
    assert calls[calls.index("autofocus_cycle") + 1] == "cancel_all_and_flush"


def test_a_pi_camera_that_is_listed_late(pi_camera, picamera2, shoot):
    picamera2.Picamera2.side_effect = [RuntimeError("No camera number 0 found")] * 5 + [pi_camera]
    assert middle(shoot("picamera2")) == pytest.approx(ORANGE, abs=3)


def test_no_pi_camera(pi_camera, picamera2, shoot):
    picamera2.Picamera2.side_effect = RuntimeError("No camera number 0 found")
    with pytest.raises(JobError, match="check its cable"):
        shoot("picamera2")


def test_a_usb_camera_gives_a_fresh_frame_in_true_colour(shoot, tmp_path):
    device = tmp_path / "video0.avi"  # OpenCV opens a file as it does a device
    writer = cv2.VideoWriter(str(device), cv2.VideoWriter_fourcc(*"MJPG"), 30, (320, 180))
    for colour in [(0, 0, 0)] * 8 + [ORANGE[::-1]] * video.WARM_UP_FRAMES:
        writer.write(plain(colour, 180, 320))
    writer.release()

    assert middle(shoot(f"usb:{device}")) == pytest.approx(ORANGE, abs=6)


def test_an_rtsp_camera(shoot, tmp_path):
    with rtsp_camera(plain(ORANGE, 180, 320), tmp_path) as url:
        assert middle(shoot(url)) == pytest.approx(ORANGE, abs=6)


def test_an_absent_stream_is_named_without_its_password(shoot):
    with pytest.raises(JobError, match=r"^cannot open the RTSP stream$"):
        shoot(f"rtsp://admin:secret@127.0.0.1:{free_port()}/plot")


@pytest.mark.parametrize(("height", "width"), [(1080, 1920), (900, 600), (120, 160)])
def test_any_shape_becomes_a_frame_without_stretching(shoot, tmp_path, height, width):
    picture = plain(0, height, width)
    cv2.circle(picture, (width // 2, height // 2), min(height, width) // 4, ORANGE, -1)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/disc.PNG").write_bytes(encode_png(picture))

    _, _, disc_width, disc_height = cv2.boundingRect(
        (shoot(f"replay:{tmp_path}/in")[..., 0] > 110).astype(np.uint8)
    )

    assert disc_width == pytest.approx(disc_height, abs=4)


def test_a_replay_goes_round_turns_upright_and_rotates(shoot, tmp_path):
    (folder := tmp_path / "in").mkdir()
    picture = Image.fromarray(canopy(0))
    picture.save(folder / "a.jpg")
    exif = Image.Exif()
    exif[0x0112] = 3  # upside down
    picture.rotate(180).save(folder / "b.jpg", exif=exif, quality=95)
    first, second, third = (shoot(f"replay:{folder}", number) for number in range(3))

    assert np.array_equal(first, read_rgb(folder / "a.jpg"))
    assert np.array_equal(third, first)
    assert cv2.absdiff(second, canopy(0)).mean() < 5
    assert cv2.absdiff(shoot(f"replay:{folder}", rotate_deg=180), first[::-1, ::-1]).mean() < 5
