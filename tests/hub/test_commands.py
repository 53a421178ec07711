"""`plotcam hub`, and the files that it writes."""

import csv
import json
import os
import subprocess
import sys
import threading
import tracemalloc
import urllib.request
from datetime import date, timedelta
from itertools import count

import pytest
from python_calamine import CalamineWorkbook

from plotcam.core.errors import PlotcamError
from plotcam.core.protocol.messages import encode
from plotcam.hub.db.frames import frame_state, store_frame
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.store import Store
from plotcam.hub.exports import DOWNLOADS, ExportOptions
from plotcam.hub.rollout import Deployments
from tests.support.mosquitto import free_port, is_listening, wait_until
from tests.support.trial import (
    NOON,
    Trial,
    day_of_readings,
    exported,
    held,
    reading,
    simulate_trial,
)

REQUIRED_KEYS = (
    "v", "field", "camera", "plot", "stream", "seq", "capture", "slot", "taken_at", "clock",
    "quality", "wilt", "rating", "patches", "model", "simulated",
)  # fmt: skip


def rows_of(result):
    return list(csv.DictReader(result.stdout.splitlines()))


def test_a_field_of_plain_clients_is_ranked_with_no_further_options(
    make_broker, connect, plotcam, table, tmp_path
):
    """The hub logs in with a systemd credential, and is killed and restarted halfway."""
    logins = tmp_path / "logins"
    subprocess.run(["mosquitto_passwd", "-c", "-b", logins, "hub", "secret"], check=True)
    broker = make_broker(f"password_file {logins}").start()
    (tmp_path / "mqtt-password").write_text("secret\n")
    folder, port = ("--data-dir", tmp_path / "new/hub"), free_port()
    trial = Trial(genotypes=4, days=1)
    readings = list(trial.readings())
    client = connect(broker.url.replace("//", "//hub:secret@"))

    def start():
        words = ["hub", "run", *folder, "--mqtt", broker.url, "--port", port]
        command = [sys.executable, "-m", "plotcam.cli", *map(str, words)]
        environment = os.environ | {"CREDENTIALS_DIRECTORY": str(tmp_path)}
        return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)

    def publish(rows):
        for row in rows:
            payload = {key: json.loads(encode(row))[key] for key in REQUIRED_KEYS}
            client.publish(f"plotcam/sandhills/{row.camera}/reading", json.dumps(payload).encode())

    with start() as hub:
        try:
            assert any("subscribed" in line for line in hub.stderr)
            publish(readings[:300])
        finally:
            hub.kill()
    publish(readings[300:])
    with start() as hub, Store(tmp_path / "new/hub") as store:
        try:
            plotcam("hub", "import", "plots", table(trial.layout_csv()), *folder)
            wait_until(lambda: held(store) == len(readings) and is_listening(port))
            ranking = rows_of(plotcam("hub", "export", "ranking", *folder))
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://127.0.0.1:{port}/"
            ) as page:
                assert "sandhills" in page.read().decode()
        finally:
            hub.terminate()
        assert "Traceback" not in hub.stderr.read()
    assert hub.returncode == 0
    assert [row["genotype"] for row in ranking] == sorted(trial.effects, key=trial.effects.get)


