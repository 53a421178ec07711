"""Times that people typed with no offset keep their hour and day when the field's zone changes."""

from datetime import datetime, tzinfo

from plotcam.hub.db.frames import request_frames
from plotcam.hub.db.outdated import discard_rankings, mark_every_day
from plotcam.hub.db.placing import placing
from plotcam.hub.db.seasons import season_bounds
from plotcam.hub.db.shots import nearest_shot
from plotcam.hub.db.store import Store
from plotcam.hub.times import epoch, moment


def read_written_times_in(store: Store, zone: tzinfo) -> None:
    """Those of the season in view."""
    with store.writing():
        if _retime(store, zone, "events", "written_start", "start_at") + _retime(
            store, zone, "events", "written_end", "end_at"
        ):
            mark_every_day(store)
            discard_rankings(store)
        with placing(store):
            _retime(store, zone, "assignments", "written_since", "since")
        if _retime(store, zone, "idc_ratings", "written_at", "taken_at"):
            discard_rankings(store)
        for id in _retime(store, zone, "ratings", "written_at", "rated_at"):
            _find_frame_again(store, id)


def _retime(store: Store, zone: tzinfo, table: str, written: str, stored: str) -> list[int]:
    """Return the ids of the rows that moved."""
    _, start, end = season_bounds(store)
    moves = []
    for id, text, old in store.rows(
        f"""SELECT id, {written}, {stored} FROM {table}
            WHERE {written} NOT NULL AND {stored} >= ? AND {stored} < ?""",
        (start, end),
    ):
        at = datetime.fromisoformat(text)
        if (new := epoch(at.replace(tzinfo=at.tzinfo or zone))) != old:
            moves.append((new, id))
    store.write_many(f"UPDATE {table} SET {stored} = ? WHERE id = ?", moves)
    return [id for _, id in moves]


def _find_frame_again(store: Store, rating_id: int) -> None:
    """Not an imported frame: that was timed in the same wrong zone, so the two still agree."""
    for plot, at, within_s in store.rows(
        """SELECT coalesce(readings.plot, ratings.plot), rated_at, within_s FROM ratings
           LEFT JOIN readings ON readings.id = reading_id
           LEFT JOIN streams ON streams.id = stream_id
           WHERE ratings.id = ? AND from_folder IS NOT 1""",
        (rating_id,),
    ):
        shot = nearest_shot(store, plot, moment(at), within_s)
        store.write("UPDATE ratings SET reading_id = ? WHERE id = ?", (shot and shot.id, rating_id))
        if shot:
            request_frames(store, shot.camera, [shot.capture])
