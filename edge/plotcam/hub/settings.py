"""Cameras' settings as people type and read them, changing them, and how far each camera is."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, TypeVar

import msgspec

from plotcam.core.errors import PlotcamError
from plotcam.core.plot_views import View, check_views
from plotcam.core.protocol.messages import Status
from plotcam.core.protocol.settings import AUTOFOCUS, LONGEST_AWAKE, Settings
from plotcam.core.wording import some_of
from plotcam.hub.db.cameras import statuses
from plotcam.hub.db.store import Store
from plotcam.hub.rollout import Deployments
from plotcam.hub.roster import OWN, Roster

Result = TypeVar("Result")

NO_VIEWS = "none"
STAY_AWAKE = "stay_awake_h"
RULES = {
    "interval_s": "whole seconds, from 60 to 3600",
    "views": f"a view for each plot, such as '101=0,0,0.5,1;102=0.5,0,1,1', or {NO_VIEWS}",
    "rotate_deg": "0, 90, 180 or 270",
    "focus_m": f"metres, from 0.1 to 100, or {AUTOFOCUS}",
    "colour_shares": "true or false",
    STAY_AWAKE: "hours from now, from 0 to 24",
}


class Progress(NamedTuple):
    state: Literal["waiting", "in force", "refused", "ahead"]
    detail: str | None = None


def change_settings(store: Store, typed: Mapping[str, str], cameras: Sequence[str]) -> bool:
    """For `cameras`, or for all. Return whether anything was not so already."""
    changes = dict(_parsed(key, text, store.now()) for key, text in typed.items())
    if changes.get("views") and len(set(cameras)) != 1:
        raise PlotcamError("views name their plots, so they are set for one --camera at a time")
    return _edit(store, cameras, lambda roster: roster.change_settings(changes, cameras))


def undo_settings(store: Store, cameras: Sequence[str]) -> list[str]:
    """Take back the last change of `cameras`, or the last of all. Return whose it was."""
    return _edit(store, cameras, lambda roster: roster.undo_settings(cameras))


def as_typed(settings: Settings) -> dict[str, str]:
    """The values that are set, but for staying awake, as `change_settings` takes them."""
    values = msgspec.to_builtins(settings)
    typed = {key: str(value).lower() for key, value in values.items() if key in RULES}
    if settings.views is not None:
        typed["views"] = ";".join(map(_view_as_typed, settings.views)) or NO_VIEWS
    return typed


def awake_until(settings: Settings, now: datetime) -> datetime | None:
    return settings.awake_until if settings.keeps_awake_at(now) else None


def progress(roster: Roster, status: Status) -> Progress:
    wanted = roster.settings_of(status.camera).serial
    offer, report = status.rollout, status.settings
    if roster.unknown_serial(status):
        return Progress("ahead", "this hub has no record of its offer: roll back first")
    if report and (report.serial or 0) >= wanted:
        return Progress("refused", report.refusal) if report.refusal else Progress("in force")
    if not wanted:
        return Progress("in force")
    if offer and offer.serial is None:  # it did not believe the offer
        return Progress("refused", offer.detail)
    if not report:
        return Progress("waiting", "its plotcam is too old to take settings: upgrade it")
    return Progress("waiting")


def _edit(store: Store, cameras: Sequence[str], edit: Callable[[Roster], Result]) -> Result:
    deployments = Deployments(store.data_dir)
    deployments.private_key()  # raises if there is none to sign with
    with deployments.editing() as roster:
        _check_none_ahead(roster, statuses(store), cameras)
        return edit(roster)


def _check_none_ahead(roster: Roster, heard: Iterable[Status], cameras: Sequence[str]) -> None:
    """An offer holds the model too, so a new one would take back a deployment that was lost."""
    if ahead := list(roster.cameras_ahead(heard, cameras)):
        raise PlotcamError(
            f"{some_of(ahead)} took an offer that this hub has no record of, as after a restore: "
            "first deploy the model that you want, or run 'plotcam hub rollback'"
        )


def _parsed(key: str, text: str, now: datetime) -> tuple[str, object]:
    """The field of Settings that a key stands for, and its value."""
    if key not in RULES:
        raise PlotcamError(
            f"the hub cannot set {key!r:.80}, only {', '.join(RULES)}. "
            "The rest is in each camera's config, where no message can cut the camera off"
        )
    word = text.strip().lower()
    if word == OWN:
        return "awake_until" if key == STAY_AWAKE else key, None
    if key == "views":
        return key, () if word == NO_VIEWS else _views(text)
    try:
        if key == STAY_AWAKE:
            return "awake_until", _hours_on(float(word), now)
        return key, getattr(msgspec.convert({key: _value(word)}, Settings), key)
    except (ValueError, OverflowError, msgspec.ValidationError) as error:
        raise PlotcamError(f"{key} takes {RULES[key]}, not {text!r:.80}") from error


def _value(word: str) -> object:
    words = {"true": True, "false": False, AUTOFOCUS: AUTOFOCUS}
    return words[word] if word in words else int(word) if word.isdecimal() else float(word)


def _hours_on(hours: float, now: datetime) -> datetime | None:
    if not timedelta(0) <= (span := timedelta(hours=hours)) <= LONGEST_AWAKE:
        raise ValueError
    return (now + span).replace(microsecond=0) if span else None


def _views(text: str) -> tuple[View, ...]:
    try:
        views = tuple(View.parse(one) for one in re.split(r"[;\n]", text.strip()) if one.strip())
        check_views(views)
    except ValueError as error:
        raise PlotcamError(f"views: {error}") from error
    if not views:
        raise PlotcamError(f"views takes {RULES['views']}")
    return views


def _view_as_typed(view: View) -> str:
    return f"{view.plot}={','.join(f'{edge:g}' for edge in view.region)}"
