"""Pictures of the best and the worst lines, side by side."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from plotcam.core.images import UnreadablePictureError, encode_jpeg, read_rgb
from plotcam.hub.analysis.counting import ScoreCounter
from plotcam.hub.analysis.ranking import Ranking
from plotcam.hub.analysis.ranking.evidence import Scope
from plotcam.hub.analysis.ranking.results import GenotypeRank, TreatmentRanking
from plotcam.hub.analysis.season import Group
from plotcam.hub.analysis.season.course import middays_by_day
from plotcam.hub.analysis.traits import MIDDAY_H
from plotcam.hub.db.frames import frame_state
from plotcam.hub.db.idc_ratings import idc_ratings
from plotcam.hub.db.plots import Plot
from plotcam.hub.db.readings import slot_rows
from plotcam.hub.db.shots import Shot, shots_between
from plotcam.hub.db.store import Store
from plotcam.hub.times import HOUR_S, epoch
from plotcam.hub.trial.location import observe_site
from plotcam.idc.hues import shrunk

_LINES_AT_EACH_END = 2
_MAX_TREATMENTS = 4
_SIDE_PX = 640
_JPEG_QUALITY = 75


class Picture(NamedTuple):
    line: GenotypeRank
    plot: str
    at: datetime | None
    score: float
    uri: str


class Comparison(NamedTuple):
    treatment: str | None
    best: list[Picture]
    worst: list[Picture]


def wilt_pictures(store: Store, ranking: Ranking, groups: Sequence[Group]) -> list[Comparison]:
    """From around noon of one day: the most stressed of which the hub holds both ends' frames."""
    comparisons = []
    for treatment, ends in _ends(ranking):
        own = [group for group in groups if group.courses[0].plot.treatment == treatment.treatment]
        plots = [course.plot for group in own for course in group.courses]
        for day in _by_stress(own):
            noon = round(own[0].site.noon(day))
            frames = (_frames(store, ranking, lines, plots, noon) for lines in ends)
            if (best := list(next(frames))) and (worst := list(next(frames))):
                comparisons.append(Comparison(treatment.treatment, best, worst))
                break
    return comparisons


def idc_pictures(
    store: Store, ranking: Ranking, plots: Sequence[Plot], scope: Scope
) -> list[Comparison]:
    """Each line's latest photo of those plots, within the period."""
    zone = observe_site(store).zone
    known = {plot.id: (plot.treatment, plot.genotype) for plot in plots}
    ratings = [one for one in idc_ratings(store) if one.photo and one.model == ranking.model]
    if scope.since or scope.until:
        ratings = [
            r for r in ratings if r.taken_at and scope.holds(r.taken_at.astimezone(zone).date())
        ]
    ratings.sort(key=lambda one: epoch(one.taken_at) or 0)
    latest = {known.get(one.plot): one for one in ratings}

    def photos(treatment: str | None, lines: list[GenotypeRank]) -> Iterator[Picture]:
        for line in lines:
            if (one := latest.get((treatment, line.genotype))) and (uri := _data_uri(one.photo)):
                yield Picture(line, one.plot, one.taken_at, one.score or one.rating, uri)

    comparisons = (
        Comparison(one.treatment, *(list(photos(one.treatment, lines)) for lines in ends))
        for one, ends in _ends(ranking)
    )
    return [one for one in comparisons if one.best and one.worst]


def _ends(ranking: Ranking) -> Iterator[tuple[TreatmentRanking, list[list[GenotypeRank]]]]:
    for treatment in ranking.treatments[:_MAX_TREATMENTS]:
        lines = [line for line in treatment.genotypes if line.rank]
        if count := min(_LINES_AT_EACH_END, len(lines) // 2):
            yield treatment, [lines[:count], lines[::-1][:count]]


def _by_stress(groups: Sequence[Group]) -> list[date]:
    middays = middays_by_day(course for group in groups for course in group.courses)
    return sorted(middays, key=lambda day: -fmean(middays[day]))


def _frames(
    store: Store, ranking: Ranking, lines: list[GenotypeRank], plots: Sequence[Plot], noon: int
) -> Iterator[Picture]:
    start, end = (noon + hours * HOUR_S for hours in MIDDAY_H)

    def held_and_counted(plot: str) -> list[Shot]:
        if not (held := [one for one in shots_between(store, plot, start, end) if one.has_frame]):
            return []
        rows = slot_rows(store, plot, start, end)
        tally = ScoreCounter(store).tally(plot, rows, ranking.model, ranking.simulated)
        return [one for one in held if one.id in {row.id for row in tally.usable}]

    for line in lines:
        own = (plot.id for plot in plots if plot.genotype == line.genotype)
        shots = (shot for id in own for shot in held_and_counted(id))
        shot = min(shots, key=lambda shot: abs(epoch(shot.at) - noon), default=None)
        if shot and (uri := _data_uri(frame_state(store, shot.camera, shot.capture).path)):
            yield Picture(line, shot.plot, shot.at, shot.wilt or 0, uri)


def _data_uri(path: Path | None) -> str | None:
    """None if the picture has been lost from the hub's folder."""
    with suppress(UnreadablePictureError):
        if path:
            jpeg = encode_jpeg(shrunk(read_rgb(path), _SIDE_PX), quality=_JPEG_QUALITY)
            return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
    return None
