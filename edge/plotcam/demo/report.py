"""What the demo prints: what a subscriber heard, and what the hub made of it."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp

from plotcam.core.metrics import agreement
from plotcam.core.protocol.messages import encode
from plotcam.core.protocol.reading import Reading
from plotcam.core.quality import OK
from plotcam.demo.field import READINGS, DemoField
from plotcam.demo.scene import SANDHILLS, Scene
from plotcam.hub.analysis.model_choice import score_sets
from plotcam.hub.analysis.ranking import ranking_of
from plotcam.hub.db.store import Store
from plotcam.hub.exports import ExportOptions
from plotcam.hub.morning import morning_list
from plotcam.hub.web.report import report_html

_MARGIN = 18
_SLOTS_PER_TICK = 8


def first_score(field: DemoField) -> str | None:
    """Something to show while the day still runs."""
    for reading in field.subscriber.readings.values():
        if reading.quality == OK:
            at = reading.taken_at.astimezone(SANDHILLS.zone)
            return f"First score, at {at:%H:%M}: plot {reading.plot} has wilt {reading.wilt:.2f}.\n"
    return None


def report(scene: Scene, field: DemoField) -> Iterator[str]:
    readings = field.subscriber.readings.values()
    yield from _arrivals(readings)
    yield from _day_chart(scene, readings, field.slots)
    yield from _against_raters(scene, readings)
    yield from _visits(field.hub.store)
    yield from _ranking(field.hub.store)


def write_report(store: Store, folder: Path | None) -> Path | None:
    """In the folder, or in a temporary one that is left behind. None if no frame was scored."""
    if not score_sets(store):
        return None
    path = (folder or Path(mkdtemp(prefix="plotcam-report-"))) / "report.html"
    path.write_text(report_html(store, ExportOptions()), "utf-8")
    return path


def _arrivals(readings: Collection[Reading]) -> Iterator[str]:
    counts = Counter(reading.quality for reading in readings).most_common()
    tally = ", ".join(f"{count} {quality}" for quality, count in counts)
    yield f"{len(readings)} readings arrived on {READINGS}, all marked simulated: {tally}."
    if scored := [reading for reading in readings if reading.quality == OK]:
        yield "The most wilted:"
        yield encode(max(scored, key=lambda reading: reading.wilt or 0)).decode()


def _day_chart(scene: Scene, readings: Collection[Reading], slots: list[datetime]) -> Iterator[str]:
    marks = {(reading.plot, reading.slot): _mark(reading) for reading in readings}
    ticks = (f"{slot.astimezone(SANDHILLS.zone):%H:%M}" for slot in slots[::_SLOTS_PER_TICK])
    yield f"\nRatings on {scene.day}, one for each slot (x rejected, - missed):"
    yield " " * _MARGIN + "".join(tick.ljust(_SLOTS_PER_TICK) for tick in ticks).rstrip()
    for row in scene.layout:
        plot = str(row["plot"])
        title = f"{plot:<8} {row.get('genotype', 'model')} "
        yield title.ljust(_MARGIN) + "".join(marks.get((plot, slot), "-") for slot in slots)
        if scene.ratings:
            rated = "".join(str(scene.ratings.get((plot, slot), " ")) for slot in slots)
            yield f"{'':<8} experts".ljust(_MARGIN) + rated.rstrip()


def _mark(reading: Reading) -> str:
    if reading.quality == OK:
        return str(reading.rating)
    return "-" if reading.missed else "x"


def _against_raters(scene: Scene, readings: Collection[Reading]) -> Iterator[str]:
    scored = {(r.plot, r.slot): r.rating for r in readings if r.rating is not None}
    if keys := [key for key in scene.ratings if key in scored]:
        found = agreement([scene.ratings[key] for key in keys], [scored[key] for key in keys])
        yield (
            f"\nAgainst the experts, on {found.count} frames: {found.accuracy:.2f} exact, "
            f"{found.within_one:.2f} within one, MAE {found.mae:.2f}.\n"
            "Frames that trained the model flatter it: its card has the figures for unseen plots."
        )


def _visits(store: Store) -> Iterator[str]:
    visits = morning_list(store).visits
    yield "\nCameras to walk to:" if visits else "\nNo camera needs a visit."
    for visit in visits:
        for problem in visit.problems:
            yield f"  plot {visit.plot}, {visit.camera}, {problem.kind}: {problem.detail}"


def _ranking(store: Store) -> Iterator[str]:
    ranking = ranking_of(store)
    if ranking.basis:
        yield f"\n{ranking.basis}"
    for treatment in ranking.treatments:
        if treatment.refusal:
            yield f"\nNo ranking: {treatment.refusal}"
            continue
        yield "\nGenotypes by midday wilt over the season, least first, with 95 % intervals:"
        for line in treatment.genotypes:
            interval = f"{line.low:.2f} to {line.high:.2f}"
            yield f"  {line.rank}. {line.genotype}  {line.estimate:.2f}  ({interval})"
