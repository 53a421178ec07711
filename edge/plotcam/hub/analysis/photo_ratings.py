"""Rating IDC photos in the light of their walks, and again when a walk or the model changes."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from plotcam.core.images import RGB
from plotcam.hub.db.idc_photos import (
    KeptPhoto,
    Verdict,
    kept_photos,
    last_current_state,
    note_current_state,
    photo_changes,
    place_ratings,
    save_failure,
    save_verdict,
)
from plotcam.hub.db.idc_waiting import waiting_clues
from plotcam.hub.db.store import IDC_MODEL_NAME, Store
from plotcam.hub.times import PLAUSIBLE_TIMES, epoch
from plotcam.hub.trial.location import observe_site
from plotcam.idc import Balance, Clues, IdcModel, Photo, Result, balance_walks
from plotcam.idc.anchors import MAX_PAUSE
from plotcam.idc.calibration import UNCORRECTED, wall_clock

# Each new photo shifts its walk's middle a little. This much moves a score by about 0.01.
_NEGLIGIBLE_CAST = 0.002
_NEARBY = timedelta(hours=12)  # no chart applies for longer

read_clues = msgspec.json.Decoder(Clues).decode


class _Sent(NamedTuple):
    received_at: int
    clues: Clues


class _RatedWith(msgspec.Struct):
    model: str
    balance: Balance

    def is_like(self, other: "_RatedWith") -> bool:
        ours, theirs = (one.balance.calibration for one in (self, other))
        return (
            self._apart_from_colour() == other._apart_from_colour()
            and ours.drifts_deg == theirs.drifts_deg
            and np.allclose(
                (*ours.gains, self.balance.doubt),
                (*theirs.gains, other.balance.doubt),
                rtol=0,
                atol=_NEGLIGIBLE_CAST,
            )
        )

    def _apart_from_colour(self) -> tuple[str, Balance]:
        bare = replace(self.balance, calibration=UNCORRECTED, doubt=0, stretch=None)
        return self.model, bare


def model_of(store: Store) -> IdcModel:
    path = store.data_dir / IDC_MODEL_NAME
    return _load(path, path.stat().st_mtime_ns) if path.exists() else _load(None, 0)


@lru_cache(maxsize=2)
def _load(path: Path | None, _changed_ns: int) -> IdcModel:
    return IdcModel.load(path)


def instant(taken_at: datetime | None, zone: tzinfo) -> int | None:
    """A camera's clock is taken to be the field's, unless it gives its offset."""
    at = epoch(taken_at and taken_at.replace(tzinfo=taken_at.tzinfo or zone))
    return at if at is not None and at in PLAUSIBLE_TIMES else None


def rate_arrival(
    store: Store, photo: Photo, digest: str, device: str
) -> tuple[Result, Verdict | None]:
    """Rate a new photo with the help of those that its device has sent so far."""
    model, kept = model_of(store), kept_photos(store, device)
    sent = {one.digest: _Sent(one.received_at, read_clues(one.clues)) for one in kept}
    for other, (received_at, clues) in waiting_clues(store, device).items():
        sent.setdefault(other, _Sent(received_at, read_clues(clues)))
    sent[digest] = _Sent(store.now_s(), photo.clues)
    nearby = {key: one for key, one in sent.items() if _is_nearby(one.clues, photo.clues)}
    balance = _balances(nearby, model, {one.digest for one in kept if one.is_healthy})[digest]
    result = photo.rate(model, balance)
    return result, _verdict(result, _RatedWith(model.id, balance))


def rate_again(store: Store, within_s: float) -> int:
    """Return how many ratings are still out of date. Several threads may do this at once."""
    model, zone = model_of(store), observe_site(store).zone
    deadline_s = None
    # A pass that writes changes the state, so the last one is a check that finds nothing to do.
    while (state := f"{photo_changes(store)} {model.id} {zone}") != last_current_state(store):
        photos = kept_photos(store)
        balances = _all_balances(photos, model)
        _place(store, photos, balances, zone)
        outdated = _outdated(photos, balances, model)
        if not outdated:
            note_current_state(store, state)
            break
        for done, (photo, wanted) in enumerate(outdated):
            deadline_s = deadline_s or time.monotonic() + within_s
            if time.monotonic() >= deadline_s:
                return len(outdated) - done
            _rate_kept(store, photo, model, wanted)
    return 0


def overlay(store: Store, photo: KeptPhoto) -> RGB | None:
    """The photo as its rating saw it."""
    rated_with = _last_rated_with(photo)
    return _reopened(store, photo).rate(None, rated_with.balance if rated_with else None).overlay()


def _is_nearby(one: Clues, other: Clues) -> bool:
    """Spares a new photo the whole season's walks. A chart is kept, to say why it is not used."""
    if one.chart or not (one.taken_at and other.taken_at):
        return bool(one.chart) or one.taken_at == other.taken_at
    return abs(wall_clock(one.taken_at) - wall_clock(other.taken_at)) <= _NEARBY


