"""A small trial for the pages to show."""

import html
import re
from datetime import timedelta
from functools import cache

from plotcam.core.images import encode_jpeg
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db import frames
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.shots import sample_shots
from plotcam.hub.imports.plots import import_layout
from plotcam.wilt.synthetic import draw_canopy
from tests.support.trial import DAY, NOON

LAST_DAY = DAY + timedelta(days=2)
NOW = NOON + timedelta(days=2, hours=7)  # sunset of the last day
PAGES = (
    "/", "/?show=p90", "/plot?id=1", "/morning", "/cameras", "/aim?camera=cam-1", "/ranking",
    "/rate", "/rate?rater=Ana", "/agreement", "/idc", "/idc/table", "/idc/ranking",
    "/idc/batch", "/camera?name=cam-1", "/setup", "/api",
)  # fmt: skip


@cache
def jpeg():
    return encode_jpeg(draw_canopy(2.0, seed=1))


def lay_out(store, text):
    path = store.data_dir / "layout.csv"
    path.write_text(text)
    import_layout(store, path)


def record(store, readings):
    record_readings(store, readings)
    refresh_days(store)


def hold_frames(store, count):
    """Give the hub that many frames, as a card would, and return their shots."""
    shots = sample_shots(store, count, seed=1)
    for shot in shots:
        frames.store_frame(store, shot.camera, shot.capture, jpeg(), fetched=False)
    return shots


def text_of(response, status=200):
    assert response.status_code == status, response.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())
