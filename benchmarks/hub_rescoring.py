"""The hub's rescoring of frames that came by card, from a cold start, on two sizes of job.

    python benchmarks/hub_rescoring.py [--frames 200]

Each card holds 100 drawn frames, scored by another model than the one deployed. Linux only.
"""

import argparse
import multiprocessing
import sqlite3
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from cold_start import HEADING, cost_of

FRAMES_PER_CARD = 100


def write_cards(folder, count):
    from plotcam.core.camera_folder import LOG_NAME, frame_path, new_capture
    from plotcam.core.images import encode_jpeg
    from plotcam.core.protocol.messages import encode
    from plotcam.core.protocol.reading import NOTHING_LEFT_OUT
    from plotcam.wilt.synthetic import draw_canopy
    from tests.support.trial import SCHEDULE, reading

    now, canopy = datetime.now(UTC), draw_canopy(2.0, seed=1)
    slots = list(SCHEDULE.between(now - timedelta(days=7), now))[-FRAMES_PER_CARD:]
    for name in (f"cam-{number}" for number in range(count)):
        fields = {"camera": name, "plot": name, "region": NOTHING_LEFT_OUT}
        rows = [reading(n, at, capture=new_capture(at), **fields) for n, at in enumerate(slots, 1)]
        for row in rows:
            path = frame_path(folder / name, row.capture)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(encode_jpeg(canopy, row.taken_at))
        with closing(sqlite3.connect(folder / name / LOG_NAME)) as log, log:
            log.execute("CREATE TABLE readings (id INTEGER PRIMARY KEY, message TEXT)")
            log.executemany(
                "INSERT INTO readings VALUES (?, ?)", ((r.seq, encode(r)) for r in rows)
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=200, help="of the smaller job")
    frames = parser.parse_args().frames
    print(f"{'':40}{HEADING}")
    for size in (frames, 10 * frames):
        with tempfile.TemporaryDirectory() as folder:
            # Apart, since a command's peak memory is never less than this process's.
            cards = Path(folder) / "cards", size // FRAMES_PER_CARD
            maker = multiprocessing.Process(target=write_cards, args=cards)
            maker.start()
            maker.join()
            cost_of(["hub", "key", "--data-dir", "hub"], folder)
            for name, words in {
                "import card": ["import", "card", "cards"],
                "deploy": ["deploy", "bundled"],
                "deploy, with none left": ["deploy", "bundled"],
            }.items():
                cost = cost_of(["hub", *words, "--data-dir", "hub"], folder)
                print(f"{f'{size:,} frames: {name}':40}{cost}", flush=True)


if __name__ == "__main__":
    main()
