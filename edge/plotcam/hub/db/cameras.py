"""What each camera last said of itself, and when the hub last heard it.

Cameras of any field are recorded. Only those of the hub's field are returned, or while it has no
field yet, all of them.
"""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from plotcam.core.protocol.messages import State, Status
from plotcam.core.protocol.slots import Schedule
from plotcam.hub.db.models import set_model_in_use
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import record_claims
from plotcam.hub.times import PLAUSIBLE_TIMES, epoch

CameraKey = tuple[str, str]  # field and name

_IN_FIELD = "field = coalesce((SELECT value ->> '$' FROM settings WHERE name = 'field'), field)"
_IS_HEARD = "(status NOT NULL OR heard_at NOT NULL)"
# Imported frames are filed under a camera's name, but there is no such camera to hear or visit.
_IS_ARCHIVE = "(field, name) IN (SELECT field, camera FROM streams WHERE from_folder)"


class Camera(NamedTuple):
    field: str
    name: str
    heard_at: int | None  # by the hub's clock, or its status's own time if that is later
    clock_error_s: int | None
    status: Status | None

    @property
    def wakes_at(self) -> int | None:
        """By the hub's clock."""
        promised = epoch(self.status.next_wake) if self.status else None
        at = promised and promised - (self.clock_error_s or 0)
        return at if at and at in PLAUSIBLE_TIMES else None


def cameras(store: Store, name: str | None = None) -> list[Camera]:
    found, past = [], range(PLAUSIBLE_TIMES.start, store.now_s() + 1)
    for field, called, heard_at, error_s, text in store.rows(
        f"""SELECT field, name, heard_at, clock_error_s, status FROM cameras
            WHERE {_IN_FIELD} AND NOT {_IS_ARCHIVE} AND (?1 IS NULL OR name = ?1)
            ORDER BY field, name""",
        (name,),
    ):
        status = msgspec.json.decode(text, type=Status) if text else None
        signs = filter(None, [heard_at, epoch(status.at) if status else None])
        heard_at = max((at for at in signs if at in past), default=None)
        found.append(Camera(field, called, heard_at, error_s, status))
    return found


def find_camera(store: Store, name: str) -> Camera | None:
    return next(iter(cameras(store, name)), None)


def statuses(store: Store) -> list[Status]:
    return [camera.status for camera in cameras(store) if camera.status]


