"""A card that is damaged, moved to another Pi or restored loses nothing on its way to the hub."""

import shutil
from datetime import timedelta

import msgspec
import pytest

from plotcam.camera.host.board import default_camera_name
from plotcam.camera.record.store import Store as CameraStore
from plotcam.core.camera_folder import LOG_NAME, salvage_logs
from plotcam.core.protocol.link import Broker
from plotcam.core.protocol.reading import ClockState
from plotcam.hub.db.cameras import statuses
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import holdings
from plotcam.hub.imports.card import import_card
from plotcam.hub.service import collecting
from tests.support.rig import MORNING, SLOT, Rig, spoil_page_of
from tests.support.trial import FIELD, exported, problems

SERIAL = "sys/firmware/devicetree/base/serial-number"
LEFT_HALF, RIGHT_HALF = (0, 0, 0.5, 1), (0.5, 0, 1, 1)


@pytest.fixture
def hub(tmp_path, broker):
    with (
        Store(tmp_path / "hub", lambda: MORNING + timedelta(days=1)) as store,
        collecting(store, Broker(broker.url)) as live,
    ):
        assert live.subscribed.wait(60)
        yield store


def scores_at(hub):
    rows = exported(hub, "readings")
    return {row["capture"]: row["wilt"] for row in rows if row["wilt"] and not row["disputed"]}


def scores_of(rows):
    return {row.capture: row.wilt for row in rows if row.wilt}


def test_a_bad_page_costs_no_score_and_the_hub_is_told(make_rig, hub, broker):
    first = make_rig().shoot(14)
    first.stop()
    rows = first.rows
    spoil_page_of(first.data_dir / LOG_NAME, rows[7])
    salvaged = list(salvage_logs([first.data_dir / LOG_NAME]))
    lost = [row for row in rows if row not in salvaged]
    assert 1 < len(lost) < 8

    rig = make_rig(clock=first.clock, mqtt={"url": broker.url})
    rig.settle()

    rig.until(lambda: scores_at(hub) == scores_of(rows))
    assert {(r.capture, r.slot, r.clock) for r in rig.rows} == {
        (r.capture, r.slot, r.clock) for r in rows
    }
    gone = [[lost[0].seq, lost[-1].seq]]
    rig.until(lambda: gone in [one.gone for one in holdings(hub, FIELD, "cam-07")])
    assert "damaged" in problems(hub)["cam-07"]
    assert statuses(hub)[0].health.backlog == 0


def test_importing_a_card_gets_past_a_bad_page(rig, tmp_path):
    rig.shoot(14).stop()
    rows = rig.rows
    spoil_page_of(rig.data_dir / LOG_NAME, rows[7])
    with Store(tmp_path / "hub") as store:
        damage, advice = import_card(store, rig.data_dir).problems
        assert "cannot read all" in damage
        assert f"no reading is left for {14 - len(scores_at(store))} frames" in advice
        assert {rows[0].capture, rows[-1].capture} < scores_at(store).keys()
        rig.start().settle()  # the camera rebuilds the rest at its next boot
        import_card(store, rig.data_dir)
        assert scores_at(store) == scores_of(rows)


def test_a_rebuilt_row_claims_no_time_that_is_in_doubt(rig):
    rig.clock.set(MORNING, ClockState.UNSYNCED)
    rig.wait(14 * SLOT, 900)
    rig.stop()
    rows = rig.rows
    spoil_page_of(rig.data_dir / LOG_NAME, rows[7])

    rig.start().settle()

    assert scores_of(rig.rows).items() >= scores_of(rows).items()
    assert {(row.clock, row.slot) for row in rig.rows} == {(ClockState.UNSYNCED, None)}


def test_a_rebuilt_row_keeps_the_region_of_its_neighbours(make_rig):
    first = make_rig(capture={"region": LEFT_HALF}).shoot(14)
    first.stop()
    rows = first.rows
    spoil_page_of(first.data_dir / LOG_NAME, rows[7])

    rig = make_rig(clock=first.clock, capture={"region": RIGHT_HALF})
    rig.settle()

    assert scores_of(rig.rows) == scores_of(rows)
    assert {(r.slot, r.region) for r in rig.rows} == {(r.slot, LEFT_HALF) for r in rows}


