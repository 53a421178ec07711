"""docs/walkthrough.md, from top to bottom. Imported frames stand in for cameras."""

import csv
import json
import os
import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from plotcam.core.images import encode_jpeg
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.store import Store
from plotcam.wilt.synthetic import draw_canopy
from tests.support.brapi_server import PASSWORD, Brapi, serving_brapi
from tests.support.mosquitto import MOSQUITTO
from tests.support.trial import status

PROJECT = Path(__file__).parents[1]
PAGE = (PROJECT / "docs/walkthrough.md").read_text("utf-8")

# They install software. tests/deploy/test_installer.py runs the installer.
NOT_RUN = ("python3 -m venv", "pip install", "sudo apt", "sudo deploy/install.sh")

LAST_YEAR = {"mild": ("5-180", "7-130"), "wilted": ("4-228", "3-106")}
WILT = {"line-A": 0.3, "line-B": 1.4, "line-C": 2.5}
PLOTS = {f"{rep}0{n}": (line, rep, n) for rep in (1, 2) for n, line in enumerate(WILT, 1)}
DAYS = (11, 12, 13)
HARSHER_BY = 1


def commands_by_step():
    steps = re.split(r"^## ", PAGE, flags=re.MULTILINE)[1:]
    return {
        int(step.partition(".")[0]): [
            line
            for block in re.findall(r"```sh\n(.*?)```", step, re.DOTALL)
            for line in block.replace("\\\n", "").splitlines()
            if not line.startswith(NOT_RUN)
        ]
        for step in steps
    }


def write_table(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))


def read_table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def write_last_year(folder, data):
    """The real frames of four plots, around one noon."""
    plots = [
        (plot, line, rep) for line, two in LAST_YEAR.items() for rep, plot in enumerate(two, 1)
    ]
    write_table(folder / "last-year.csv", "plot,genotype,rep", plots)
    (folder / "last-year").mkdir()
    for plot, *_ in plots:
        for frame in (data / "wilt/frames").glob(f"{plot}_13_08_2019_1[2-4]_*"):
            (folder / "last-year" / frame.name).symlink_to(frame)


def write_trial(folder):
    layout = [(plot, line, rep, rep, column) for plot, (line, rep, column) in PLOTS.items()]
    cameras = [(f"cam-{n:02}", plot) for n, plot in enumerate(PLOTS, 1)]
    hours = [f"2026-08-{day} {hour:02}:00" for day in DAYS for hour in range(24)]
    write_table(folder / "layout.csv", "plot,genotype,rep,row,column", layout)
    write_table(folder / "cameras.csv", "camera,plot", cameras)
    write_table(folder / "station.csv", "time,Air temp (°F),RH (%)", [(at, 90, 40) for at in hours])
    (folder / ".ssh").mkdir()
    (folder / ".ssh/id_ed25519.pub").write_text("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 ana@desk\n")


def write_season(folder):
    """Drawn frames around each noon, and a harsh rater's walks. Returns the frames' folder."""
    ratings = []
    for plot, (line, *_) in PLOTS.items():
        (frames := folder / "season" / plot).mkdir(parents=True)
        for day in DAYS:
            for hour in (12, 13, 14, 15):
                at = datetime(2026, 8, day, hour, tzinfo=ZoneInfo("America/New_York"))
                rgb = draw_canopy(WILT[line], int(plot), moment=int(at.timestamp()))
                (frames / f"cam_{at:%Y%m%d%H%M%S}.jpg").write_bytes(encode_jpeg(rgb))
                ratings.append((plot, at.isoformat(), round(WILT[line] + HARSHER_BY)))
    write_table(folder / "walk.csv", "plot,time,wilt", ratings[::2] + ratings[1:8:2])
    return frames.parent


@pytest.fixture
def database(data):
    schema = json.loads((data / "brapi/brapi-2.1-merged.json").read_bytes())
    brapi = Brapi(schema, is_breedbase=True)
    for plot, (line, rep, column) in PLOTS.items():
        brapi.add_plot(f"DRY26_{plot}", line, rep, rep, column)
    with serving_brapi(brapi) as brapi.url:
        yield brapi


@pytest.fixture
def shell(tmp_path, database):
    """Run lines of the page in `tmp_path`, and return what they printed."""
    (tmp_path / "root").mkdir()
    (tmp_path / "password").write_text(PASSWORD)
    (tmp_path / "wifi").write_text("field password")
    here = {
        "sudo deploy/broker.sh": f"{PROJECT}/deploy/broker.sh --root root",
        "sudo plotcam provision": "plotcam provision --broker-root root --wifi-password-file wifi",
        "/var/lib/plotcam-hub": "hub-data",
        "https://soybase.example": f"{database.url} --password-file password",
    }
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    exports = []

    def run(*lines):
        script = "\n".join(["set -e", *exports, *lines])
        exports.extend(line for line in lines if line.startswith("export "))
        for theirs, ours in here.items():
            script = script.replace(theirs, ours)
        result = subprocess.run(
            ["bash", "-c", script],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "HOME": str(tmp_path)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        print(script, result.stdout, sep="\n")
        assert result.returncode == 0
        return result.stdout

    return run


@pytest.mark.skipif(not MOSQUITTO, reason="mosquitto is not installed")
def test_a_breeder_gets_from_old_frames_to_the_database(tmp_path, data, database, shell):
    steps = commands_by_step()

    def follow(number):
        return shell(*steps.pop(number))

    write_last_year(tmp_path, data)
    mild, wilted = re.findall(r"^[12] +[a-z].*", follow(1), re.MULTILINE)
    assert (mild.split()[1], wilted.split()[1]) == ("mild", "wilted")
    assert len(wilted) < 80
    assert len(list(tmp_path.glob("maps/*.heat.jpg"))) >= 40

    write_trial(tmp_path)
    follow(2)
    assert re.search(r"Season +2026", follow(3))
    follow(4)
    assert len(list(tmp_path.glob("cards/*/plotcam/login/mqtt-password"))) == len(PLOTS)

    with Store(tmp_path / "hub-data") as store:
        record_status(store, status(field="sandhills", camera="cam-02", plot="102"))
    assert re.search(r"cam-02 +180 +waiting", follow(5))

    shell(f"plotcam hub import frames {write_season(tmp_path)}")
    assert re.search(r"cam-01 +101 .* silent", follow(6))
    assert (tmp_path / "backup-2026-08-14/hub.sqlite").exists()

    adapted = re.search(r"Deploying model (\w+) to every camera", follow(7))[1]
    assert len(read_table(tmp_path / "rated/labels.csv")) == 40

    follow(8)
    assert re.search(r"102 .*2026-08-12 .*excluded", follow(9))
    ranking = read_table(tmp_path / "ranking.csv")
    assert [(row["rank"], row["genotype"], row["model"]) for row in ranking] == [
        (str(rank), line, adapted) for rank, line in enumerate(WILT, 1)
    ]

    follow(10)
    assert adapted in (tmp_path / "report.html").read_text()
    assert len(database.observations) == len(PLOTS) * len(DAYS) - 1
    assert not steps
