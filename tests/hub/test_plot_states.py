"""Each plot's state, as an irrigation program finds it on a real Mosquitto."""

import json
from datetime import timedelta

from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.recording import record_readings
from plotcam.hub.imports.plots import import_layout
from plotcam.hub.trial.assignments import assign
from tests.support.mosquitto import wait_until
from tests.support.trial import DAY, FIELD, day_of_readings, status


def test_the_state_follows_the_assignment_and_not_the_cameras_config(
    store, hub, broker, connect, table
):
    import_layout(store, table("plot,genotype,treatment\np1,Old,wet\nA/#1,New,dry\n"))
    record_status(store, status())
    record_readings(store, day_of_readings(1, DAY - timedelta(days=1)))
    record_readings(store, day_of_readings(3, first_seq=100)[:10])
    hub.start(broker)

    def states(client):
        found = {message.topic.split("/")[2]: message.payload for message in client.received}
        return {plot: json.loads(payload) for plot, payload in found.items() if payload}

    program = connect(broker.url, f"plotcam/{FIELD}/+/plot")
    wait_until(lambda: states(program).get("p1", {}).get("wilt") == 3)
    hub.stop()
    assign(store, "cam-1", "A/#1", None)
    import_layout(
        store, table("plot,genotype,treatment\nA/#1,New,dry\np2,Other,dry\n"), replace=True
    )
    hub.start(broker)
    wait_until(lambda: "p2" in states(program))

    latecomer = connect(broker.url, f"plotcam/{FIELD}/+/plot")
    wait_until(lambda: "p2" in states(latecomer))
    retained = states(latecomer)
    assert retained.keys() == {"A%2F%231", "p2"}
    moved = retained["A%2F%231"]
    assert [moved[key] for key in ("plot", "genotype", "treatment")] == ["A/#1", "New", "dry"]
    assert (moved["wilt"], moved["at"]) == (3, "2026-08-10T09:00:00-04:00")
    assert (moved["day"]["midday_mean"], moved["day_before"]["midday_mean"]) == (None, 1)
    assert (retained["p2"]["wilt"], retained["p2"]["day"]) == (None, None)
