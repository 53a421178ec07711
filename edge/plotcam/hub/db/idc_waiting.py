"""IDC photos that a device sent as a batch, and which count for nothing until it is kept."""

from typing import NamedTuple

import msgspec

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.idc_photos import Arrival
from plotcam.hub.db.pictures import drop_picture
from plotcam.hub.db.store import Store


class WaitingPhoto(NamedTuple):
    id: int
    arrival: Arrival
    picture: str | None
    walk_from: str | None  # the first plot of the walk that it was sent with, if it follows one
    typed_plot: str | None  # the user's correction; empty for no plot


def waiting_photos(store: Store, device: str) -> list[WaitingPhoto]:
    query = "SELECT id, arrival, picture, walk_from, typed_plot FROM idc_waiting WHERE device = ?"
    return [
        WaitingPhoto(id, msgspec.json.decode(arrival, type=Arrival), *rest)
        for id, arrival, *rest in store.rows(query, (device,))
    ]


def waiting_clues(store: Store, device: str) -> dict[str, tuple[int, str]]:
    """When each usable photo was received, and its clues, by digest."""
    query = """SELECT digest, arrival ->> 'received_at', arrival ->> 'clues' FROM idc_waiting
        WHERE device = ? AND arrival ->> 'quality' IN ('ok', 'chart')"""
    return {digest: (at, clues) for digest, at, clues in store.rows(query, (device,))}


def waiting_counts(store: Store) -> dict[str, int]:
    """By device."""
    return dict(store.rows("SELECT device, count(*) FROM idc_waiting GROUP BY 1"))


def waiting_picture(store: Store, id: int) -> str | None:
    picture: str | None = store.value("SELECT picture FROM idc_waiting WHERE id = ?", (id,))
    return picture


def add_waiting(store: Store, arrival: Arrival, picture: str | None, walk_from: str | None) -> None:
    """A photo that is sent again keeps its one place in the list, and any correction."""
    store.write(
        """INSERT INTO idc_waiting (device, digest, picture, arrival, walk_from)
           VALUES (?1, ?2, ?3, ?4, ?5)
           ON CONFLICT DO UPDATE SET picture = ?3, arrival = ?4, walk_from = ?5""",
        (arrival.device, arrival.digest, picture, msgspec.json.encode(arrival).decode(), walk_from),
    )


def set_typed_plot(store: Store, id: int, plot: str | None) -> None:
    query = "UPDATE idc_waiting SET typed_plot = ? WHERE id = ? RETURNING 1"
    if not store.write(query, (plot or "", id)):
        raise PlotcamError("that photo no longer waits: its batch was kept or discarded")


def set_walk_from(store: Store, device: str, plot: str | None) -> None:
    store.write("UPDATE idc_waiting SET walk_from = ? WHERE device = ?", (plot, device))


def clear_waiting(store: Store, device: str) -> list[str]:
    """Return their pictures, for `drop_pictures` once this is committed."""
    rows = store.write("DELETE FROM idc_waiting WHERE device = ? RETURNING picture", (device,))
    return [picture for (picture,) in rows if picture]


def drop_pictures(store: Store, pictures: list[str]) -> None:
    with store.writing():
        for picture in pictures:
            drop_picture(store, picture)
