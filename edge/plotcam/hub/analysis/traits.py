"""One plot's day, from its scores: pure functions of (Unix time, wilt) pairs in time order."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise
from statistics import fmean
from typing import NamedTuple

from plotcam.hub.times import HOUR_S
from plotcam.hub.trial.location import Window

Score = tuple[int, float]

WILTED = 2.0
MIN_WILT = 0.75  # the least midday mean that tells lines apart
MIDDAY_H = (-2, 2)  # about solar noon
MORNING_H = (-5, -3)
MIN_WINDOW_COVERAGE = 0.6
MIN_DAY_COVERAGE = 0.8
SPELL_FRAMES = 3
SPELL_S = 1800
HOURS_ABOUT_NOON = range(-6, 3)  # the starts of those in which the air is drying
STEPS_PER_WILT = 50  # so that an hour's mean fits in a byte
NO_HOUR = 255

_TWILIGHT_S = HOUR_S  # the first and last frames of a day are often too dark to score
_LONGEST_BRIDGED_S = 3 * HOUR_S
_MIN_REACH_S = 900
_MAX_REACH_S = HOUR_S


class Traits(NamedTuple):
    midday_mean: float | None = None
    p90: float | None = None
    hours_wilted: float | None = None
    onset: int | None = None
    morning_mean: float | None = None


def day_traits(
    scores: Sequence[Score],
    interval_s: int,
    noon: float,
    daylight: Window,
    stormy: Collection[int] = (),
) -> Traits:
    """Wilt follows the sun, so a trait is given only if frames cover the hours it is about.

    The slots of a short storm count as covered: the plot is taken to be as it was on either side.
    """
    midday, morning = (
        _window_mean(scores, interval_s, _about(noon, hours)) for hours in (MIDDAY_H, MORNING_H)
    )
    day = Window(daylight.start + _TWILIGHT_S, daylight.end - _TWILIGHT_S)
    bridged = stormy if len(stormy) * interval_s <= _LONGEST_BRIDGED_S else ()
    if midday is None or not _spans(scores, bridged, interval_s, day):
        return Traits(midday_mean=midday, morning_mean=morning)
    first_spell = next(wilted_spells(scores, interval_s), None)
    return Traits(
        midday_mean=midday,
        p90=round(percentile([wilt for _, wilt in scores], 0.9), 3),
        hours_wilted=round(_wilted_s(scores, interval_s) / HOUR_S, 2),
        onset=first_spell[0][0] if first_spell else None,
        morning_mean=morning,
    )


def midday_coverage(scores: Sequence[Score], interval_s: int, noon: float) -> float:
    window = _about(noon, MIDDAY_H)
    return round(coverage(_inside(scores, window), interval_s, window), 3)


def hourly_means(scores: Sequence[Score], noon: float) -> bytes:
    """A byte for each of HOURS_ABOUT_NOON: enough to set a season against its weather quickly."""
    hours: dict[float, list[float]] = defaultdict(list)
    for at, wilt in scores:
        hours[(at - noon) // HOUR_S].append(wilt)
    return bytes(
        round(STEPS_PER_WILT * sum(own) / len(own)) if (own := hours.get(hour)) else NO_HOUR
        for hour in HOURS_ABOUT_NOON
    )


def coverage(scores: Sequence[Score], interval_s: int, window: Window) -> float:
    """The share of `window` that lies near a score."""
    reach_s = _reach_s(interval_s)
    covered_s, edge = 0.0, window.start
    for at, _ in scores:
        start, end = max(at - reach_s, edge), min(at + reach_s, window.end)
        if end > start:
            covered_s += end - start
            edge = end
    return covered_s / (window.end - window.start) if covered_s else 0.0


def wilted_spells(scores: Sequence[Score], interval_s: int) -> Iterator[list[Score]]:
    """Unbroken runs at or above WILTED that last too long to be a gust or a bad frame."""
    longest_gap_s = 3 * _reach_s(interval_s)
    for is_wilted, group in groupby(scores, lambda score: score[1] >= WILTED):
        if not is_wilted:
            continue
        runs: list[list[Score]] = []
        for score in group:
            if not runs or score[0] - runs[-1][-1][0] > longest_gap_s:
                runs.append([])
            runs[-1].append(score)
        yield from (r for r in runs if len(r) >= SPELL_FRAMES and r[-1][0] - r[0][0] >= SPELL_S)


def percentile(values: Sequence[float], share: float) -> float:
    ordered = sorted(values)
    index, part = divmod(share * (len(ordered) - 1), 1)
    below, above = ordered[int(index)], ordered[min(int(index) + 1, len(ordered) - 1)]
    return below + part * (above - below)


def usual_interval_s(times: Sequence[int]) -> int:
    """The lower quartile of the gaps, which neither lost frames nor a stray extra one move."""
    gaps = sorted(later - earlier for earlier, later in pairwise(times))
    gap_s = gaps[len(gaps) // 4]
    return gap_s if gap_s < 120 else round(gap_s / 60) * 60


def _about(noon: float, hours: tuple[int, int]) -> Window:
    return Window(noon + hours[0] * HOUR_S, noon + hours[1] * HOUR_S)


def _inside(scores: Sequence[Score], window: Window) -> list[Score]:
    return [score for score in scores if window.start <= score[0] <= window.end]


def _reach_s(interval_s: int) -> float:
    return min(max(interval_s / 2, _MIN_REACH_S), _MAX_REACH_S)


def _spans(scores: Sequence[Score], bridged: Collection[int], interval_s: int, day: Window) -> bool:
    """A record that starts late or ends early on a wilted plot hides how long the wilt lasted."""
    (first_at, first), (last_at, last) = scores[0], scores[-1]
    slack_s = 2 * _reach_s(interval_s)
    is_cut_short = (first >= WILTED and first_at > day.start + slack_s) or (
        last >= WILTED and last_at < day.end - slack_s
    )
    slots = sorted([*scores, *((at, 0.0) for at in bridged)]) if bridged else scores
    return not is_cut_short and coverage(slots, interval_s, day) >= MIN_DAY_COVERAGE


def _window_mean(scores: Sequence[Score], interval_s: int, window: Window) -> float | None:
    inside = _inside(scores, window)
    if coverage(inside, interval_s, window) < MIN_WINDOW_COVERAGE:
        return None
    return round(fmean([wilt for _, wilt in inside]), 3)


def _wilted_s(scores: Sequence[Score], interval_s: int) -> float:
    """Each score holds until halfway to its neighbours, so that a lost frame loses no time."""
    ends_s = sum(interval_s / 2 for _, wilt in (scores[0], scores[-1]) if wilt >= WILTED)
    return ends_s + sum(
        (end - start) / 2 * ((first >= WILTED) + (second >= WILTED))
        for (start, first), (end, second) in pairwise(scores)
    )
