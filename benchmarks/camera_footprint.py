"""What a camera costs: the time of `plotcam once`, peak memory, and the CPU of an idle daemon.

Linux only. Needs mosquitto, and the dev extra for this script. To time a base install, pass its
interpreter as --python.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from plotcam.camera.rollout.installed import InstalledModels
from plotcam.core.camera_folder import LOG_NAME, read_log
from plotcam.hub.mqtt.offers import OfferPublisher
from plotcam.hub.rollout import Deployments
from tests.support.model_variants import as_large_as_the_papers
from tests.support.mosquitto import Client, Mosquitto, wait_until
from tests.support.rig import STATION, write_config

TARGET_MB = 250


@contextmanager
def running(plotcam, config):
    """A daemon that has scored a frame."""
    with subprocess.Popen([*plotcam, "run", "--config", config], stderr=subprocess.PIPE) as daemon:
        try:
            assert any(b": wilt " in line for line in daemon.stderr)
            yield psutil.Process(daemon.pid)
        finally:
            daemon.terminate()


def peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def cpu_s(process):
    """To the nanosecond, where the usual count has ticks of 10 ms."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def time_once(plotcam, folder, mqtt, runs):
    config = write_config(folder, capture={"interval_s": 900}, mqtt=mqtt)
    times_s = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run([*plotcam, "once", "--config", config], check=True, capture_output=True)
        times_s.append(time.perf_counter() - start)
    scored = sum(row.quality == "ok" for row in read_log(folder / "state" / LOG_NAME))
    assert scored == runs
    median_s = statistics.median(times_s)
    print(f"once, start to exit: median {median_s:.2f} s, worst {max(times_s):.2f} s (target 1.5)")


def measure_memory(plotcam, folder, mqtt, colour_shares):
    """The sum of two peaks, so pages that the two processes share count twice."""
    config = write_config(folder, capture={"colour_shares": colour_shares}, mqtt=mqtt)
    with running(plotcam, config) as daemon:
        time.sleep(5)
        (child,) = daemon.children()
        peaks = peak_mb(daemon), peak_mb(child)
    print(
        f"peak resident memory{' with colour shares' * colour_shares}: "
        f"daemon {peaks[0]:.0f} + child {peaks[1]:.0f} "
        f"= {sum(peaks):.0f} MB (target {TARGET_MB})"
    )


def measure_rollout(plotcam, folder, broker):
    """A model as large as the paper's arrives in parts, while a frame a second is scored."""
    (folder / "new.onnx").write_bytes(as_large_as_the_papers())
    hub, client = Deployments(folder / "hub"), Client(broker.url)
    key = {"public_key": hub.public_key()}
    model = hub.deploy(folder / "new.onnx")
    with running(plotcam, write_config(folder, mqtt={"url": broker.url}, model=key)) as daemon:
        start = time.perf_counter()
        OfferPublisher(folder / "hub").send(client.link, [(STATION["field"], STATION["camera"])])
        wait_until(lambda: InstalledModels(folder / "state/models").record.in_use)
        took_s = time.perf_counter() - start
        time.sleep(5)
        total_mb = sum(map(peak_mb, [daemon, *daemon.children()]))
    client.link.stop()
    print(
        f"roll-out of {model.size_bytes / 1e6:.0f} MB in {len(model.parts)} parts: {took_s:.1f} s "
        f"on loopback, at a peak of {total_mb:.0f} MB resident (target {TARGET_MB})"
    )


def measure_idling(plotcam, folder, mqtt, span_s):
    # The longest interval of which this very second is a slot: one frame now, and then none.
    now_s = int(time.time())
    interval_s = next(length for length in range(86_400, 0, -1) if now_s % length < 200)
    config = write_config(folder, capture={"interval_s": interval_s}, mqtt=mqtt)
    with running(plotcam, config) as daemon:
        wait_until(lambda: not daemon.children())
        time.sleep(1)
        before_s = cpu_s(daemon)
        time.sleep(span_s)
        share = (cpu_s(daemon) - before_s) / span_s
    print(f"idle and connected, over {span_s} s: {share:.3%} of a core (target 0.1%)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--idle-s", type=int, default=65, help="the default spans a keep-alive")
    options = parser.parse_args()
    plotcam = [options.python, "-m", "plotcam.cli"]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in range(4)]
        broker = Mosquitto(Path(scratch)).start()
        mqtt = {"url": broker.url}
        try:
            time_once(plotcam, folders[0], mqtt, options.runs)
            for colour_shares in (False, True):
                measure_memory(plotcam, folders[1], mqtt, colour_shares)
            measure_idling(plotcam, folders[2], mqtt, options.idle_s)
            measure_rollout(plotcam, folders[3], broker)
        finally:
            broker.kill()


if __name__ == "__main__":
    main()
