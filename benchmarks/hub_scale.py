"""The hub at the size of a large trial: 500 cameras for 120 days.

    python benchmarks/hub_scale.py [--cameras N] [--days N] [--store DIR]

It builds the season through the hub's own ingest, or reuses the one in DIR. Then it times cameras
catching up through a real Mosquitto. `pages.py` and `hub_commands.py` take DIR from there.
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from itertools import islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from plotcam.core.protocol.messages import encode
from plotcam.hub import views
from plotcam.hub.analysis.ranking import refit_rankings
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.store import DATABASE_NAME, Store
from tests.support.mosquitto import Mosquitto, free_port, wait_until
from tests.support.trial import FIELD, Trial, simulate_trial

BLOCKS = 4
FIRST_DAY = date(2026, 5, 15)
PLOTCAM = (sys.executable, "-m", "plotcam.cli")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cameras", type=int, default=500)
    parser.add_argument("--days", type=int, default=120)
    parser.add_argument("--backlog", type=int, default=100_000, help="readings to catch up on")
    parser.add_argument("--store", type=Path, help="keep the season here, and reuse it")
    parser.add_argument("--only", choices=("build", "ingest"))
    options = parser.parse_args()
    design = {"genotypes": options.cameras // BLOCKS, "blocks": BLOCKS, "patches": True}
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.store or Path(scratch, "hub")
        if not (folder / DATABASE_NAME).exists():
            build(folder, design, options.days)
        if options.only in (None, "ingest"):
            time_ingest(folder, design, options.backlog, Path(scratch))


def build(folder, design, days):
    started = time.perf_counter()
    with Store(folder) as store:
        simulate_trial(store, **design, days=days, first_day=FIRST_DAY, lost_share=0.03)
        refit_rankings(store)
        count = held(store)
    size_gb = (folder / DATABASE_NAME).stat().st_size / 1e9
    print(f"built {count:,} readings in {time.perf_counter() - started:.0f} s: {size_gb:.2f} GB")


def time_ingest(folder, design, count, scratch):
    """Cameras back from an outage, each sending 50 rows at a time, to `plotcam hub run`."""
    with Store(folder) as store:
        refresh_days(store)  # an earlier run may have left some to do
        refit_rankings(store)
        before = held(store)
        packets = backlog_packets(store, design, count)
        broker = Mosquitto(scratch, "allow_anonymous true\nmax_queued_messages 0").start()
        command = ["hub", "run", "--data-dir", folder, "--mqtt", broker.url, "--port", free_port()]
        hub = subprocess.Popen([*PLOTCAM, *map(str, command)], stderr=subprocess.PIPE, text=True)
        try:
            heard = ""
            while not ("subscribed" in heard and "pages" in heard):
                heard += hub.stderr.readline() or sys.exit(heard)
            started, cpu_before = time.perf_counter(), cpu_seconds(hub.pid)
            with socket.create_connection(("127.0.0.1", broker.port)) as cameras:
                cameras.sendall(b"".join(packets))
                wait_until(lambda: held(store) == before + count, timeout_s=600)
            took, cpu = time.perf_counter() - started, cpu_seconds(hub.pid) - cpu_before
        finally:
            hub.terminate()
            hub.wait()
            broker.kill()
    print(f"ingest of {count:,} readings onto {before:,}, through Mosquitto at QoS 1:")
    print(f"  {count / took:,.0f} a second (target: 5,000); {count / cpu:,.0f} a second of hub CPU")


def backlog_packets(store, design, count):
    """Ready-made MQTT 3.1.1 packets: 500 cameras have their own processors, and this has none."""
    first_day = views.overview(store).last_day + timedelta(days=1)
    last_seq = store.value("SELECT max(last_seq) FROM streams")
    readings = islice(Trial(**design, days=1000, first_day=first_day).readings(last_seq), count)
    in_bursts = sorted(readings, key=lambda r: ((r.seq - last_seq - 1) // 50, r.camera, r.seq))
    packets = [packet(0x10, text("MQTT") + b"\x04\x02\x00\x00" + text("cameras"))]
    for number, reading in enumerate(in_bursts):
        topic, mid = text(f"plotcam/{FIELD}/{reading.camera}/reading"), number % 65_535 + 1
        packets.append(packet(0x32, topic + mid.to_bytes(2) + encode(reading)))
    return packets


def packet(kind, body):
    high, low = divmod(len(body), 128)
    return bytes([kind, low | 128, high] if high else [kind, low]) + body


def text(value):
    return len(value).to_bytes(2) + value.encode()


def held(store):
    return int(store.value("SELECT total(held) FROM streams"))


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    main()
