import csv
import io
import re
from datetime import date

import httpx
import pytest

from plotcam.core.errors import PlotcamError
from plotcam.core.images import encode_jpeg
from plotcam.demo.drawn import PEAK_WILT, drawn_scene
from plotcam.demo.field import demo_field
from plotcam.demo.replayed import replayed_scene
from plotcam.demo.report import report, write_report
from plotcam.demo.scene import SANDHILLS
from plotcam.hub.analysis.ranking import ranking_of
from plotcam.hub.morning import morning_list
from plotcam.wilt.synthetic import draw_canopy


def test_the_drawn_trial_comes_out_as_it_was_drawn(tmp_path):
    scene = drawn_scene()
    with demo_field(scene, tmp_path) as field:
        slots = list(field.run_day())
        readings = list(field.subscriber.readings.values())
        ranking = ranking_of(field.hub.store, since=scene.day)
        visits = morning_list(field.hub.store).visits
        page = httpx.get(f"{field.hub.url.rstrip('/')}/ranking", trust_env=False)
        text = "\n".join(report(scene, field))
        field.fetch_frames()
        html = write_report(field.hub.store, tmp_path).read_text()

    assert sorted((r.plot, r.slot) for r in readings) == [
        (plot, slot) for plot in sorted(scene.views) for slot in slots
    ]
    assert all(reading.simulated for reading in readings)
    assert [line.genotype for line in ranking.treatments[0].genotypes] == list(PEAK_WILT)
    assert {visit.plot: [problem.kind for problem in visit.problems] for visit in visits} == {
        "102": ["fogged"],
        "205": ["failing"],
        "303": ["moved"],
    }
    assert "line-F" in page.text
    assert "1. line-A" in text
    assert "Response to dry air" in html
    assert html.count("data:image/jpeg") == 4


def test_real_frames_are_scored_beside_the_experts(plotcam, data, tmp_path):
    labels = data / "wilt/labels.csv"
    done = plotcam("demo", "--frames", labels, "--day", "2019-08-12", "--data-dir", tmp_path)
    shown = done.stdout
    assert len(re.findall(r"First score, at \d\d:\d\d: plot \S+ has wilt \d", done.stderr)) == 1
    assert re.search(r"4-228 +model .*\n +experts +0+1+2+3+\n", shown)
    assert float(re.search(r"MAE (\d\.\d+)", shown)[1]) < 0.6

    assert shown.endswith(f"report is at {tmp_path / 'report.html'}\n")

    exported = plotcam("hub", "export", "readings", "--data-dir", tmp_path / "hub").stdout
    rows = list(csv.DictReader(io.StringIO(exported)))
    assert {row["plot"] for row in rows} == {"3-106", "4-228", "5-180"}
    assert shown.startswith(f"{len(rows)} readings arrived")


def test_a_folder_is_replayed_by_the_times_in_its_names(tmp_path):
    frame = tmp_path / "007_13_08_2019_12_06_00.jpg"
    frame.write_bytes(encode_jpeg(draw_canopy(1, seed=0)))
    scene = replayed_scene(tmp_path)
    seen = {f"{slot:%H:%M}Z": scene.views["007"](slot) for slot in SANDHILLS.on(scene.day)}
    assert {time: path for time, path in seen.items() if path} == {"16:00Z": frame}
    with pytest.raises(PlotcamError, match="its days are 2019-08-13"):
        replayed_scene(tmp_path, date(2019, 8, 14))


def test_the_demo_never_writes_into_a_folder_in_use(plotcam, tmp_path):
    (tmp_path / "hub").mkdir()
    assert "is not empty" in plotcam("demo", "--data-dir", tmp_path, status=1).stderr
