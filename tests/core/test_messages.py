from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plotcam.core.protocol.messages import (
    BadMessageError,
    FrameHeader,
    decode,
    decode_frame,
    encode,
    encode_frame,
)
from plotcam.core.protocol.reading import Reading
from plotcam.core.protocol.topics import Kind, Topic

NOON = datetime(2026, 8, 13, 16, tzinfo=UTC)
READING = {
    "field": "sandhills",
    "camera": "cam-07",
    "plot": "007",
    "stream": "a1",
    "seq": 1,
    "capture": "a1-1",
    "slot": NOON,
    "taken_at": NOON,
    "clock": "synced",
    "quality": "ok",
    "wilt": 1.25,
}


@given(
    plot=st.none() | st.text(min_size=1, max_size=64),
    seq=st.integers(1, 2**31 - 1),
    wilt=st.floats(0, 4),
    taken_at=st.datetimes(timezones=st.just(UTC)),
)
def test_a_reading_survives_the_wire(**changes):
    reading = Reading(**READING | changes)
    assert decode(encode(reading), Reading) == reading


@given(st.data())
def test_a_damaged_payload_is_read_or_refused_and_nothing_else(data):
    payload = bytearray(encode(Reading(**READING)))
    start = data.draw(st.integers(0, len(payload) - 1))
    payload[start : start + data.draw(st.integers(0, 8))] = data.draw(st.binary(max_size=8))
    try:
        reading = decode(bytes(payload), Reading)
    except BadMessageError:
        return
    assert decode(encode(reading), Reading) == reading


@pytest.mark.parametrize(
    "changes",
    [
        {"v": 2},
        {"wilt": 4.5},
        {"wilt": None},
        {"quality": "dark"},
        {"seq": 0},
        {"camera": "a/#"},
        {"taken_at": "2026-08-13T12:00:00"},
        {"padding": "x" * 5000},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_an_impossible_reading_is_refused(changes):
    with pytest.raises(BadMessageError):
        decode(msgspec.json.encode(READING | changes), Reading)


def test_keys_of_a_later_release_are_ignored():
    assert decode(msgspec.json.encode(READING | {"lux": 9}), Reading) == Reading(**READING)


def test_a_frame_keeps_its_bytes():
    header, jpeg = FrameHeader(request="line\nbreak", capture=None), b"\xff\xd8\n\x00\n"
    assert decode_frame(encode_frame(header, jpeg)) == (header, jpeg)


def test_only_our_own_topics_parse():
    topic = Topic("sandhills", "cam-07", Kind.WANT)
    assert Topic.parse("plotcam/sandhills/cam-07/want") == topic == Topic.parse(str(topic))
    for text in ["plotcam/a/b", "plotcam/a/b/other", "plotcam/a/../want", "other/a/b/want"]:
        assert Topic.parse(text) is None
