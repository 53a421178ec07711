"""Each hub command from a cold start, on the store that `hub_scale.py --store DIR` leaves.

    python benchmarks/hub_commands.py DIR [--only exports|imports|changes|brapi]

It changes that store and changes it back, so do not give it a real one. Run it before
`pages.py`, which leaves the same weather in it. Linux only.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from cold_start import HEADING, cost_of
from season_tables import ratings_csv, weather_csv

ZONE = "--timezone", "America/New_York"
EXPORTS = (
    "ranking", "plots", "cameras", "assignments", "events", "weather", "ratings", "idc",
    "idc-ranking", "left-out", "plot-values", "variances", "contrasts", "imports", "clashes",
    "season", "days", "statgenhtp", "fieldbook", "brapi", "workbook", "readings",
)  # fmt: skip


def exports(trial, _):
    for what in EXPORTS:
        yield f"export {what}", ["export", what]
    yield "export ranking --since", ["export", "ranking", "--since", trial.days[1]]
    yield "report", ["report", "--out", "report.html"]
    yield "backup", ["backup", "backup"]


def imports(trial, folder):
    tables = {
        "ratings": ratings_csv(trial.plots, trial.days, "wilt"),
        "idc": ratings_csv(trial.plots, trial.days, "IDC"),
        "weather": weather_csv(trial.days),
    }
    for kind, table in tables.items():
        (folder / f"{kind}.csv").write_text(table)
        words = ["import", kind, f"{kind}.csv", *ZONE]
        yield f"import {kind} --dry-run", [*words, "--dry-run"]
        yield f"import {kind}", words
        yield "  the next ranking", ["export", "ranking"]
        yield "  undo", ["undo"]
    yield "  the next ranking", ["export", "ranking"]


def changes(trial, _):
    midseason = trial.days[len(trial.days) // 2]
    for words in (["season", "list"], ["models"], ["settings"], ["key"]):
        yield " ".join(words), words
    yield "set", ["set", "interval_s=600"]
    yield "set --undo", ["set", "--undo"]
    yield "deploy", ["deploy", "bundled"]
    yield "rollback", ["rollback"]
    yield "assign", ["assign", trial.camera, trial.plots[1]]
    yield "forget assignment", ["forget", "assignment", trial.last_id("assignments")]
    yield "log exclude", ["log", "exclude", midseason]
    yield "forget event", ["forget", "event", trial.last_id("events")]
    yield "  the next ranking", ["export", "ranking"]
    yield "season start", ["season", "start", "second", "--since", midseason]
    yield "  the next ranking", ["export", "ranking"]
    yield "season rename", ["season", "rename", "later"]
    yield "season join", ["season", "join"]
    yield "  the next ranking", ["export", "ranking"]


def brapi(trial, folder):
    from tests.support.brapi_server import TOKEN, QuickBrapi, serving_brapi

    server = QuickBrapi()
    for plot in trial.table("plots"):
        server.add_plot(*(plot[key] for key in ("plot", "genotype", "block", "row", "column")))
    (folder / "token").write_text(TOKEN)
    with serving_brapi(server) as url:
        access = [url, "--study-id", "77", "--token-file", "token"]
        push = ["brapi", "push", *access, "--variable-id", "midday_mean=9001"]
        yield "brapi pull", ["brapi", "pull", *access]
        yield "brapi push --dry-run", [*push, "--dry-run"]
        yield "brapi push", push
        yield "brapi push, with nothing new", push
        yield "  undo the pull", ["undo"]


class Trial:
    """What the store holds. It asks by command, so that this process stays small."""

    def __init__(self, data_dir):
        self._data_dir = data_dir
        self.plots = [row["plot"] for row in self.table("plots")]
        self.camera = self.table("cameras")[0]["camera"]
        days = self.table("days", "--plot", self.plots[0])
        self.days = sorted({date.fromisoformat(row["day"]) for row in days})

    def table(self, *words):
        command = [sys.executable, "-m", "plotcam.cli", "hub", "export", *words]
        done = subprocess.run(
            [*command, "--data-dir", self._data_dir], check=True, capture_output=True, text=True
        )
        return list(csv.DictReader(done.stdout.splitlines()))

    def last_id(self, what):
        return max(int(row["id"]) for row in self.table(what))


def main():
    parts = {part.__name__: part for part in (exports, imports, changes, brapi)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    trial = Trial(data_dir := options.data_dir.resolve())
    print(f"{f'{len(trial.plots):,} plots, {len(trial.days)} days':34}{HEADING}")
    with tempfile.TemporaryDirectory() as folder:
        for part in [parts[options.only]] if options.only else parts.values():
            for name, words in part(trial, Path(folder)):
                cost = cost_of(["hub", *words, "--data-dir", data_dir], folder)
                print(f"{name:34}{cost}", flush=True)


if __name__ == "__main__":
    main()
