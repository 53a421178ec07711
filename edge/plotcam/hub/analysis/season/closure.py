"""When each plot's canopy closed."""

from datetime import date
from statistics import median

from plotcam.hub.analysis.season.course import Course, Finding, Group

CLOSED_PCT = 80  # closed canopies on real frames measure 87 to 98

_LONGEST_GAP_DAYS = 5


def days_to_closure(group: Group) -> list[Finding]:
    """From the group's first day with a cover, as the hub knows no planting date."""
    covers = list(map(_covers, group.courses))
    days = [day for own in covers for day, _ in own]
    if not days:
        return [Finding.withheld("no frame gives its cover")] * len(covers)
    if all(own[0][1] >= CLOSED_PCT for own in covers if own):
        return [Finding.withheld("every canopy was closed when the frames began")] * len(covers)
    return [_closure(own, min(days), max(days)) for own in covers]


def _covers(course: Course) -> list[tuple[date, float]]:
    """Each day's is the median of three, so that one odd day closes no canopy."""
    known = {day: one.cover_pct for day, one in course.days.items() if one.cover_pct is not None}
    covers = list(known.values())
    padded = [*covers[:1], *covers, *covers[-1:]]
    return [(day, median(padded[index : index + 3])) for index, day in enumerate(known)]


def _closure(covers: list[tuple[date, float]], first: date, last: date) -> Finding:
    if not covers:
        return Finding.withheld("no frame gives its cover")
    index = next((index for index, (_, pct) in enumerate(covers) if pct >= CLOSED_PCT), None)
    if index is None:
        is_current = (last - covers[-1][0]).days <= _LONGEST_GAP_DAYS
        return Finding.withheld(
            "it has not closed", (last - first).days + 1 if is_current else None
        )
    if index == 0:
        late_days = (covers[0][0] - first).days
        bound = late_days if late_days <= _LONGEST_GAP_DAYS else None
        return Finding.withheld("it was closed when its frames began", bound)
    (open_day, open_pct), (closed_day, closed_pct) = covers[index - 1 : index + 1]
    if (gap_days := (closed_day - open_day).days) > _LONGEST_GAP_DAYS:
        return Finding.withheld("it closed during a gap in its frames")
    share = (CLOSED_PCT - open_pct) / (closed_pct - open_pct)
    return Finding.of((open_day - first).days + share * gap_days)
