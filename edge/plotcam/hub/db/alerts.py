"""Wilt alerts: at most one for a plot in a day, and only while wilt is sustained."""

from datetime import date

import msgspec

from plotcam.core.protocol.messages import Alert
from plotcam.hub.db.store import Store
from plotcam.hub.times import DAY_S, HOUR_S, epoch

FRESH_S = 2 * HOUR_S  # a backlog tells of wilt that nobody can still go and see


def raise_alert(store: Store, day: date, alert: Alert) -> None:
    """Queue it if it is news, or else bring the day's alert up to date."""
    if abs(store.now_s() - epoch(alert.at)) <= FRESH_S:
        store.write(
            """INSERT INTO alerts VALUES (?, ?, ?, ?, 0)
               ON CONFLICT DO UPDATE SET at = ?3, body = ?4""",
            (alert.plot, day.isoformat(), epoch(alert.at), msgspec.json.encode(alert).decode()),
        )


def withdraw_alert(store: Store, plot: str, day: date) -> None:
    """For when the readings that raised it no longer count for the plot."""
    store.write("DELETE FROM alerts WHERE plot = ? AND day = ?", (plot, day.isoformat()))


def active_alerts(store: Store) -> list[Alert]:
    """Each plot's newest alert of the last 24 hours, the worst first."""
    newest = {alert.plot: alert for _, alert in _alerts(store, DAY_S, "1")}
    return sorted(newest.values(), key=lambda alert: -alert.wilt)


def unsent_alerts(store: Store) -> list[tuple[int, Alert]]:
    return _alerts(store, FRESH_S, "NOT sent")


def mark_sent(store: Store, id: int) -> None:
    store.write("UPDATE alerts SET sent = 1 WHERE rowid = ?", (id,))


def _alerts(store: Store, within_s: int, condition: str) -> list[tuple[int, Alert]]:
    return [
        (id, msgspec.json.decode(body, type=Alert))
        for id, body in store.rows(
            f"""SELECT rowid, body FROM alerts
                WHERE day >= date(?1, 'unixepoch', '-1 day') AND at >= ?1 AND {condition}
                ORDER BY day""",
            (store.now_s() - within_s,),
        )
    ]
