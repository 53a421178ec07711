"""How much of the season the hub has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from plotcam.hub.analysis.season import Group
from plotcam.hub.analysis.season.course import days_spanned
from plotcam.hub.db.plots import Plot
from plotcam.hub.web.charts import Chart, Point, day_axis, number_axis


@dataclass(frozen=True)
class Completeness:
    first_day: date
    last_day: date
    plots: int  # with a usable frame
    silent_plots: list[str]  # of the layout's
    frames: int
    stormy_frames: int
    frame_share: float  # of the slots of the plot-days that have any
    midday_share: float  # of every plot's every day
    weather_share: float  # of the days, those with a midday VPD
    chart: Chart
    plots_by_day: list[Point]  # those with a midday mean


def completeness_of(groups: Sequence[Group], layout: Sequence[Plot]) -> Completeness:
    courses = [course for group in groups for course in group.courses]
    days = [one for course in courses for one in course.days.values()]
    period = days_spanned(courses)
    first, last = period[0], period[-1]
    with_midday = Counter(day for course in courses for day in course.middays)
    heard, frames = {course.plot.id for course in courses}, sum(one.usable for one in days)
    with_vpd = sum(groups[0].conditions.midday_vpd_kpa(day) is not None for day in period)
    return Completeness(
        first_day=first,
        last_day=last,
        plots=len(courses),
        silent_plots=[plot.id for plot in layout if plot.id not in heard],
        frames=frames,
        stormy_frames=sum(one.stormy for one in days),
        frame_share=frames / sum(one.expected for one in days),
        midday_share=with_midday.total() / (len(courses) * len(period)),
        weather_share=with_vpd / len(period),
        chart=Chart(day_axis(first, last), number_axis(0, max(len(courses), 3), most_ticks=4)),
        plots_by_day=[Point(day.toordinal(), with_midday[day]) for day in period],
    )
