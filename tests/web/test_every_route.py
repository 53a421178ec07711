"""The benchmark of the pages, on a tiny trial. No time is judged here."""

import subprocess
import sys
from pathlib import Path

from tests.support.trial import simulate_trial

SCRIPT = Path(__file__).parents[2] / "benchmarks/pages.py"


def test_every_route_has_a_timing_and_answers(store):
    simulate_trial(store, genotypes=3, blocks=2, days=3, patches=True)
    command = [sys.executable, SCRIPT, store.data_dir, "--repeats", "1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