def test_a_rebuilt_row_does_not_count_if_the_region_changed_around_it(make_rig):
    first = make_rig(capture={"region": LEFT_HALF}).shoot(7)
    first.stop()
    rig = make_rig(clock=first.clock, capture={"region": RIGHT_HALF}).shoot(7)
    rig.stop()
    rows = rig.rows
    spoil_page_of(rig.data_dir / LOG_NAME, rows[7])
    salvaged = list(salvage_logs([rig.data_dir / LOG_NAME]))
    lost = {row.capture for row in rows if row not in salvaged}

    rig.start().settle()

    assert {row.slot for row in rig.rows if row.capture in lost} == {None}


def test_a_log_that_was_set_aside_earlier_is_salvaged_once(rig, monkeypatch):
    rig.shoot(2).stop()
    rig.clock.advance(60)
    rows, log = rig.rows, rig.data_dir / LOG_NAME
    log.write_bytes(b"not a database" + log.read_bytes()[14:])
    with monkeypatch.context() as patch:  # as release 0.1.0 did, or a power cut would
        patch.setattr(CameraStore, "_salvage", lambda _: None)
        [later] = rig.start().shoot().rows

    rig.restart().settle()
    rig.restart().shoot()

    assert rig.rows[:-1] == [*rows, later]
    assert (rig.rows[-1].stream, rig.rows[-1].seq) == (later.stream, 2)


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_card_in_a_spare_pi_delivers_its_backlog(pi, make_rig, hub, broker, is_renamed):
    station, mqtt = {"camera": default_camera_name()}, {"url": broker.url}
    first = make_rig(station=station, mqtt=mqtt).shoot().deliver()
    first.stop()
    make_rig(clock=first.clock, station=station).shoot(3).stop()
    pi(SERIAL, "10000000ffffffff\0")
    name = "spare" if is_renamed else default_camera_name()

    spare = make_rig(clock=first.clock, station={"camera": name}, mqtt=mqtt)

    assert spare.daemon.reporter.outline({}, ()).health.backlog == 3
    spare.shoot().until(lambda: scores_at(hub) == scores_of(spare.rows))
    names = sorted(row["camera"] for row in exported(hub, "readings"))
    assert names == sorted([station["camera"]] * 4 + [name])
    assert spare.deliver().daemon.reporter.outline({}, ()).health.backlog == 0


@pytest.mark.parametrize("slots_offline", [2, 6])
def test_a_restored_card_that_boots_offline_disputes_nothing(
    make_rig, hub, broker, tmp_path, slots_offline
):
    first = make_rig(mqtt={"url": broker.url}).shoot()
    first.stop()
    image = shutil.copytree(first.data_dir, tmp_path / "image")
    first.start().shoot(4).until(lambda: len(scores_at(hub)) == 5)
    first.stop()
    lost_card = first.rows
    shutil.rmtree(first.data_dir)
    image.rename(first.data_dir)
    make_rig(clock=first.clock).shoot(slots_offline).stop()

    rig = make_rig(clock=first.clock, mqtt={"url": broker.url})

    rig.until(lambda: scores_at(hub) == scores_of(lost_card + rig.rows))
    assert exported(hub, "clashes") == []


@pytest.mark.parametrize("slots_offline", [1, 2, 5])
def test_a_restored_cards_rows_arrive_though_the_broker_dropped_them_all(
    make_rig, hub, broker, tmp_path, slots_offline
):
    """The card then has fewer rows than the hub, as many, or more."""
    first = make_rig(mqtt={"url": broker.url}).shoot()
    first.stop()
    image = shutil.copytree(first.data_dir, tmp_path / "image")
    first.start().shoot(3).until(lambda: len(scores_at(hub)) == 4)
    first.stop()
    lost_card = first.rows
    shutil.rmtree(first.data_dir)
    image.rename(first.data_dir)
    unheard = make_rig(clock=first.clock).shoot(slots_offline)
    unheard.daemon.store.progress.sent = dict(unheard.daemon.store.streams)
    unheard.daemon.commit()
    unheard.stop()

    rig = make_rig(clock=first.clock, mqtt={"url": broker.url})

    rig.until(lambda: scores_at(hub) == scores_of(lost_card + rig.rows))


def test_a_row_is_salvaged_wherever_it_lies_in_a_write_ahead_log(tmp_path):
    rig = Rig(tmp_path).start().shoot(2)
    rig.stop()
    first, second = map(msgspec.json.encode, rig.rows)
    log = tmp_path / LOG_NAME
    for gap in range(4096 - 2 * len(first) - 20, 4100, 7):
        (tmp_path / f"{LOG_NAME}-wal").write_bytes(b"\0" * gap + second + first)
        assert [row.seq for row in salvage_logs([log])] == [1, 2]
