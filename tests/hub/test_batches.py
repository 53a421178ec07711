"""Every import has a receipt, can be tried without effect, and can be taken back."""

import shutil
import threading
from datetime import timedelta

import pytest
from click.testing import CliRunner

from plotcam.cli.hub import hub as hub_command
from plotcam.core.errors import PlotcamError
from plotcam.core.images import encode_jpeg
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.plots import Plot, layout, store_plots
from plotcam.hub.db.ratings import add_rating
from plotcam.hub.db.recording import record_readings
from plotcam.hub.imports.batch import Batch, Terms
from plotcam.hub.imports.frames import import_frames
from plotcam.hub.imports.plots import import_layout
from plotcam.hub.imports.undo import undo_import
from plotcam.hub.trial.location import known_zone, set_timezone
from plotcam.hub.trial.seasons import season_names
from plotcam.wilt import WiltModel
from tests.support.released import RELEASED, WILT_MODEL
from tests.support.rig import canopy
from tests.support.trial import NOON, day_of_readings, exported, held, status

ZONE = "--timezone", "America/New_York"
LAYOUT = "plot_id,plot,line,notes\nU2,2,Lee,\nU1,p1,Hill,wet corner\n"
TABLES = "plots", "readings", "days", "ratings", "idc", "assignments", "events", "cameras"


def everything(store):
    tables = {what: exported(store, what) for what in TABLES}
    pictures = sorted(store.data_dir.glob("pictures/*/*"))
    return tables, pictures, season_names(store), known_zone(store)


@pytest.fixture
def frame(tmp_path):
    (path := tmp_path / "24_07_2026_14_15_38.jpg").write_bytes(encode_jpeg(canopy(0)))
    return path


@pytest.fixture
def field(store, command, table):
    record_status(store, status())
    record_readings(store, day_of_readings(1.5))
    command("import", "plots", table(LAYOUT, "layout.csv"))


@pytest.mark.usefixtures("field")
@pytest.mark.parametrize(
    ("kind", "text", "options"),
    [
        ("plots", "plot_id,plot,line\nU1,9,Davis\nU3,3,Lee\n", ()),
        ("plots", "plot,line\nU1,Davis\nU9,Lee\n", ("--replace",)),
        ("plots", "plot,line\n1,Davis\n", ("--season", "2027")),
        ("idc", "plot,idc\nU1,2.5\n", ()),
        ("ratings", "plot,time,wilt\nU1,2026-08-10 12:15,3\n", ("--timezone", "America/Chicago")),
        ("frames", None, ("--plot", "U2")),
        ("card", None, ()),
    ],
)
def test_a_dry_run_changes_nothing_and_undo_restores_all(
    store, command, table, frame, tmp_path, kind, text, options
):
    card = shutil.copytree(RELEASED / "camera", tmp_path / "card")
    source = table(text) if text else {"frames": frame, "card": card}[kind]
    before = everything(store)
    tried = command("import", kind, source, *options, "--dry-run").stderr.splitlines()
    assert everything(store) == before
    done = command("import", kind, source, *options).stderr.splitlines()
    assert (done[0].split(":")[0], done[1 : len(tried)]) == ("Import 2", tried[1:])
    assert (after := everything(store)) != before
    command("undo", "--dry-run")
    assert everything(store) == after
    command("undo")
    assert everything(store) == before


@pytest.mark.usefixtures("field")
def test_a_receipt_says_what_was_used_and_what_was_overwritten(command, table):
    path = table("plot_id,line,rep,sown by\nU1,Davis,1,Ana\nU3,Lee,2,Bo\n")
    said = [
        " ".join(line.split())
        for line in command(
            "import", "plots", path, "--replace", "--season", 2026
        ).stderr.splitlines()
    ]
    assert said[1:3] == ["Read 2 plots", "Columns plot=plot_id, genotype=line, rep=rep"]
    assert "sown by" in said[3]
    assert {"Added 1 plot", "Changed 1 plot", "Removed 1 plot"} < set(said)
    assert any("plot U1: genotype Hill → Davis" in line for line in said)
    assert said[-1] == "To take it back: plotcam hub undo 2"


