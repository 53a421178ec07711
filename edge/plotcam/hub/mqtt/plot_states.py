"""Keeping each plot's state retained at the broker, for programs such as an irrigation controller.

A camera's own messages name the plot in its config. These follow the hub's assignments.
"""

import time
from collections.abc import Iterator
from urllib.parse import quote

from msgspec.structs import replace

from plotcam.core.protocol.link import Link
from plotcam.core.protocol.messages import encode
from plotcam.core.protocol.plot_state import DayState, PlotState
from plotcam.core.protocol.topics import Kind, Topic
from plotcam.hub.analysis.conditions import Conditions
from plotcam.hub.analysis.model_choice import ranked_scores
from plotcam.hub.db.days import Day, latest_score
from plotcam.hub.db.outdated import are_days_outdated
from plotcam.hub.db.plots import Plot
from plotcam.hub.db.rankings import revision
from plotcam.hub.db.store import Store
from plotcam.hub.trial.layout import plots
from plotcam.hub.trial.location import site_of

_RETAINED = "retained plot topics"  # a setting, so that a later run can clear them
_REST_PER_ROUND = 20  # so that it takes a twentieth of the collector's time at most
_LEAST_REST_S = 1
_LONGEST_DEFERRAL_S = 60


class PlotStatePublisher:
    """Times are monotonic seconds."""

    def __init__(self, store: Store, link: Link) -> None:
        self._store, self._link = store, link
        self._sent: dict[str, bytes] = {}
        self._revision: int | None = None
        self._next_s = 0.0

    def connected(self, now_s: float) -> None:
        """The broker may have lost what it retained."""
        self._sent, self._revision, self._next_s = {}, None, now_s

    def send(self, now_s: float) -> None:
        if now_s < self._next_s:
            return
        if (current := revision(self._store)) != self._revision:
            # While days are being made, a plot may still show a camera that has left it.
            if now_s < self._next_s + _LONGEST_DEFERRAL_S and are_days_outdated(self._store):
                return
            started_s = time.thread_time()
            self._publish({topic_of(state): encode(state) for state in plot_states(self._store)})
            self._revision = current
            now_s += _REST_PER_ROUND * (time.thread_time() - started_s)
        self._next_s = now_s + _LEAST_REST_S

    def _publish(self, payloads: dict[str, bytes]) -> None:
        retained = self._store.setting(_RETAINED) or []
        for topic in set(retained) - payloads.keys():
            self._link.publish(topic, b"", retain=True)
        if retained != list(payloads):
            self._store.set_setting(_RETAINED, list(payloads))
        for topic, payload in payloads.items():
            if self._sent.get(topic) != payload:
                self._link.publish(topic, payload, retain=True)
        self._sent = payloads


def topic_of(state: PlotState) -> str:
    """An id may hold anything, so it is percent-encoded into one level with no wildcard."""
    return str(Topic(state.field, quote(state.plot, safe=""), Kind.PLOT))


def plot_states(store: Store) -> Iterator[PlotState]:
    """Of the latest season's plots, once the hub has a field."""
    if not (field := store.field):
        return
    scores, zone, conditions = ranked_scores(store), site_of(store).zone, Conditions(store)
    for plot in plots(store):
        state = PlotState(
            field=field, plot=plot.id, genotype=plot.genotype, treatment=plot.treatment
        )
        if scores and (latest := latest_score(store, plot.id, scores, zone)):
            state = replace(
                state,
                at=latest.at,
                wilt=latest.wilt,
                model=latest.day.model,
                simulated=latest.day.simulated,
                day=_day_state(latest.day, plot, conditions),
                day_before=latest.day_before and _day_state(latest.day_before, plot, conditions),
            )
        yield state


def _day_state(day: Day, plot: Plot, conditions: Conditions) -> DayState:
    return DayState(
        date=day.day,
        midday_mean=day.midday_mean,
        p90=day.p90,
        hours_wilted=day.hours_wilted,
        onset=day.onset,
        morning_mean=day.morning_mean,
        recovery=day.recovery,
        cover_pct=day.cover_pct,
        midday_vpd_kpa=conditions.midday_vpd_kpa(day.day),
        days_since_water=conditions.days_since_water(plot, day.day),
    )
