"""`kill -9` the real daemon again and again, and see that nothing committed is lost.

Half of the kills fall at any moment from its start. The rest fall within a shot, from the note on
the card to just after the commit, where chance alone would put few. Needs mosquitto.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from plotcam.camera.config import load_config
from plotcam.core.camera_folder import LOG_NAME, read_log
from plotcam.core.errors import PlotcamError
from plotcam.core.images import read_rgb
from tests.support.mosquitto import Client, Mosquitto, wait_until
from tests.support.rig import TOPICS, accounts, readings_of, write_config

PLOTCAM = [sys.executable, "-m", "plotcam.cli"]
SHOT_S = 0.04


def kill_one(config, chance):
    """Start a daemon and kill it: with its child, as a power cut does, or alone."""
    notes = config.parent / "state/pending"
    command = [*PLOTCAM, "run", "--config", config]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as daemon:
        try:
            if chance.random() < 0.5:
                time.sleep(chance.uniform(0, 1.5))
            else:
                assert any(b": wilt " in line for line in daemon.stderr)
                old = set(notes.iterdir())
                while set(notes.iterdir()) <= old and daemon.poll() is None:
                    time.sleep(0.001)
                time.sleep(chance.uniform(0, SHOT_S))
            assert daemon.poll() is None, daemon.stderr.read()
        finally:
            chance.choice([os.kill, os.killpg])(daemon.pid, signal.SIGKILL)
        assert b"Traceback" not in daemon.stderr.read()


def is_whole(frame):
    try:
        return read_rgb(frame).shape == (480, 640, 3)
    except PlotcamError:
        return False


def run(folder, broker, kills, seed):
    config = write_config(folder, mqtt={"url": broker.url})
    data_dir, chance = folder / "state", random.Random(seed)
    client = Client(broker.url, f"{TOPICS}/reading")
    once = [*PLOTCAM, "once", "--config", config]
    subprocess.run(once, check=True, capture_output=True)
    rows, lost, mid_shot = [], 0, 0
    for _ in range(kills):
        kill_one(config, chance)
        mid_shot += any((data_dir / "pending").iterdir())
        # A row that was read before, or that a subscriber saw, had been committed.
        committed = rows + readings_of(client)
        rows = list(read_log(data_dir / LOG_NAME))
        lost += sum(rows[row.seq - 1 : row.seq] != [row] for row in committed)
    subprocess.run(once, check=True, capture_output=True)
    rows = list(read_log(data_dir / LOG_NAME))
    wait_until(lambda: readings_of(client)[-1].seq == rows[-1].seq)
    client.link.stop()

    schedule = load_config(config).schedule
    counts = accounts(rows, schedule)
    frames = list(data_dir.glob("frames/*/*"))
    print(f"{kills} kills, {mid_shot} with a shot unfinished; {len(rows)} rows:", end=" ")
    print(dict(Counter(row.quality for row in rows)))
    return {
        "committed rows lost or changed": lost,
        "rows that never reached the subscriber": len(
            {row.seq for row in rows} - {row.seq for row in readings_of(client)}
        ),
        "slots not accounted for exactly once": sum(
            counts[slot] != 1 for slot in schedule.between(min(counts), max(counts))
        ),
        "half-written frames": sum(not is_whole(frame) for frame in frames),
        "frames with no row, or the reverse": len(
            {frame.stem for frame in frames} ^ {row.capture for row in rows if not row.missed}
        ),
        "logs set aside": len(list(data_dir.glob("damaged-*"))),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        broker = Mosquitto(Path(scratch)).start()
        try:
            failures = run(Path(scratch), broker, options.kills, options.seed)
        finally:
            broker.kill()
    for name, count in failures.items():
        print(f"{name}: {count} (target 0)")
    sys.exit(any(failures.values()))


if __name__ == "__main__":
    main()
