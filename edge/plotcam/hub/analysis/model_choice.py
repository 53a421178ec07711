"""Which model's scores a season is ranked on."""

from datetime import date

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.days import ScoreSet, counted_score_sets
from plotcam.hub.db.models import model_of_season
from plotcam.hub.db.store import Store

NEARLY_AS_FULL = 0.9


def score_sets(
    store: Store, since: date | None = None, until: date | None = None
) -> list[ScoreSet]:
    """The one to rank comes first, and real ones before simulated ones.

    That is the season's own model, once it has scored nearly as many days as any other.
    Until then it is the one that has scored most.
    """
    sets = counted_score_sets(store, since, until)
    meant = model_of_season(store)
    for one in sets:
        fullest = sets[0]
        if one[:2] == (meant, fullest.simulated) and one.days >= NEARLY_AS_FULL * fullest.days:
            return [one, *(other for other in sets if other != one)]
    return sets


def ranked_scores(
    store: Store, model: str | None = None, since: date | None = None, until: date | None = None
) -> ScoreSet | None:
    return chosen_among(score_sets(store, since, until), model)


def chosen_among(sets: list[ScoreSet], model: str | None) -> ScoreSet | None:
    """The scores to use: `model`'s, or else the first. Real ones shut out simulated ones."""
    eligible = [one for one in sets if one.simulated == sets[0].simulated]
    if model is None:
        return eligible[0] if eligible else None
    for one in eligible:
        if one.model == model:
            return one
    known = ", ".join(one.model for one in eligible) or "none"
    raise PlotcamError(f"no day has been scored by the model {model!r}; the hub has: {known}")
