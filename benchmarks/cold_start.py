"""Timing one plotcam command, for the scripts beside this one. Linux only."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    cpu_s: float  # which a busy machine inflates less than it does the wall time
    wall_s: float
    peak_mb: float

    def __str__(self):
        return f"{self.cpu_s:8.2f}{self.wall_s:8.2f}{self.peak_mb:6.0f}"


PLOTCAM = ("-m", "plotcam.cli")
HEADING = f"{'CPU s':>8}{'wall s':>8}{'MB':>6}"


def cost_of(words, folder, until=None, program=PLOTCAM):
    """Of a command that must succeed. Its peak is never less than this process's own memory.

    One that runs for ever is stopped when it says `until`.
    """
    command = [sys.executable, *program, *map(str, words)]
    started_s = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        said = ""
        for line in process.stderr:
            said += line
            if until and until in line:
                process.terminate()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"plotcam {' '.join(map(str, words[:3]))} failed:\n{said}")
    wall_s = time.perf_counter() - started_s
    return Cost(usage.ru_utime + usage.ru_stime, wall_s, usage.ru_maxrss * 1024 / 1e6)
