"""What release 0.1.0 stored opens whole, through whatever migrations have come since."""

import csv
import hashlib
import json
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

from plotcam.camera.host.clock import SimulatedClock
from plotcam.camera.rollout.installed import InstalledModels
from plotcam.cli.main import plotcam as plotcam_command
from plotcam.core.camera_folder import LOG_NAME, frame_path, read_log
from plotcam.core.images import read_frame
from plotcam.core.protocol import messages, rollout
from plotcam.core.protocol.reading import Reading
from plotcam.hub.db.store import Store
from plotcam.hub.rollout import Deployments
from plotcam.hub.web import create_app
from plotcam.wilt import WiltModel
from tests.support.released import IDC_MODEL, RELEASED, WILT_MODEL, released_camera, released_hub
from tests.support.rig import Rig
from tests.support.scenes import file_bytes, soil, with_plant

MODEL_ID = WILT_MODEL.name[:12]
MESSAGES = {
    "reading": Reading,
    "latest": Reading,
    "status": messages.Status,
    "want": messages.Want,
    "request": messages.Request,
    "frame": messages.FrameHeader,
    "deploy": rollout.SignedOffer,
    "alert": messages.Alert,
}


def run(*words):
    result = CliRunner().invoke(plotcam_command, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def printed_then(what):
    return rows_of((RELEASED / f"exports/{what}.csv").read_text("utf-8"))


def in_columns(rows, columns):
    return [{column: row[column] for column in columns} for row in rows]


@pytest.fixture
def hub(tmp_path):
    return released_hub(tmp_path / "hub")


def test_the_released_hub_has_rows_in_every_table(hub):
    with closing(sqlite3.connect(hub / "hub.sqlite")) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        filled = [t for (t,) in tables if database.execute(f"SELECT 1 FROM {t}").fetchone()]
    assert len(filled) == len(tables) == 19


@pytest.mark.parametrize(
    "what", ["readings", "clashes", "plots", "assignments", "events", "ratings", "idc"]
)
def test_the_hubs_records_are_exported_as_they_were(hub, what):
    then, now = printed_then(what), rows_of(run("hub", "export", what, "--data-dir", hub))
    if what == "readings":  # in the order that the changelog gives for it
        now.sort(key=lambda row: (row["field"], row["camera"], row["stream"], int(row["seq"])))
    assert in_columns(now, then[0]) == then


@pytest.mark.parametrize(
    ("what", "columns"),
    [("days", ["plot", "day", "model", "midday_mean"]), ("ranking", ["rank", "genotype", "model"])],
)
def test_the_hubs_results_stand(hub, what, columns):
    now = rows_of(run("hub", "export", what, "--data-dir", hub))
    assert in_columns(now, columns) == in_columns(printed_then(what), columns)


def test_the_hub_serves_its_pictures_cameras_and_settings(hub):
    with Store(hub, lambda: datetime.fromisoformat("2026-08-11T20:00-04:00")) as store:
        client = TestClient(create_app(store), "http://127.0.0.1/api/v1")
        pictures = {
            client.get(p).content for p in ("shots/1/frame.jpg", "idc/ratings/7/overlay.jpg")
        }
        assert pictures == {path.read_bytes() for path in RELEASED.glob("hub/pictures/*/*")}
        overview = client.get("overview").json()
        assert (overview["field"], overview["zone"]) == ("sandhills", "America/New_York")
        assert (overview["cameras"], overview["counters"]) == (7, {"malformed": 1})
        assert "U23" in [alert["plot"] for alert in client.get("alerts").json()]
        assert client.get("ranking").json()["model"] == "m1"
        turn = client.post("rating/turns", json={"rater": "Ana"}).json()
        assert (turn["rated"], turn["budget"]["daily_bytes"]) == (1, 5_000_000)


def test_a_map_that_a_change_of_field_left_blank_is_mended(hub):
    with closing(sqlite3.connect(hub / "hub.sqlite")) as database, database:  # as 0.1.0 did it
        database.execute("""UPDATE settings SET value = '"north"' WHERE name = 'field'""")
        database.execute(
            """UPDATE readings SET plot = (SELECT iif(field = 'north', declared_plot, NULL)
               FROM streams WHERE id = stream_id)"""
        )
    with Store(hub) as store:
        spans = store.rows("SELECT field FROM streams WHERE last_at NOT NULL ORDER BY field")
    assert spans == [("imported",), ("north",)]


def test_the_deployment_keeps_its_key_and_can_be_rolled_back(hub):
    def wanted():
        rows = rows_of(run("hub", "models", "--format", "csv", "--data-dir", hub))
        return {row["wanted"] for row in rows}

    key = run("hub", "key", "--data-dir", hub).strip()
    offer = rollout.verify((RELEASED / "messages/deploy.json").read_bytes(), key)
    assert {offer.model.id} == wanted() == {MODEL_ID}
    run("hub", "rollback", "--data-dir", hub)
    assert wanted() == {"own"}


def test_the_hub_signs_the_offer_that_its_cameras_already_hold(tmp_path):
    """Byte for byte, or a camera of that release would refuse it as a replay."""
    deployments = Deployments(released_hub(tmp_path / "hub"))
    held = InstalledModels(released_camera(tmp_path / "camera") / "models").record
    offer = deployments.roster().offer_to(held.offer.field, held.offer.camera)
    signed = rollout.sign(offer, deployments.private_key())
    assert hashlib.sha256(signed).hexdigest() == held.offer_sha256


def test_the_camera_keeps_its_log_and_goes_on_with_its_deployed_model(tmp_path):
    folder = released_camera(tmp_path / "state")
    before = list(read_log(folder / LOG_NAME))
    assert [row.quality for row in before] == ["ok", "camera_error", "off", "dark"]
    assert InstalledModels(folder / "models").path().name == WILT_MODEL.name
    rig = Rig(tmp_path, clock=SimulatedClock(before[-1].slot)).start().shoot()
    rig.stop()
    assert rig.rows[: len(before)] == before
    assert [(row.quality, row.model) for row in rig.rows[len(before) :]] == [("ok", MODEL_ID)]


def test_the_cameras_card_is_imported(tmp_path):
    run("hub", "import", "card", released_camera(tmp_path / "card"), "--data-dir", tmp_path / "hub")
    then = [row for row in printed_then("readings") if row["camera"] == "cam-07"]
    now = rows_of(run("hub", "export", "readings", "--data-dir", tmp_path / "hub"))
    assert in_columns(now, then[0]) == then


def test_the_wilt_model_scores_the_frame_as_it_did():
    first = next(read_log(RELEASED / "camera" / LOG_NAME))
    model = WiltModel.load(WILT_MODEL)
    score = model.score(read_frame(frame_path(RELEASED / "camera", first.capture)))
    assert (model.id, score.wilt) == (first.model, pytest.approx(first.wilt, abs=0.05))


def test_the_idc_model_rates_under_its_old_id(tmp_path):
    for name, hue_deg in {"green": 100, "yellow": 45}.items():
        (tmp_path / f"{name}.jpg").write_bytes(file_bytes(with_plant(soil(), {hue_deg: 1})))
    rows = rows_of(run("idc", tmp_path, "--model", IDC_MODEL, "--format", "csv"))
    model_id = printed_then("idc")[-1]["model"]
    assert [(row["rating"], row["model"]) for row in rows] == [("1", model_id), ("5", model_id)]


@pytest.mark.parametrize("kind", MESSAGES)
def test_a_message_loses_no_key(kind):
    payload = (RELEASED / f"messages/{kind}.json").read_bytes()
    again = messages.encode(messages.decode(payload, MESSAGES[kind]))
    assert json.loads(again).items() >= json.loads(payload).items()