def _balances(
    sent: Mapping[str, _Sent], model: IdcModel, healthy: Collection[str]
) -> dict[str, Balance]:
    """Of one device's photos. Undated ones are a walk only with those that were sent with them."""
    clues = {digest: one.clues for digest, one in sent.items()}
    charts = {digest: one for digest, one in clues.items() if one.chart and one.taken_at}
    dated = {digest: one for digest, one in clues.items() if one.taken_at}
    sittings: list[dict[str, Clues]] = []
    last_s = None
    for at_s, digest in sorted((sent[d].received_at, d) for d in clues.keys() - dated.keys()):
        if last_s is None or at_s - last_s > MAX_PAUSE.total_seconds():
            sittings.append({})
        sittings[-1][digest], last_s = clues[digest], at_s
    batches = [*(charts | sitting for sitting in sittings), dated]  # a chart's own walk comes last
    return _joined(balance_walks(batch, model, healthy) for batch in batches)


def _all_balances(photos: list[KeptPhoto], model: IdcModel) -> dict[str, Balance]:
    by_device: dict[str, dict[str, _Sent]] = defaultdict(dict)
    for photo in photos:
        by_device[photo.device][photo.digest] = _Sent(photo.received_at, read_clues(photo.clues))
    healthy = {photo.digest for photo in photos if photo.is_healthy}
    return _joined(_balances(sent, model, healthy) for sent in by_device.values())


def _joined(parts: Iterable[dict[str, Balance]]) -> dict[str, Balance]:
    """Each part numbers its stretches from 1, so here it goes on from those before it."""
    joined: dict[str, Balance] = {}
    for part in parts:
        last = max((one.stretch or 0 for one in joined.values()), default=0)
        for digest, one in part.items():
            joined[digest] = replace(one, stretch=one.stretch + last) if one.stretch else one
    return joined


def _outdated(
    photos: list[KeptPhoto], balances: Mapping[str, Balance], model: IdcModel
) -> list[tuple[KeptPhoto, _RatedWith]]:
    """The newest first, each with what it should be rated with."""
    return [
        (photo, wanted)
        for photo in reversed(photos)
        if photo.rating_id and (last := _last_rated_with(photo))
        if not last.is_like(wanted := _RatedWith(model.id, balances[photo.digest]))
    ]


def _place(
    store: Store, photos: list[KeptPhoto], balances: Mapping[str, Balance], zone: tzinfo
) -> None:
    """Give each rating its time and its stretch, neither of which takes its pixels."""
    moves = []
    for photo in photos:
        place = instant(read_clues(photo.clues).taken_at, zone), balances[photo.digest].stretch
        if photo.rating_id and place != (photo.taken_at, photo.stretch):
            moves.append((*place, photo.rating_id))
    place_ratings(store, moves)


def _rate_kept(store: Store, photo: KeptPhoto, model: IdcModel, wanted: _RatedWith) -> None:
    assert photo.rating_id
    result = _reopened(store, photo).rate(model, wanted.balance)
    if verdict := _verdict(result, wanted):
        save_verdict(store, photo.rating_id, verdict)
    else:
        detail = f"This rating is out of date, and could not be made again. {result.detail}"
        save_failure(store, photo.rating_id, msgspec.json.encode(wanted).decode(), detail)


def _reopened(store: Store, photo: KeptPhoto) -> Photo:
    assert photo.picture
    return Photo.reopen(store.data_dir / photo.picture, read_clues(photo.clues))


def _last_rated_with(photo: KeptPhoto) -> _RatedWith | None:
    return msgspec.json.decode(photo.rated_with, type=_RatedWith) if photo.rated_with else None


def _verdict(result: Result, rated_with: _RatedWith) -> Verdict | None:
    if not (result.shares and result.rating and result.score):
        return None
    return Verdict(
        rating=result.rating,
        score=result.score,
        rating_low=result.rating_low or result.rating,
        rating_high=result.rating_high or result.rating,
        anchor=rated_with.balance.anchor.value,
        detail=result.detail,
        **result.shares._asdict(),
        model=rated_with.model,
        rated_with=msgspec.json.encode(rated_with).decode(),
    )
