"""Whether a daemon that is never restarted grows over a season.

It is the season of `camera_season.py`, with the faults that a daemon lives through. This process
holds the daemon, and the model that a Pi keeps in a child, but none of that benchmark's checks,
which read the whole log and would grow with it. Needs mosquitto and the dev extra.
"""

import gc
import sys
from pathlib import Path
from statistics import median

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.camera_season import main, with_faults
from benchmarks.season_faults import Season

GROWTH_LIMIT_MB = 5
FAULTS = [
    Season.fault_camera_absent,
    Season.fault_camera_hangs,
    Season.fault_camera_frozen,
    Season.fault_lens_covered,
    Season.fault_scorer_dies,
    Season.fault_card_full,
    Season.fault_log_locked,
    Season.fault_clock_years_ahead,
    Season.fault_clock_an_hour_back,
    Season.fault_broker_down,
    Season.fault_hub_down,
]


def footprint(season):
    season.rig.deliver()
    gc.collect()
    process = psutil.Process()
    return process.memory_info().rss / 1e6, process.num_fds()


def run(season, days):
    daemon = season.rig.daemon
    footprints = [footprint(season) for _ in with_faults(season, days, FAULTS)]
    assert season.rig.daemon is daemon
    quarter = max(1, len(footprints) // 4)  # the first is for warming up
    (early_mb, early_fds), (late_mb, late_fds) = (
        map(median, zip(*part, strict=True))
        for part in (footprints[quarter : 2 * quarter], footprints[-quarter:])
    )
    print(f"{days} days, {sum(daemon.store.streams.values()):,} rows, {len(footprints)} faults")
    print(f"second quarter to last: {early_mb:.1f} to {late_mb:.1f} MB resident,", end=" ")
    print(f"{early_fds:g} to {late_fds:g} descriptors")
    return {
        f"MB of growth past {GROWTH_LIMIT_MB}": max(0, round(late_mb - early_mb - GROWTH_LIMIT_MB)),
        "descriptors gained": max(0, late_fds - early_fds),
    }


if __name__ == "__main__":
    main(run, __doc__)
