"""A season on a fast clock with seeded random faults, through Mosquitto to a real hub.

The daemon runs in this process with the real gate, model, SQLite and MQTT link. The camera,
its two views, the clock and the card's size are made up. Afterwards every slot of each view must be
accounted for exactly once, the hub must hold every row exactly once and a score for every frame
that had one, and memory and descriptors must be flat. Needs mosquitto and the dev extra.
"""

import argparse
import gc
import logging
import os
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.season_faults import HOUR, START, Season, key_of
from plotcam.camera.record import store
from tests.support.rig import TWO_VIEWS, accounts

FAULTS_PER_DAY = 2
CARD_BYTES = 30_000_000  # so small that it is full for most of the season
GROWTH_LIMIT_MB = 5


def card_usage(data_dir):
    used = sum(
        frame.stat().st_size for day in data_dir.glob("frames/*") for frame in os.scandir(day)
    )
    return SimpleNamespace(total=CARD_BYTES, free=CARD_BYTES - used)


def footprint():
    gc.collect()
    process = psutil.Process()
    return process.memory_info().rss / 1e6, process.num_fds()


def as_first_logged(rows):
    """Each row once, and none of those that were rebuilt from frames whose rows we have."""
    rebuilt = set()
    for row in {key_of(row): row for row in rows}.values():
        if (row.detail or "").startswith("rebuilt"):
            rebuilt.add(row.capture)
        if row.capture not in rebuilt:
            yield row


def run(season, days):
    end = START + timedelta(days=days)
    faults = [name for name in vars(Season) if name.startswith("fault_")]
    met, footprints, deck = Counter(), [], []
    season.live(12 * HOUR)
    while season.now < end:
        deck = deck or season.chance.sample(faults, len(faults))  # each comes before any repeats
        met[name := deck.pop()] += 1
        getattr(season, name)()
        season.live(season.some(48 * HOUR / FAULTS_PER_DAY))
        footprints.append(footprint())
    season.live(HOUR)
    not_at_hub = len(season.catch_up())

    rows = list(as_first_logged(season.rows()))
    counts = [
        accounts([row for row in rows if row.plot == view["plot"]], season.schedule)
        for view in TWO_VIEWS
    ]
    scored_at_hub = {(row["capture"], row["plot"]) for row in season.rows_at_hub() if row["wilt"]}
    scored = {(row.capture, row.plot) for row in rows if row.wilt is not None}
    slots = list(season.schedule.between(START, season.now))
    repeated = {slot for slot in slots for count in counts if count[slot] > 1}
    print(f"{days} days, {len(slots):,} slots, {len(rows):,} rows, {met.total()} faults")
    print("rows:", dict(Counter(row.quality for row in rows).most_common()))
    print(f"slots that a clock or a restored card repeated: {len(repeated & season.lived_twice)}")
    quarter = max(1, len(footprints) // 4)  # the first is for warming up
    early, late = (
        [sorted(column)[len(column) // 2] for column in zip(*part, strict=True)]
        for part in (footprints[quarter : 2 * quarter], footprints[-quarter:])
    )
    print(f"second quarter to last: {early[0]:.1f} to {late[0]:.1f} MB resident,", end=" ")
    print(f"{early[1]} to {late[1]} descriptors")
    return {
        "slots not accounted for": sum(not count[slot] for slot in slots for count in counts),
        "other slots accounted for twice": len(repeated - season.lived_twice),
        "rows not at the hub exactly once": not_at_hub,
        "scored frames with no score on their plot at the hub": len(scored - scored_at_hub),
        f"hub faults that went unsaid {list(+season.unnoticed)}": season.unnoticed.total(),
        f"MB of growth past {GROWTH_LIMIT_MB}": max(0, round(late[0] - early[0] - GROWTH_LIMIT_MB)),
        "descriptors gained, besides the broker's socket": max(0, late[1] - early[1] - 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=120)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    logging.disable(logging.CRITICAL)
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.object(store, "_LOCK_WAIT_MS", 0),  # real waits, which a fast clock cannot shorten
        patch("plotcam.core.protocol.link._MAX_RETRY_DELAY_S", 1),
        patch.object(shutil, "disk_usage", card_usage),
        closing(Season(Path(scratch), options.seed)) as season,
    ):
        failures = run(season, options.days)
    for name, count in failures.items():
        print(f"{name}: {count} (target 0)")
    sys.exit(any(failures.values()))


if __name__ == "__main__":
    main()
