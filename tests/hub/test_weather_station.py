"""A live weather station, over a real Mosquitto."""

import json
from datetime import timedelta

import pytest

from plotcam.hub.db.cameras import every_camera_name
from plotcam.hub.db.weather import weather_between
from tests.support.mosquitto import wait_until
from tests.support.trial import FIELD, NOON, exported


def test_a_stations_messages_are_kept_once_and_bad_ones_are_counted(store, hub, broker, connect):
    hub.start(broker, field=FIELD)
    station = connect(broker.url)

    def send(minutes, **values):
        message = {"time": (NOON + timedelta(minutes=minutes)).isoformat(), **values}
        station.publish(f"plotcam/{FIELD}/mast/weather", json.dumps(message).encode())

    send(0, air_c=30, rh_pct=40, rain_mm=0)
    send(0, air_c=30, rh_pct=40, rain_mm=0)
    send(5, temperature=30)
    send(10**6, air_c=30)
    send(10, air_c=-143, rain_mm=2)
    wait_until(lambda: len(exported(store, "weather")) == 2)
    first, second = weather_between(store, 0, 2**40)
    assert first.vpd_kpa == pytest.approx(2.546, abs=0.001)
    assert (second.air_c, second.rain_mm, second.rain_from) == (None, 2, first.at)
    assert store.counters() == {"malformed": 2, "impossible weather values": 1}
    assert not every_camera_name(store)
