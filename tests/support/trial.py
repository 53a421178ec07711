"""Readings and whole trials with known effects, for tests and benchmarks."""

import math
import random
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from plotcam.core.protocol.messages import State, Status
from plotcam.core.protocol.reading import ClockState, Reading
from plotcam.core.protocol.slots import Schedule
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.recording import record_readings
from plotcam.hub.exports import export_table
from plotcam.hub.imports.plots import import_layout
from plotcam.hub.morning import morning_list

FIELD = "sandhills"
SCHEDULE = Schedule(latitude=35.18, longitude=-79.68, timezone="America/New_York")
DAY = date(2026, 8, 10)
NOON = datetime(2026, 8, 10, 17, 15, tzinfo=UTC)  # the slot nearest to solar noon


def reading(seq=1, at=NOON, **fields):
    """A scored reading of `cam-1` on plot `p1`; give `quality` for a rejected one."""
    wilt = fields.get("wilt", 1.0 if fields.get("quality", "ok") == "ok" else None)
    defaults = {
        "field": FIELD,
        "camera": "cam-1",
        "plot": "p1",
        "stream": "s1",
        "capture": f"c{seq}",
        "slot": at,
        "taken_at": at + timedelta(seconds=2),
        "clock": ClockState.SYNCED,
        "quality": "ok",
        "wilt": wilt,
        "rating": None if wilt is None else round(wilt),
        "model": "m1",
    }
    return Reading(seq=seq, **{**defaults, **fields})


def status(**fields):
    defaults = {"field": FIELD, "camera": "cam-1", "state": State.AWAKE, "schedule": SCHEDULE}
    return Status(**{**defaults, **fields})


def day_of_readings(wilt=1.0, day=DAY, first_seq=1, **fields):
    """One for each slot. `wilt` is a number, or a function of the hours since NOON's time."""
    noon = datetime.combine(day, NOON.timetz())
    score = wilt if callable(wilt) else lambda _: wilt
    return [
        reading(seq, at, wilt=score((at - noon) / timedelta(hours=1)), **fields)
        for seq, at in enumerate(SCHEDULE.on(day), first_seq)
    ]


def exported(store, what, options=None):
    columns, rows = export_table(store, what, options)
    return [dict(zip(columns, row, strict=True)) for row in rows]


@dataclass
class Trial:
    """A complete block design. Each block is a row of the field, and plot 3 has `cam-3`."""

    genotypes: int = 8
    blocks: int = 3
    days: int = 3
    lost_share: float = 0.0  # of whole plot-days, and again of single frames
    seed: int = 1
    simulated: bool = False
    first_day: date = DAY
    patches: bool = False

    def __post_init__(self):
        self._random = draw = random.Random(self.seed)
        self.effects = {f"G{n}": draw.gauss(0, 0.4) for n in range(1, self.genotypes + 1)}
        self.plots = []
        for block in range(1, self.blocks + 1):
            block_effect = draw.gauss(0, 0.25)
            for column, name in enumerate(draw.sample(list(self.effects), self.genotypes), 1):
                level = 1.8 + self.effects[name] + block_effect + draw.gauss(0, 0.12)
                self.plots.append((len(self.plots) + 1, name, block, column, level))

    def layout_csv(self):
        lines = [f"{n},{name},{block},{block},{col}\n" for n, name, block, col, _ in self.plots]
        return "plot,genotype,block,row,column\n" + "".join(lines)

    def statuses(self):
        return [status(camera=f"cam-{n}", simulated=self.simulated) for n, *_ in self.plots]

    def readings(self, seq=0):
        """Slot by slot, as a field sends them, from the row after `seq`."""
        draw = self._random
        for day in (self.first_day + timedelta(days=n) for n in range(self.days)):
            weather = draw.gauss(0, 0.3)
            fogged = {plot[0] for plot in self.plots if draw.random() < self.lost_share}
            noon = datetime.combine(day, NOON.timetz())
            for at in SCHEDULE.on(day):
                seq += 1
                sun = math.exp(-(((at - noon) / timedelta(hours=5)) ** 4))
                for n, *_, level in self.plots:
                    wilt = round(min(max(sun * (level + weather) + draw.gauss(0, 0.1), 0), 4), 2)
                    is_lost = n in fogged or draw.random() < self.lost_share
                    score = {"quality": "fogged"} if is_lost else {"wilt": wilt}
                    if self.patches and not is_lost:
                        score["patches"] = [[wilt] * 6] * 7
                    names = {"camera": f"cam-{n}", "plot": str(n), "simulated": self.simulated}
                    yield reading(seq, at, **names, **score)


def simulate_trial(store, **options):
    """Fill the store with a Trial, and return it."""
    trial = Trial(**options)
    layout = store.data_dir / "layout.csv"
    layout.write_text(trial.layout_csv())
    import_layout(store, layout)
    with store.writing():
        for one in trial.statuses():
            record_status(store, one)
    record_readings(store, trial.readings())
    refresh_days(store)
    return trial


def held(store):
    return store.value("SELECT count(*) FROM readings")


def problems(store):
    """The kinds of problem on the morning list, by camera."""
    visits = morning_list(store).visits
    return {visit.camera: [problem.kind for problem in visit.problems] for visit in visits}
