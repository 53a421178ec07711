"""Single readings as pages show them: those that count, each on its plot."""

import random
from dataclasses import dataclass
from datetime import datetime

from plotcam.core.protocol.reading import Reading
from plotcam.hub.ingest.readings import stored_reading
from plotcam.hub.store import Store, moment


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
    has_frame: bool


def select_shots(store: Store, condition: str, *parameters: object) -> list[Shot]:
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
                    )
                FROM readings
                CROSS JOIN (SELECT id AS stream_id, camera FROM streams) AS cameras
                USING (stream_id)
                WHERE plot IS NOT NULL AND {condition}""",
            *parameters,
        )
    ]


def shot(store: Store, id: int) -> Shot | None:
    return next(iter(select_shots(store, "id = ?", id)), None)


def reading_of(store: Store, id: int) -> Reading | None:
    body = store.value("SELECT body FROM readings WHERE id = ?", id)
    return stored_reading(body) if body else None


def latest_shot(store: Store, plot: str) -> Shot | None:
    newest = (
        "current AND plot = ? AND NOT missed ORDER BY at DESC, stream_id DESC, seq DESC LIMIT 1"
    )
    return next(iter(select_shots(store, newest, plot)), None)


def sample_shots(store: Store, count: int, seed: int) -> list[Shot]:
    """Up to `count` scored shots, drawn evenly from the whole store."""
    last_id = store.value("SELECT coalesce(max(id), 0) FROM readings")
    ids = random.Random(seed).sample(range(1, last_id + 1), min(last_id, 2 * count))
    drawn = "id IN (SELECT value FROM json_each(?)) AND +current AND wilt IS NOT NULL"
    found = {shot.id: shot for shot in select_shots(store, drawn, str(ids))}
    return [found[id] for id in ids if id in found][:count]
