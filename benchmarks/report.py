"""The report, and the pages that show weather and season traits, at 500 plots and 120 days.

    python benchmarks/report.py [--store DIR]

Its cameras shoot hourly, to build the season sooner: the report reads days, and not readings.
Times are processor time, which a busy machine inflates less.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fastapi.testclient import TestClient

sys.path.insert(0, str(Path(__file__).parents[1]))

from plotcam.core.images import encode_jpeg
from plotcam.hub import views
from plotcam.hub.analysis.ranking import refit_rankings
from plotcam.hub.db.frames import store_frame
from plotcam.hub.db.plots import layout
from plotcam.hub.db.store import DATABASE_NAME, Store
from plotcam.hub.mqtt.plot_states import plot_states
from plotcam.hub.web import create_app
from plotcam.hub.web.rendering import compile_templates
from plotcam.wilt.synthetic import draw_canopy
from tests.support.seasons import LAST_DAY, grow_trial

BLOCKS = 4
PAGES = ("/", "/plot?id=1", "/ranking", "/ranking?trait=vpd_slope", "/setup")


def build(store, plots, days):
    water, storms = range(0, days, 20), range(7, days, 15)
    options = {"watered_days": water, "storm_days": storms, "slots_apart": 4, "lost_share": 0.03}
    grow_trial(store, plots // BLOCKS, BLOCKS, days, **options)
    jpeg = encode_jpeg(draw_canopy(2.0, seed=1))
    with store.writing():
        for plot in layout(store):
            for shot in views.plot_day(store, plot.id, LAST_DAY)[6:8]:
                store_frame(store, shot.camera, shot.capture, jpeg, fetched=False)


def command_cpu_s(*words):
    """From a cold start."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "plotcam.cli", "hub", *map(str, words)]
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def cpu_ms(action, *arguments):
    started_s = time.process_time()
    action(*arguments)
    return 1000 * (time.process_time() - started_s)


def measure(store, out):
    folder = "--data-dir", store.data_dir
    store.write("DELETE FROM rankings")
    for state in ("no ranking fitted yet", "rankings kept, as in a running hub"):
        took_s = command_cpu_s("report", *folder, "--out", out)
        print(f"report, {state}: {took_s:.1f} s (target: under 10)")
    print(f"its size: {out.stat().st_size / 1e6:.2f} MB (target: under 5)")
    print(f"export season: {command_cpu_s('export', 'season', *folder):.1f} s")
    print(f"every plot's state, for MQTT: {cpu_ms(list, plot_states(store)):.0f} ms")
    refit_rankings(store)
    compile_templates()
    client = TestClient(create_app(store), "http://127.0.0.1")
    for path in PAGES:
        worst_ms = max(cpu_ms(lambda p: client.get(p).raise_for_status(), path) for _ in range(3))
        print(f"{path:28}{worst_ms:5.0f} ms at worst (target: under 300)")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--plots", type=int, default=500)
    parser.add_argument("--days", type=int, default=120)
    parser.add_argument("--store", type=Path, help="keep the season here, and reuse it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.store or Path(scratch, "hub")
        is_built = (folder / DATABASE_NAME).exists()
        with Store(folder) as store:
            if not is_built:
                build(store, options.plots, options.days)
            measure(store, Path(scratch, "report.html"))


if __name__ == "__main__":
    main()
