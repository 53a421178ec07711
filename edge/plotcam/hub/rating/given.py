"""The ratings that people have given, each beside a model's score of the same frame."""

from collections.abc import Iterable

from plotcam.hub.analysis.model_choice import ranked_scores
from plotcam.hub.db.ratings import FROM_PAGE, Rating, add_rating, remove_rating, stored_ratings
from plotcam.hub.db.store import Store


def ratings(store: Store, rater: str | None = None, model: str | None = None) -> list[Rating]:
    """Oldest first. With no `model`, a frame's score is the ranked model's, or else its newest."""
    ranked = ranked_scores(store)
    return stored_ratings(store, rater, model, ranked.model if ranked else None)


def first_looks(given: Iterable[Rating]) -> list[Rating]:
    """A rater's first look at a frame is what counts. A second measures only their consistency."""
    firsts: dict[tuple[str, tuple[str, str]], Rating] = {}
    for rating in given:
        firsts.setdefault((rating.rater, rating.frame), rating)
    return list(firsts.values())


def rate_blind(store: Store, rater: str, shot_id: int, grade: int, after: int | None = None) -> int:
    """A rating that is sent again, as when its reply was lost, must not pass for a second look.

    `after` is the id of the last rating that the sender knows this rater to have given, or 0.
    """
    with store.writing():
        last = next((r for r in reversed(ratings(store, rater)) if r.source == FROM_PAGE), None)
        if last and last.shot_id == shot_id and last.id != after:
            if last.grade == grade:
                return last.id
            if after is not None:  # they changed their mind between the two tries
                remove_rating(store, last.id)
        return add_rating(store, shot_id, rater, grade)
