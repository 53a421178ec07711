"""A season on a fast clock with seeded random faults, through Mosquitto to a real hub.

The daemon runs in this process with the real gate, model, SQLite and MQTT link. The camera,
its two views, the clock and the card's size are made up. Afterwards every slot of each view must be
accounted for exactly once, the hub must hold every row exactly once and a score for every frame
that had one. Needs mosquitto and the dev extra.
"""

import argparse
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

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.season_faults import HOUR, START, Season, key_of
from plotcam.camera.record import store
from tests.support.rig import TWO_VIEWS, accounts

FAULTS_PER_DAY = 2
CARD_BYTES = 30_000_000  # so small that it is full for most of the season


def card_usage(data_dir):
    used = sum(
        frame.stat().st_size for day in data_dir.glob("frames/*") for frame in os.scandir(day)
    )
    return SimpleNamespace(total=CARD_BYTES, free=CARD_BYTES - used)


def as_first_logged(rows):
    """Each row once, and none of those that were rebuilt from frames whose rows we have."""
    rebuilt = set()
    for row in {key_of(row): row for row in rows}.values():
        if (row.detail or "").startswith("rebuilt"):
            rebuilt.add(row.capture)
        if row.capture not in rebuilt:
            yield row


def with_faults(season, days, faults):
    """Live through the days, and yield each fault once it is over."""
    end, deck = START + timedelta(days=days), []
    season.live(12 * HOUR)
    while season.now < end:
        deck = deck or season.chance.sample(faults, len(faults))  # each comes before any repeats
        (fault := deck.pop())(season)
        season.live(season.some(48 * HOUR / FAULTS_PER_DAY))
        yield fault


def run(season, days):
    faults = [fault for name, fault in vars(Season).items() if name.startswith("fault_")]
    met = list(with_faults(season, days, faults))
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
    print(f"{days} days, {len(slots):,} slots, {len(rows):,} rows, {len(met)} faults")
    print("rows:", dict(Counter(row.quality for row in rows).most_common()))
    print(f"slots that a clock or a restored card repeated: {len(repeated & season.lived_twice)}")
    return {
        "slots not accounted for": sum(not count[slot] for slot in slots for count in counts),
        "other slots accounted for twice": len(repeated - season.lived_twice),
        "rows not at the hub exactly once": not_at_hub,
        "scored frames with no score on their plot at the hub": len(scored - scored_at_hub),
        f"hub faults that went unsaid {list(+season.unnoticed)}": season.unnoticed.total(),
    }


def main(run, description):
    parser = argparse.ArgumentParser(description=description)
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
    main(run, __doc__)