def test_a_dry_run_starts_no_hub(table, tmp_path):
    words = ["import", "plots", str(table(LAYOUT)), "--dry-run", "--data-dir", f"{tmp_path}/new"]
    assert "2 plots" in CliRunner().invoke(hub_command, words).stderr
    assert not (tmp_path / "new").exists()


@pytest.mark.usefixtures("field")
def test_a_refused_import_leaves_no_zone_and_no_record(store, command, table):
    with pytest.raises(PlotcamError, match="line 2"):
        command("import", "ratings", table("plot,wilt\nU1,3\n"), "--timezone", "Asia/Tokyo")
    assert (str(known_zone(store)), undo_import(store).id) == ("America/New_York", 1)


@pytest.mark.usefixtures("field")
def test_imports_of_the_same_rows_are_undone_in_order(store, command, table):
    command("import", "plots", table("plot,line\nU1,Davis\n"))
    command("import", "idc", table("plot,idc\nU1,2\n"))
    with pytest.raises(PlotcamError, match="import 2 has changed some of what import 1 did"):
        command("undo", 1)
    command("undo", 2)
    assert ([plot.genotype for plot in layout(store)], len(exported(store, "idc"))) == (
        ["Lee", "Hill"],
        1,
    )
    with pytest.raises(PlotcamError, match="undone already"):
        command("undo", 2)
    assert [undo_import(store).id for _ in range(2)] == [3, 1]
    with pytest.raises(PlotcamError, match="no import to undo"):
        command("undo")


def test_a_zone_that_was_set_since_outlasts_the_undoing(store, command, frame):
    command("import", "frames", frame, "--plot", "p1", *ZONE)
    set_timezone(store, "America/Chicago")
    command("undo")
    assert (held(store), str(known_zone(store))) == (0, "America/Chicago")


def test_frames_that_people_have_rated_stay(store, command, frame):
    command("import", "frames", frame, "--plot", "p1", *ZONE)
    add_rating(store, 1, "Ana", 2)
    with pytest.raises(PlotcamError, match="would be lost"):
        command("undo")
    assert held(store) == len(exported(store, "ratings")) == 1


def test_a_corrected_plot_holds_for_every_model_until_it_is_undone(store, command, frame):
    command("import", "frames", frame, "--plot", "wrong", *ZONE)
    other = WiltModel.load(WILT_MODEL)
    other.id = "another"
    import_frames(store, [frame], other, plot="wrong")
    assert "1 corrected" in command("import", "frames", frame, "--plot", "right").stderr
    assert [day["plot"] for day in exported(store, "days")] == ["right", "right"]
    command("undo")
    assert [day["plot"] for day in exported(store, "days")] == ["wrong", "wrong"]


def test_pictures_that_were_left_out_can_be_brought_in(store, command, frame):
    command("import", "frames", frame, "--plot", "p1", *ZONE, "--no-frames")
    said = command("import", "frames", frame, "--plot", "p1").stderr
    assert ("1 frame" in said, held(store), len(everything(store)[1])) == (True, 1, 1)


def test_what_arrives_during_an_import_is_no_part_of_it(store):
    arrival = threading.Thread(target=record_readings, args=(store, day_of_readings()))
    with Batch(store, "plots", "a file", Terms()) as batch:
        with batch.step():
            store_plots(store, [Plot("a")])
        arrival.start()
        arrival.join()
        with batch.step():
            store_plots(store, [Plot("a", "Hill")])
    arrived = held(store)
    undo_import(store)
    assert (layout(store), held(store)) == ([], arrived) != ([], 0)


@pytest.mark.usefixtures("field")
def test_a_season_that_a_layout_started_goes_with_it(store, table):
    before = everything(store)
    store.now = lambda: NOON + timedelta(days=300)
    import_layout(store, table("plot,line\nU1,Ash\nU2,Elm\n"))
    assert season_names(store) == ["2026", "2027"]
    undo_import(store)
    assert (season_names(store), exported(store, "plots")) == (["2026"], before[0]["plots"])


def test_a_wrong_zone_leaves_no_trace_once_it_is_undone(store, command, frame):
    command("import", "frames", frame, "--plot", "p1", "--timezone", "Asia/Tokyo")
    command("undo")
    assert known_zone(store) is None
