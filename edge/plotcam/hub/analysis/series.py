"""Which scores go together, and which of those a season is ranked on."""

from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.hub.analysis.staleness import forget_rankings
from plotcam.hub.store import Store

NEARLY_AS_FULL = 0.9


class Series(NamedTuple):
    """Scores that may be pooled."""

    model: str
    simulated: bool
    days: int  # plot-days with a midday mean


def all_series(store: Store) -> list[Series]:
    """The one to rank comes first, and real ones before simulated ones.

    That is the model that most cameras run, once it has scored nearly as many days as any other.
    Until then it is the one that has scored most.
    """
    series = [Series(*row) for row in store.setting("series") or []]
    in_use = store.setting("model_in_use")
    for one in series:
        fullest = series[0]
        if one[:2] == (in_use, fullest.simulated) and one.days >= NEARLY_AS_FULL * fullest.days:
            return [one, *(other for other in series if other != one)]
    return series


def chosen_series(store: Store, model: str | None = None) -> Series | None:
    """The scores to use: `model`'s, or else the first. Real ones shut out simulated ones."""
    series = all_series(store)
    eligible = [one for one in series if one.simulated == series[0].simulated]
    if model is None:
        return eligible[0] if eligible else None
    for one in eligible:
        if one.model == model:
            return one
    known = ", ".join(one.model for one in eligible) or "none"
    raise PlotcamError(f"no day has been scored by the model {model!r}; the hub has: {known}")


def count_series(store: Store) -> None:
    """Call when the days have changed. Of two as full, the one last heard from comes first."""
    series = store.rows(
        """SELECT model, simulated, count(midday_mean) FROM days WHERE usable > 0
           GROUP BY simulated, model ORDER BY simulated, count(midday_mean) DESC,
               model IS (SELECT model FROM readings WHERE wilt NOT NULL ORDER BY id DESC) DESC"""
    )
    store.set_setting("series", [(model, bool(fake), days) for model, fake, days in series])


def note_model_in_use(store: Store) -> None:
    """Call when a camera reports another model. A rollback brings no reading to show it."""
    in_use = store.value(
        """SELECT status ->> 'model' AS model FROM cameras
           WHERE field = coalesce(?, field) AND model NOT NULL GROUP BY 1 ORDER BY count(*) DESC""",
        store.setting("field"),
    )
    if in_use != store.setting("model_in_use"):
        store.set_setting("model_in_use", in_use)
        forget_rankings(store)
