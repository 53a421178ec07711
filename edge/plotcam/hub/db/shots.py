"""Shots: readings that are on a plot, in the brief form that pages and raters need."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from plotcam.core.quality import Reason
from plotcam.hub.db.store import Store
from plotcam.hub.times import epoch, moment


@dataclass(frozen=True)
class Shot:
    id: int
    camera: str
    capture: str
    plot: str
    at: datetime
    quality: str
    wilt: float | None
    low: float | None
    high: float | None
    model: str | None
    simulated: bool
    has_frame: bool  # at the hub
    missed: bool = False  # the camera took none


def shot(store: Store, id: int) -> Shot | None:
    return next(iter(_select(store, "id = ?", id)), None)


def latest_shot(store: Store, plot: str, camera: str | None = None) -> Shot | None:
    """The newest that has a frame, passing over those of dusk and night unless all are dark."""
    among = "current AND plot = ?1 AND NOT missed AND (?2 IS NULL OR camera = ?2)"
    newest = "ORDER BY at DESC, stream_id DESC, seq DESC LIMIT 1"
    lit = _select(store, f"{among} AND quality != ?3 {newest}", plot, camera, Reason.DARK.value)
    return next(iter(lit or _select(store, f"{among} {newest}", plot, camera)), None)


def sample_shots(store: Store, count: int, seed: int) -> list[Shot]:
    """Up to `count` scored shots, drawn evenly from the whole store."""
    last_id = store.value("SELECT coalesce(max(id), 0) FROM readings")
    ids = random.Random(seed).sample(range(1, last_id + 1), min(last_id, 2 * count))
    drawn = "id IN (SELECT value FROM json_each(?)) AND +current AND wilt IS NOT NULL"
    found = {shot.id: shot for shot in _select(store, drawn, str(ids))}
    return [found[id] for id in ids if id in found][:count]


def shots_between(store: Store, plot: str, start: int, end: int) -> list[Shot]:
    condition = "current AND plot = ? AND at >= ? AND at < ? ORDER BY at"
    return _select(store, condition, plot, start, end)


def newest_shots(
    store: Store,
    plots: Sequence[str],
    at: int,
    within_s: int,
    *,
    model: str | None,
    simulated: bool,
) -> list[Shot]:
    """Each plot's last shot up to `at`, by `model` if it has one; real unless `simulated`."""
    condition = """id IN (SELECT (
        SELECT id FROM readings
        WHERE current AND plot = value AND at > ?2 - ?3 AND at <= ?2 AND simulated <= ?4
        ORDER BY at DESC, missed, model IS ?5 DESC, wilt IS NULL, seq DESC LIMIT 1
    ) FROM json_each(?1))"""
    return _select(store, condition, json.dumps(plots), at, within_s, simulated, model)


def nearest_shot(store: Store, plot: str, at: datetime, within_s: int) -> Shot | None:
    """Among those that are scored and trusted; a real one before any that is simulated."""
    condition = """current AND plot = ?1 AND at BETWEEN ?2 - ?3 AND ?2 + ?3
        AND wilt IS NOT NULL AND timed AND NOT disputed
        ORDER BY simulated, abs(at - ?2), seq DESC LIMIT 1"""
    return next(iter(_select(store, condition, plot, epoch(at), within_s)), None)


def shots_with_frames(store: Store, sample_size: int, *, simulated: bool) -> list[Shot]:
    """Every scored frame that was fetched, and a sample of those that came by card or folder."""
    sampled_share = sample_size / max(store.value("SELECT count(*) FROM frames"), 1)
    condition = """id IN (
        SELECT max(readings.id) FROM frames CROSS JOIN streams USING (camera)
        CROSS JOIN readings ON stream_id = streams.id AND readings.capture = frames.capture
        WHERE file IS NOT NULL AND current AND wilt IS NOT NULL AND simulated <= ?
        -- Multiples of the golden ratio sample evenly. Every nth row could be the same hour daily.
        AND (fetched_bytes > 0 OR frames.rowid * 618034 % 1000000 < ? * 1000000)
        GROUP BY frames.rowid
    )"""
    return _select(store, condition, simulated, sampled_share)


def _select(store: Store, condition: str, *parameters: object) -> list[Shot]:
    """`condition` may name the columns of `readings`, and go on with ORDER BY and LIMIT."""
    return [
        Shot(
            id,
            camera,
            capture,
            plot,
            moment(at),
            quality,
            wilt,
            low,
            high,
            model,
            *map(bool, flags),
        )
        for id, camera, capture, plot, at, quality, wilt, low, high, model, *flags in store.rows(
            f"""SELECT id, camera, capture, plot, at, quality, wilt, body ->> 'wilt_low',
                    body ->> 'wilt_high', model, simulated, EXISTS (
                        SELECT 1 FROM frames WHERE file IS NOT NULL
                        AND frames.camera = cameras.camera AND frames.capture = readings.capture
                    ), missed
                FROM readings
                CROSS JOIN (SELECT id AS stream_id, camera FROM streams) AS cameras
                USING (stream_id)
                WHERE plot IS NOT NULL AND {condition}""",
            parameters,
        )
    ]
