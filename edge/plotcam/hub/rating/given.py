"""The ratings that people have given, each beside a model's score of the same frame."""

from plotcam.hub.analysis.model_choice import ranked_scores
from plotcam.hub.db.ratings import Rating, stored_ratings
from plotcam.hub.db.store import Store


def ratings(store: Store, rater: str | None = None, model: str | None = None) -> list[Rating]:
    """Oldest first. With no `model`, a frame's score is the ranked model's, or else its newest."""
    ranked = ranked_scores(store)
    return stored_ratings(store, rater, model, ranked.model if ranked else None)
