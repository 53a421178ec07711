import csv
import json
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from plotcam.core.errors import PlotcamError
from plotcam.core.metrics import agreement
from plotcam.core.scales import IDC_SCALE
from plotcam.idc import (
    RATING_COLOURS,
    IdcModel,
    Mark,
    Shares,
    canopy_graph_svg,
    rate_photo,
    rate_photos,
)
from plotcam.idc.model import BUNDLED, CELLS, encode_model
from tests.support.scenes import black, file_bytes, with_plant

SVG = "{http://www.w3.org/2000/svg}"


def test_the_bundled_model_never_rates_a_yellower_or_browner_canopy_better(model):
    table = model.table().astype(int)
    assert (np.diff(table, axis=0) >= 0).all()
    assert (np.diff(table, axis=1) >= 0).all()
    assert model.rate(Shares(0, 0, 120)) == 1
    assert model.rate(Shares(0, 50, 75)) == 5


@pytest.mark.parametrize("green_deg", [95, 110, 140])
def test_deep_green_lower_leaves_do_not_hide_yellow_upper_ones(rate, green_deg):
    assert rate(with_plant(black(), {green_deg: 0.5, 62: 0.5})).rating == 2


def test_the_bundled_model_still_fits_what_the_pipeline_measures(data, model):
    with (data / "idc/labels.csv").open() as file:
        truth = {data / "idc" / row["file"]: int(row["rating"]) for row in csv.DictReader(file)}
    rated = dict(rate_photos(truth, model, true_colour=True))
    assert {result.quality for result in rated.values()} == {"ok"}
    figures = agreement(list(truth.values()), [rated[path].rating for path in truth], IDC_SCALE)
    assert figures.macro_accuracy > 0.8
    assert figures.within_one == 1


def test_the_score_rises_smoothly_with_yellow_and_brown_and_rounds_to_the_rating(model):
    for brown_pct in (0, 10, 60):
        canopies = [Shares(0, brown_pct, hue_deg) for hue_deg in np.arange(95, 25, -0.25)]
        scores = np.array([model.score(shares) for shares in canopies])
        assert np.rint(scores).tolist() == [model.rate(shares) for shares in canopies]
        assert np.diff(scores).min() >= 0
        assert np.diff(scores).max() < 0.1
        assert 1 <= scores[0] < scores[-1] <= 5
    assert model.score(Shares(0, 0, 90)) < model.score(Shares(0, 0, 85)) < 1.5
    assert 4.5 < model.score(Shares(0, 50, 50)) < model.score(Shares(0, 80, 42))


def test_a_model_of_format_1_keeps_its_id_and_its_ratings(tmp_path, model):
    stored = json.loads(BUNDLED.read_text()) | {"idc_model_format": 1}
    del stored["lone_starts"], stored["healthy_leaf_deg"]
    (tmp_path / "m.json").write_text(json.dumps(stored))
    old = IdcModel.load(tmp_path / "m.json")
    assert old.id == "idc-6ac885c5" != model.id
    photos = [file_bytes(with_plant(black(), {hue: 1})) for hue in (84, 69, 62, 55)]
    assert [rate_photo(photo, old).rating for photo in photos] == [1, 2, 3, 5]
    assert [rate_photo(photo, model).rating for photo in photos] == [1, 3, 4, 4]


def test_a_table_survives_its_file(tmp_path):
    table = np.ones((CELLS, CELLS), np.int64)
    table[:, 255:] = 3
    table[100:, 700:] = 5
    (tmp_path / "m.json").write_bytes(encode_model(table, "shares", {"data": "drawn"}))
    model = IdcModel.load(tmp_path / "m.json")
    assert (model.table() == table).all()
    assert model.card == {"data": "drawn"}
    places = [(25.4, 0), (25.5, 0), (70, 9.9), (70, 10), (150, 150)]
    assert [model.rate(Shares(*place, 0)) for place in places] == [1, 3, 3, 5, 5]


def altered(**changes):
    return json.dumps(json.loads(BUNDLED.read_text()) | changes).encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BUNDLED.read_bytes()[:-99], "damaged"),
        (b"\x80\x04pickle", "not an IDC model"),
        (altered(idc_model_format=3, rows=None), "newer plotcam"),
        (altered(rows=[[[1, 9], [5]]] * CELLS), "damaged"),
        (altered(rows=[[[1, 2], []]] * CELLS), "do not match"),
        (altered(rows=[[[1], []]]), "damaged"),
        (altered(lone_starts=[4.6, 3.3, 2.2]), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_model_file_is_refused(tmp_path, content, cause):
    (tmp_path / "m.json").write_bytes(content)
    with pytest.raises(PlotcamError, match=cause):
        IdcModel.load(tmp_path / "m.json")


def test_the_graph_puts_each_canopy_in_the_region_of_its_rating(model):
    canopies = [
        Shares(0, 2, 90),
        Shares(0, 5, 75),
        Shares(0, 9, 64),
        Shares(0, 15, 58.5),
        Shares(0, 60, 45),
    ]
    marks = [Mark(shares, model.rate(shares), "<b>&") for shares in canopies]
    svg = ElementTree.fromstring(canopy_graph_svg(model, marks))
    dots = [circle for circle in svg.iter(f"{SVG}circle") if len(circle)]
    assert [dot.get("fill") for dot in dots] == list(RATING_COLOURS.values())
    for dot in dots:
        outline = svg.find(f"{SVG}path[@fill='{dot.get('fill')}']").get("d").strip("MZ")
        polygon = np.float32([point.split(",") for point in outline.split()])
        assert (
            cv2.pointPolygonTest(polygon, (float(dot.get("cx")), float(dot.get("cy"))), False) > 0
        )
        assert dot[0].text == "<b>&"
