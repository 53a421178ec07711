"""Each hub command from a cold start, on the store that `hub_scale.py --store DIR` leaves.

    python benchmarks/hub_commands.py DIR [--only exports|imports|changes|seasons|brapi]

It fails if any command, or any kind of export, has no timing. It changes that store and changes it
back, so do not give it a real one. Run it after `pages.py`, which adds rated frames. Linux only.
"""

import argparse
import csv
import multiprocessing
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).parents[1]))

from cold_start import HEADING, cost_of
from season_tables import ratings_csv, weather_csv

from plotcam.cli.hub import hub
from plotcam.hub.exports import DOWNLOADS

ZONE = "--timezone", "America/New_York"
SERVING = "pages are at"
FRAMES = 50
NEXT_RANKING = "  the next ranking", ["export", "ranking"]


def exports(trial, _):
    for what in (*DOWNLOADS, "dataset"):
        yield f"export {what}", ["export", what]
    yield "export readings --format json", ["export", "readings", "--format", "json"]
    yield "export readings --since", ["export", "readings", "--since", trial.days[1]]
    yield "export ranking --since", ["export", "ranking", "--since", trial.days[1]]
    yield "report", ["report", "--out", "report.html"]
    yield "backup", ["backup", "backup"]


def imports(trial, folder):
    layout = "\n".join(["plot,remark", *(f"{plot},sown late" for plot in trial.plots)])
    tables = {
        "plots": (layout, []),
        "ratings": (ratings_csv(trial.plots, trial.days, "wilt"), ZONE),
        "idc": (ratings_csv(trial.plots, trial.days, "IDC"), ZONE),
        "weather": (weather_csv(trial.days), ZONE),
    }
    sources = {"card": ["card"], "frames": ["frames", "--plot", trial.plots[0]]}
    for kind, (table, options) in tables.items():
        (folder / f"{kind}.csv").write_text(table)
        sources[kind] = [f"{kind}.csv", *options]
    # Apart, since a command's peak memory is never less than this process's.
    maker = multiprocessing.Process(target=write_card_and_frames, args=(folder, trial.days))
    maker.start()
    maker.join()
    for kind, source in sources.items():
        yield f"import {kind} --dry-run", ["import", kind, *source, "--dry-run"]
        yield f"import {kind}", ["import", kind, *source]
        yield NEXT_RANKING
        yield "  undo", ["undo"]
    yield NEXT_RANKING


def write_card_and_frames(folder, days):
    """A season's log of a camera with no radio, and a few pictures of the last day."""
    import sqlite3
    from contextlib import closing

    from plotcam.core.camera_folder import LOG_NAME
    from plotcam.core.images import encode_jpeg
    from plotcam.core.protocol.messages import encode
    from plotcam.wilt.synthetic import draw_canopy
    from tests.support.trial import SCHEDULE, reading

    for name in ("card", "frames"):
        (folder / name).mkdir()
    slots = [at for day in days for at in SCHEDULE.on(day)]
    rows = (reading(seq, at, camera="no-radio", plot="extra") for seq, at in enumerate(slots, 1))
    with closing(sqlite3.connect(folder / "card" / LOG_NAME)) as log, log:
        log.execute("CREATE TABLE readings (id INTEGER PRIMARY KEY, message TEXT)")
        log.executemany("INSERT INTO readings VALUES (?, ?)", ((r.seq, encode(r)) for r in rows))
    for number, at in enumerate(slots[-FRAMES:]):
        jpeg = encode_jpeg(draw_canopy(2.0, seed=number), at)
        (folder / "frames" / f"{number}.jpg").write_bytes(jpeg)


def changes(trial, _):
    for words in (["season", "list"], ["season", "place"], ["models"], ["settings"], ["key"]):
        yield " ".join(words), words
    yield "run, until it serves", ["run", "--port", 0]
    yield "set", ["set", "interval_s=600"]
    yield "set --undo", ["set", "--undo"]
    yield "deploy", ["deploy", "bundled"]
    yield "season rescore", ["season", "rescore"]
    yield "rollback", ["rollback"]
    yield "assign", ["assign", trial.camera, trial.plots[1]]
    yield "forget assignment", ["forget", "assignment", trial.last_id("assignments")]
    yield "log exclude", ["log", "exclude", trial.midseason]
    yield "forget event", ["forget", "event", trial.last_id("events")]
    yield NEXT_RANKING


def seasons(trial, folder):
    yield "season start", ["season", "start", "second", "--since", trial.midseason]
    yield NEXT_RANKING
    yield "season rename", ["season", "rename", "later"]
    yield "season join", ["season", "join"]
    yield NEXT_RANKING
    plots = [row | {"plot_number": row["plot"]} for row in trial.table("plots")]
    plots[0]["plot"] = "renamed"
    with (folder / "layout.csv").open("w") as file:
        writer = csv.DictWriter(file, plots[0])
        writer.writeheader()
        writer.writerows(plots)
    yield "a layout that renames a plot", ["import", "plots", "layout.csv", "--replace"]
    yield NEXT_RANKING
    yield "  undo", ["undo"]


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
        self.midseason = self.days[len(self.days) // 2]

    def table(self, *words):
        command = [sys.executable, "-m", "plotcam.cli", "hub", "export", *words]
        done = subprocess.run(
            [*command, "--data-dir", self._data_dir], check=True, capture_output=True, text=True
        )
        return list(csv.DictReader(done.stdout.splitlines()))

    def last_id(self, what):
        return max(int(row["id"]) for row in self.table(what))


def commands_of(group, words=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands_of(command, (*words, name))
        else:
            yield *words, name


def main():
    parts = {part.__name__: part for part in (exports, imports, changes, seasons, brapi)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    trial = Trial(data_dir := options.data_dir.resolve())
    print(f"{f'{len(trial.plots):,} plots, {len(trial.days)} days':34}{HEADING}")
    untimed = set(commands_of(hub))
    with tempfile.TemporaryDirectory() as folder:
        for part in [parts[options.only]] if options.only else parts.values():
            for name, words in part(trial, Path(folder)):
                cost = cost_of(["hub", *words, "--data-dir", data_dir], folder, until=SERVING)
                print(f"{name:34}{cost}", flush=True)
                untimed -= {tuple(words[:1]), tuple(words[:2])}
    if untimed and not options.only:
        sys.exit(f"there is no timing of: {', '.join(map(' '.join, sorted(untimed)))}")


if __name__ == "__main__":
    main()