def test_commands_that_do_not_rank_load_no_statistics(store, table):
    record_readings(store, day_of_readings())
    layout = table("plot,line\n1,a")
    script = f"""
import sys
from plotcam.cli.hub import hub
for words in (["import", "plots", {str(layout)!r}], ["export", "days"]):
    hub.main([*words, "--data-dir", {str(store.data_dir)!r}], standalone_mode=False)
print("loaded:", *{{"numpy", "scipy", "fastapi"}} & sys.modules.keys())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.splitlines()[-1] == "loaded:"


@pytest.mark.parametrize("what", DOWNLOADS)
def test_an_empty_hub_exports_everything(command, what):
    assert command("export", what).stdout_bytes


def test_patches_are_json_in_a_cell_and_empty_if_unknown(store, command):
    record_readings(store, [reading(1, patches=[[0.5, 1.0]]), reading(2, quality="dark")])
    assert [row["patches"] for row in rows_of(command("export", "readings"))] == ["[[0.5,1.0]]", ""]


def test_an_empty_ranking_says_why(store, command):
    record_readings(store, day_of_readings(3.0))
    result = command("export", "ranking")
    assert rows_of(result) == []
    assert "import the trial's layout" in result.stderr


def test_mistakes_are_named(command, plotcam, tmp_path):
    with pytest.raises(PlotcamError, match="choose from ranking, days"):
        command("export", "everything")
    with pytest.raises(PlotcamError, match="no trait 'id; --'"):
        command("export", "ranking", "--trait", "id; --")
    result = plotcam("hub", "export", "days", "--data-dir", tmp_path / "typo", status=1)
    assert "no hub in" in result.stderr
    assert not (tmp_path / "typo").exists()


def test_a_failed_export_leaves_the_old_file(command, table):
    old = table("last week's\n")
    with pytest.raises(PlotcamError):
        command("export", "ranking", "--model", "unknown", "--out", old)
    assert old.read_text() == "last week's\n"


def test_other_programs_files(store, command, tmp_path):
    simulate_trial(store, genotypes=4, days=2)
    days = exported(store, "days")

    long = rows_of(command("export", "statgenhtp"))
    assert list(long[0])[:6] == ["genotype", "plotId", "timePoint", "repId", "rowNum", "colNum"]
    assert len({(row["plotId"], row["timePoint"]) for row in long}) == len(long) == 24

    field = rows_of(command("export", "fieldbook"))
    assert len({row["plot_id"] for row in field}) == len(field) == 12
    assert (field[0]["plot_id"], float(field[0]["wilt_last"])) == ("1", days[1]["midday_mean"])

    ids = "--study-id", "77", "--variable-id", "midday_mean=9001"
    observations = json.loads(command("export", "brapi", *ids).stdout)
    assert len(observations) == 24
    assert observations[0] == {
        "observationUnitName": "1",
        "germplasmName": days[0]["genotype"],
        "studyDbId": "77",
        "observationTimeStamp": "2026-08-10T17:19:00Z",
        "collector": "plotcam",
        "additionalInfo": {"model": "m1", "frames_used": "54", "simulated": "false"},
        "observationVariableDbId": "9001",
        "observationVariableName": "wilt_midday_mean",
        "value": str(days[0]["midday_mean"]),
        "externalReferences": [
            {"referenceId": "1/2026-08-10/midday_mean", "referenceSource": "plotcam"}
        ],
    }

    command("export", "workbook", "--out", tmp_path / "trial.xlsx")
    book = CalamineWorkbook.from_path(tmp_path / "trial.xlsx")
    first_day = book.get_sheet_by_name("days", load_merged_cells=False).to_python()[1]
    assert first_day[:3] == ["1", date(2026, 8, 10), days[0]["midday_mean"]]
    assert len(book.get_sheet_by_name("ranking", load_merged_cells=False).to_python()) == 5


def test_exports_can_be_narrowed(store, command):
    simulate_trial(store, genotypes=2, days=3)
    narrow = "--plot", "2", "--since", "2026-08-11", "--until", "2026-08-11"
    assert len(rows_of(command("export", "readings", *narrow))) == 54
    since = rows_of(command("export", "readings", "--since", "2026-08-12", "--until", "9999-12-31"))
    assert [row["plot"] for row in since] == [plot for plot in "123456" for _ in range(54)]
    [day] = json.loads(command("export", "days", *narrow, "--format", "json").stdout)
    assert (day["plot"], day["day"]) == ("2", "2026-08-11")


def test_a_mistyped_plot_is_named(store, command):
    record_readings(store, day_of_readings(plot="101"))
    assert "no plot" not in command("export", "days", "--plot", "101").stderr
    assert "no plot '110'" in command("export", "days", "--plot", "110").stderr


def test_readings_leave_as_they_came_unless_narrowed(store, command):
    keys = [("p2", 2), ("p1", 1), ("p2", 1)]
    record_readings(
        store, [reading(n, NOON + timedelta(hours=n), camera=p, plot=p) for p, n in keys]
    )
    for options, expected in (([], keys), (["--since", "2026-08-10"], sorted(keys))):
        rows = rows_of(command("export", "readings", *options))
        assert [(row["plot"], int(row["seq"])) for row in rows] == expected


def test_readings_are_exported_in_constant_memory(store):
    record_readings(store, Trial(days=4, patches=True).readings())
    tracemalloc.start()
    size = sum(map(len, DOWNLOADS["readings"].chunks(store, ExportOptions())))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < size / 4


def test_assignments_and_events_from_the_command_line(store, command):
    record_readings(store, day_of_readings(2.0))
    with pytest.raises(PlotcamError, match="give --timezone"):
        command("assign", "cam-1", "007", "--since", "2026-08-01")
    command("assign", "cam-1", "007", "--since", "2026-08-01", "--timezone", "America/New_York")
    command("log", "irrigation", "2026-08-09 18:00", "--amount-mm", 25)
    command("log", "exclude", "2026-08-10", "--plot", "007", "--note", "=sprayed")
    assert [(day["plot"], day["note"]) for day in exported(store, "days")] == [("007", "excluded")]
    excluded = rows_of(command("export", "events"))[1]
    assert (excluded["end"], excluded["note"]) == ("2026-08-11T00:00:00-04:00", "'=sprayed")
    command("forget", "event", excluded["id"])
    command("forget", "assignment", rows_of(command("export", "assignments"))[0]["id"])
    assert [(day["plot"], day["midday_mean"]) for day in exported(store, "days")] == [("p1", 2.0)]


def test_a_backup_has_the_users_idc_model_and_earlier_layouts(store, command, table, tmp_path):
    (store.data_dir / "idc-model.json").write_text("mine")
    (store.data_dir / "layouts").mkdir()
    table("plot,line\n1,Hill\n", "hub/layouts/2026-08-13-1.csv")
    command("backup", tmp_path / "copy")
    assert (tmp_path / "copy/idc-model.json").read_text() == "mine"
    assert "Hill" in next((tmp_path / "copy/layouts").iterdir()).read_text()


def test_an_export_is_written_into_a_pipe_or_link_and_does_not_replace_it(command, tmp_path):
    pipe, link = tmp_path / "pipe", tmp_path / "link"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        command("export", "plots", "--out", pipe)
        assert reader.read().startswith("plot,")
    link.symlink_to(tmp_path / "plots.csv")
    command("export", "plots", "--out", link)
    assert (tmp_path / "plots.csv").read_text().startswith("plot,")


def test_a_backup_is_whole_while_readings_pour_in(store, command, tmp_path):
    store_frame(store, "cam-1", "c1", b"picture")
    key = command("key").stdout
    stop = threading.Event()

    def pour():
        with store:
            for first in count(1, 50):
                record_readings(store, map(reading, range(first, first + 50)))
                if stop.wait(0.01):
                    return

    writer = threading.Thread(target=pour)
    writer.start()
    try:
        before = wait_until(lambda: held(store))
        command("backup", tmp_path / "copy")
    finally:
        stop.set()
        writer.join()
    with Store(tmp_path / "copy") as copy:
        assert copy.value("PRAGMA integrity_check") == "ok"
        assert before <= held(copy) == copy.value("SELECT held FROM streams")
        assert frame_state(copy, "cam-1", "c1").path.read_bytes() == b"picture"
    assert Deployments(tmp_path / "copy").public_key() == key.strip()
    with pytest.raises(PlotcamError, match="exists already"):
        command("backup", tmp_path / "copy")
