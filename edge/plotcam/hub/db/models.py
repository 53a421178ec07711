"""Which model each season is meant to be ranked on.

One that is under way follows the field's. A finished one keeps its own, since its ranking may have
been published. Nothing marks a season's end, so its model is noted when the field's next changes.
"""

from plotcam.hub.db.days import counted_score_sets
from plotcam.hub.db.outdated import discard_rankings
from plotcam.hub.db.seasons import finishes_at, is_finished, season_id, season_views
from plotcam.hub.db.store import Store


def model_in_use(store: Store) -> str | None:
    """The one that most cameras say they run."""
    model: str | None = store.setting("model_in_use")
    return model


def set_model_in_use(store: Store, model: str | None) -> None:
    _change(store, "model_in_use", model)


def set_model_of_imports(store: Store, model: str) -> None:
    """It stands for the field's on a hub that hears from no camera."""
    _change(store, "model_of_imports", model)


def model_of_season(store: Store) -> str | None:
    """Of the season in view. It may have yet to score that season's frames."""
    fields: str | None = model_in_use(store) or store.setting("model_of_imports")
    if not is_finished(store):
        return fields
    if kept := _kept_model(store):
        return kept
    scorers = [one.model for one in counted_score_sets(store)]
    return fields if fields in scorers else next(iter(scorers), None)


def keep_model(store: Store, model: str) -> None:
    """For the season in view, which is finished."""
    with store.writing():
        if model != model_of_season(store):
            discard_rankings(store)
        store.write(
            "UPDATE seasons SET model = ?, model_kept_at = ? WHERE id = ?",
            (model, store.now_s(), season_id(store)),
        )


def keep_models_of_finished_seasons(store: Store) -> None:
    """Call it before another model can come into play."""
    for season in filter(is_finished, season_views(store)):
        if not _kept_model(season) and (model := model_of_season(season)):
            keep_model(season, model)


def _kept_model(store: Store) -> str | None:
    """None if later frames have shown that the season was only pausing."""
    query = "SELECT model FROM seasons WHERE id = ? AND model_kept_at >= ?"
    model: str | None = store.value(query, (season_id(store), finishes_at(store)))
    return model


def _change(store: Store, setting: str, model: str | None) -> None:
    with store.writing():
        if model != store.setting(setting):
            keep_models_of_finished_seasons(store)
            store.set_setting(setting, model)
            discard_rankings(store)
