"""Which seasons a command has scored again. Each function yields what the user should be told.

A season that is under way follows the field's model. A finished one keeps its own, unless the user
asks for another.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from plotcam.core.errors import PlotcamError
from plotcam.core.plot_views import Edges
from plotcam.hub.analysis.model_choice import ranked_scores, score_sets
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.cameras import cameras_called, cameras_on_broker, model_on_cards
from plotcam.hub.db.imported_frames import cameras_added_to, folder_frames_lacking
from plotcam.hub.db.models import (
    keep_model,
    keep_models_of_finished_seasons,
    model_of_season,
    set_model_of_imports,
)
from plotcam.hub.db.seasons import (
    is_finished,
    season_in_view,
    season_views,
    seasons_under_way,
    shooting_span,
)
from plotcam.hub.db.store import Store
from plotcam.hub.rescoring.frames import Progress, rescore_command, rescore_frames
from plotcam.hub.rescoring.models import bundled_id, field_model, model_file, planned_model
from plotcam.hub.rollout import Deployments
from plotcam.hub.times import moment
from plotcam.wilt.ids import id_of


def hold_finished_seasons(store: Store) -> None:
    """Call it before an import, which may bring another model's scores of them."""
    refresh_days(store)
    keep_models_of_finished_seasons(store)


def follow_deployment(store: Store, progress: Progress) -> Iterator[str]:
    """After a deployment to every camera, or its rollback."""
    hold_finished_seasons(store)
    model = planned_model(store) or _undeployed_model(store)
    set_model_of_imports(store, model)
    _ask_cameras(store, under_way := seasons_under_way(store), model)
    yield from _outlook(store, model)
    if path := model_file(store, model):
        for season in under_way:
            yield from rescore_frames(season, path, progress)


def follow_frames_import(
    store: Store, import_id: int, path: Path, progress: Progress, *, is_chosen: bool
) -> Iterator[str]:
    """Unless its model was chosen, earlier imports follow: an upgrade may have changed it."""
    model = id_of(path)
    for season in season_views(store):
        is_added_to = bool(cameras_added_to(season, import_id))
        if is_finished(season):
            if is_added_to and is_chosen:
                keep_model(season, model)
            elif is_added_to:
                yield from _take_in_late_frames(season, path, progress)
        elif not is_chosen:
            # Cards may be of a model that the hub has not been told of, and must stay on it.
            cards = None if model == field_model(store) else ()
            yield from rescore_frames(season, path, progress, cards=cards)
            set_model_of_imports(store, model)
        elif is_added_to:
            set_model_of_imports(store, model)


def follow_card_import(store: Store, import_id: int, progress: Progress) -> Iterator[str]:
    """No offer reaches a camera with no radio, so its card may hold another model's scores."""
    for season in season_views(store):
        model = model_of_season(season) if is_finished(season) else field_model(store)
        if (path := model_file(store, model)) and (cards := cameras_added_to(season, import_id)):
            yield from rescore_frames(season, path, progress, cards=cards)


def rescore_season(
    store: Store,
    model: str | None,
    progress: Progress,
    *,
    cards: Sequence[str] | None = None,
    region: Edges | None = None,
) -> Iterator[str]:
    """Bring the season in view onto the field's model, or back onto one that has scored it.

    `cards` and `region` are as for `rescore_frames`.
    """
    if unknown := [name for name in cards or () if not cameras_called(store, name)]:
        raise PlotcamError(f"this hub has no camera called {', '.join(unknown)}")
    refresh_days(store)
    name = season_in_view(store).name
    fields = field_model(store) or _undeployed_model(store)
    if not (before := ranked_scores(store)):
        raise PlotcamError(f"season {name} has no scores: choose another with --season")
    model, scorers = model or fields, [one.model for one in score_sets(store)]
    if model not in (fields, *scorers):
        raise PlotcamError(f"season {name} has scores of {', '.join(scorers)}, and none of {model}")
    if is_finished(store):
        keep_model(store, model)
    elif model == fields:
        set_model_of_imports(store, model)
    else:
        raise PlotcamError(f"season {name} is under way, so it follows the field's model: {fields}")
    if path := model_file(store, model):
        yield from rescore_frames(store, path, progress, cards=cards, region=region)
    refresh_days(store)
    if (now := ranked_scores(store) or before).model == model:
        yield f"Season {name} is ranked on model {model}."
    else:
        yield f"Season {name} stays ranked on model {now.model} until {model} has caught up."
    if model == fields and cameras_on_broker(store):
        yield (
            "Each camera rescores its frames when it is next on and connected."
            if _ask_cameras(store, [store], model)
            else "With no key, the hub cannot ask its cameras to rescore: import their cards."
        )
    if before.model != model and is_finished(store):
        yield f"To take it back: {rescore_command(store)} --model {before.model}"


def _undeployed_model(store: Store) -> str:
    return model_on_cards(store) or bundled_id()


def _take_in_late_frames(season: Store, path: Path, progress: Progress) -> Iterator[str]:
    """They count only if they have the same model's scores as the rest of the finished season."""
    own = model_of_season(season) or id_of(path)
    if own_path := model_file(season, own):
        yield from rescore_frames(season, own_path, progress)
    elif folder_frames_lacking(season, own):
        keep_model(season, id_of(path))
        yield (
            f"The hub cannot score these frames with model {own}, so season "
            f"{season_in_view(season).name} moves to {id_of(path)}. "
            f"To take that back: {rescore_command(season)} --model {own}"
        )
        yield from rescore_frames(season, path, progress)


def _ask_cameras(store: Store, seasons: Sequence[Store], model: str) -> bool:
    """By itself, a camera goes back only to its last long pause. Return whether they are asked."""
    periods = [
        (moment(span.start), moment(season.times.stop))
        for season in map(season_in_view, seasons)
        if (span := shooting_span(store, season))
    ]
    deployments = Deployments(store.data_dir)
    if not (periods and deployments.has_key):
        return False
    with deployments.editing() as roster:
        roster.ask_to_rescore(model, periods)
    return True


def _outlook(store: Store, model: str) -> Iterator[str]:
    """What becomes of the last season that has scores."""
    scored = [(one, scores) for one in season_views(store) if (scores := ranked_scores(one))]
    for season, scores in scored[-1:]:
        name = season_in_view(season).name
        if scores.model == model:
            yield f"Season {name} is ranked on model {model}."
        elif is_finished(season):
            yield (
                f"Season {name} is finished, and stays ranked on model {scores.model}. "
                f"To rank it on {model} instead: {rescore_command(season)}"
            )
        else:
            yield f"Season {name} follows: it is rescored, and then ranked on {model}."