def camera_count(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM cameras WHERE field = ?", (store.field,)))


def cameras_called(store: Store, name: str) -> list[CameraKey]:
    return store.rows(f"SELECT field, name FROM cameras WHERE name = ? AND {_IN_FIELD}", (name,))


def cameras_on_broker(store: Store) -> list[CameraKey]:
    """Those heard over MQTT. None while they are of several fields, and any may be the hub's."""
    heard = store.rows(f"SELECT field, name FROM cameras WHERE {_IN_FIELD} AND {_IS_HEARD}")
    return heard if len({field for field, _ in heard}) == 1 else []


def has_heard_a_camera(store: Store) -> bool:
    """Over MQTT, and of any field."""
    return bool(store.value(f"SELECT count(*) FROM cameras WHERE {_IS_HEARD}"))


def reachable_cameras(store: Store) -> set[str]:
    query = f"SELECT name FROM cameras WHERE status ->> 'state' != 'lost' AND {_IN_FIELD}"
    return {name for (name,) in store.rows(query)}


def card_only_cameras(store: Store) -> list[str]:
    """Those whose readings have all come by `import card`."""
    query = f"""SELECT name FROM cameras WHERE heard_at IS NULL AND status IS NULL
        AND {_IN_FIELD} AND NOT {_IS_ARCHIVE} ORDER BY name"""
    return [name for (name,) in store.rows(query)]


def every_camera_name(store: Store) -> list[str]:
    """Of any field."""
    query = f"SELECT DISTINCT name FROM cameras WHERE NOT {_IS_ARCHIVE} ORDER BY name"
    return [name for (name,) in store.rows(query)]


def provisioned_cameras(store: Store) -> set[str]:
    """Those for which a card was made, whether or not they have a plot or have been heard."""
    return set(store.setting("provisioned_cameras") or ())


def note_provisioned(store: Store, name: str) -> None:
    with store.writing():
        store.set_setting("provisioned_cameras", sorted({name, *provisioned_cameras(store)}))


def usual_schedule(
    store: Store, *, simulated: bool, shot_within: range | None = None
) -> Schedule | None:
    """The one that most of the field's cameras state; or most of those at work in a period."""
    start, stop = (shot_within.start, shot_within.stop) if shot_within else (None, None)
    text = store.value(
        """SELECT schedule FROM cameras
           WHERE field = ?1 AND schedule NOT NULL AND coalesce(status ->> 'simulated', 0) = ?2
           AND (?3 IS NULL OR name IN (
               SELECT camera FROM streams WHERE field = ?1 AND last_at >= ?3 AND first_at < ?4))
           GROUP BY schedule ORDER BY count(*) DESC, min(rowid)""",
        (store.field, simulated, start, stop),
    )
    return msgspec.json.decode(text, type=Schedule) if text else None


def model_on_cards(store: Store) -> str | None:
    """The one that most cameras last scored with, of those that have sent no status."""
    model: str | None = store.value(
        """SELECT (
               SELECT model FROM readings WHERE stream_id = streams.id AND model NOT NULL
               ORDER BY seq DESC LIMIT 1
           ) AS model
           FROM streams JOIN cameras ON (cameras.field, cameras.name) = (streams.field, camera)
           WHERE streams.field = ? AND status IS NULL AND NOT is_hubs AND NOT from_folder
           AND model NOT NULL GROUP BY 1 ORDER BY count(*) DESC, max(last_at) DESC""",
        (store.field,),
    )
    return model


def record_status(store: Store, status: Status, *, is_prompt: bool = False) -> None:
    """`is_prompt` says that it did not wait at the broker, so its time shows the clock's error."""
    # Rounded to about 10 km, so that all the cameras of a field state the same place.
    schedule = status.schedule and replace(
        status.schedule,
        latitude=round(status.schedule.latitude, 1),
        longitude=round(status.schedule.longitude, 1),
    )
    key = status.field, status.camera
    with store.writing():
        old_model = store.value(
            "SELECT status ->> 'model' FROM cameras WHERE field = ? AND name = ?", key
        )
        store.write(
            """INSERT INTO cameras (field, name, schedule, status) VALUES (?, ?, ?, ?) ON CONFLICT
               DO UPDATE SET schedule = coalesce(excluded.schedule, schedule), status = ?4""",
            (*key, schedule and _json(schedule), _json(status)),
        )
        if status.model != old_model:
            note_model_in_use(store)
        if is_prompt and status.at and status.state != State.LOST:
            store.write(
                "UPDATE cameras SET clock_error_s = ? WHERE field = ? AND name = ?",
                (epoch(status.at) - store.now_s(), *key),
            )
        record_claims(store, status)


def record_heard(store: Store, heard: Iterable[CameraKey]) -> None:
    now_s = store.now_s()
    store.write_many(
        "UPDATE cameras SET heard_at = ? WHERE field = ? AND name = ?",
        ((now_s, *camera) for camera in heard),
    )


def note_model_in_use(store: Store) -> None:
    """The ranking follows it, and a rollback brings no new reading that would show the change."""
    in_use = store.value(
        f"""SELECT status ->> 'model' AS model FROM cameras
            WHERE {_IN_FIELD} AND model NOT NULL GROUP BY 1 ORDER BY count(*) DESC"""
    )
    set_model_in_use(store, in_use)


def _json(message: msgspec.Struct) -> str:
    return msgspec.json.encode(message).decode()
