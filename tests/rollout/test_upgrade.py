"""The default model changes under a running season, and the season stays ranked on one model."""

import shlex
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from plotcam.camera import service
from plotcam.camera.host.clock import SimulatedClock
from plotcam.cli.hub import hub as hub_command
from plotcam.core.camera_folder import LOG_NAME, read_log
from plotcam.core.errors import PlotcamError
from plotcam.core.images import encode_jpeg, read_frame
from plotcam.hub.analysis.ranking import ranking_of
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.seasons import in_season, seasons
from plotcam.hub.db.store import Store
from plotcam.hub.db.streams import holdings
from plotcam.hub.rollout import Deployments
from plotcam.hub.service import collecting
from plotcam.hub.views import plot_day
from plotcam.wilt import WiltModel
from plotcam.wilt.bundled import BUNDLED, NAMES
from plotcam.wilt.ids import id_of
from plotcam.wilt.region import Region
from tests.support.model_variants import no_better, renamed
from tests.support.mosquitto import wait_until
from tests.support.released import WILT_MODEL, forget_regions, released_camera
from tests.support.rig import MORNING, NIGHT, Rig, canopy
from tests.support.trial import exported, problems, status

OLD, NEW = map(id_of, (WILT_MODEL, BUNDLED))
TODAY = datetime.now(UTC).date()  # commands go by the real clock
LATELY, LAST_AUTUMN, LAST_YEAR = (TODAY - timedelta(days=n) for n in (3, 200, 400))


@pytest.fixture
def ours(tmp_path):
    (path := tmp_path / "ours.onnx").write_bytes(renamed("ours"))
    return path


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "hub") as store:
        Deployments(store.data_dir).public_key()
        yield store


@pytest.fixture
def command(store):
    def run(*words, status=0):
        words = [*map(str, words), "--data-dir", str(store.data_dir)]
        result = CliRunner().invoke(hub_command, words, catch_exceptions=False)
        assert result.exit_code == status, result.output + str(result.exception)
        return result.stderr

    return run


@pytest.fixture
def import_frames(command, tmp_path):
    """Import a frame for each picture, all on one plot."""

    def run(plot, pictures, *options, day=LATELY):
        (tmp_path / plot).mkdir(exist_ok=True)
        for hour, picture in enumerate(pictures, 12):
            (tmp_path / plot / f"{day}T{hour}-00-00.jpg").write_bytes(encode_jpeg(picture))
        where = "--plot", plot, "--timezone", "America/New_York"
        return command("import", "frames", tmp_path / plot, *where, *options)

    return run


def scored_plots(store, model):
    refresh_days(store)
    return [day["plot"] for day in exported(store, "days") if day["model"] == model]


def test_a_once_camera_of_the_last_release_rescores_its_season_wake_by_wake(
    store, tmp_path, monkeypatch
):
    folder = released_camera(tmp_path / "state")
    clock = SimulatedClock(list(read_log(folder / LOG_NAME))[-1].slot)
    store.now = clock.now
    rig = Rig(tmp_path, clock=clock, capture={"interval_s": 7200}).start().shoot(21)
    rig.stop()
    shutil.rmtree(folder / "models")  # so it was on that model by default, and is upgraded now
    monkeypatch.setattr(service, "_RESCORE_PER_WAKE_S", 0.03)
    ranked_on = []

    while not ranked_on or rig.daemon.store.frames_to_rescore():
        clock.advance_to(rig.restart().daemon.ledger.next_slot())
        assert [reading.model for reading in service.once(rig.daemon)] == [NEW]
        record_readings(store, rig.rows)
        record_status(store, rig.daemon.reporter.outline({}, ()))
        ranked_on.append(ranking_of(store).model)
    rig.stop()

    assert ranked_on == [OLD] * ranked_on.count(OLD) + [NEW] * ranked_on.count(NEW)
    assert (ranked_on[0], ranked_on[-1]) == (OLD, NEW)
    by_old = [row.capture for row in rig.rows if row.model == OLD]
    assert [row.capture for row in rig.rows if row.model == NEW and row.capture in by_old] == by_old


def test_undoing_an_import_takes_its_rescored_rows_too(store, command, import_frames, ours):
    import_frames("kept", [canopy(0)])
    import_frames("undone", [canopy(1)])
    command("deploy", ours)
    command("undo")
    assert [row["plot"] for row in exported(store, "readings")] == ["kept", "kept"]


def test_a_deployment_and_its_rollback_rescore_imported_frames(store, command, import_frames, ours):
    import_frames("held", [canopy(0), NIGHT], "--model", WILT_MODEL)
    import_frames("not-held", [canopy(1)], "--model", WILT_MODEL, "--no-frames")

    said = command("deploy", ours)

    assert f"model {id_of(ours)}: 1 scored, 1 refused by the gate, 1 not held" in said
    assert "of plots not-held. Import their files again" in said
    assert (scored_plots(store, OLD), scored_plots(store, id_of(ours))) == (
        ["held", "not-held"],
        ["held"],
    )
    assert "scored," not in command("deploy", ours).partition("Rescored")[2]
    command("rollback")
    assert scored_plots(store, NEW) == ["held"]


def test_an_import_takes_the_deployed_model_and_a_rollback_follows_a_correction(
    store, command, import_frames, ours
):
    import_frames("wrong", [canopy(0)])
    command("deploy", ours)
    import_frames("right", [canopy(0)])
    assert scored_plots(store, id_of(ours)) == ["right"]
    command("rollback")
    assert scored_plots(store, NEW) == ["right"]


def test_the_first_import_after_an_upgrade_brings_the_earlier_ones_along(store, import_frames):
    import_frames("before", [canopy(0)], "--model", WILT_MODEL)
    import_frames("after", [canopy(1)])
    assert scored_plots(store, NEW) == ["after", "before"]
    assert ranking_of(store).model == NEW


def test_a_change_of_model_leaves_an_earlier_season_alone(store, command, import_frames, ours):
    import_frames("last-year", [canopy(0)], "--model", WILT_MODEL, day=LAST_YEAR)
    assert "Rescored" not in import_frames("this-year", [canopy(1)])

    assert f"model {id_of(ours)}: 1 scored." in command("deploy", ours)

    assert scored_plots(store, id_of(ours)) == ["this-year"]
    last_year = in_season(store, seasons(store)[0].id)
    assert [day["model"] for day in exported(last_year, "days")] == [OLD]


@pytest.mark.parametrize("by_cameras", [False, True])
def test_an_earlier_season_that_two_models_scored_keeps_the_one_that_it_ended_on(
    store, command, import_frames, ours, by_cameras
):
    import_frames("last-year", [canopy(0)], day=LAST_YEAR)
    command("deploy", ours)
    command("season", "rescore")
    if by_cameras:
        record_status(store, status(model=id_of(ours)))
    import_frames("this-year", [canopy(1)])

    command("rollback")
    if by_cameras:
        record_status(store, status(model=NEW))

    ranked_on = [ranking_of(in_season(store, season.id)).model for season in seasons(store)]
    assert ranked_on == [id_of(ours), NEW]


def advice_in(said):
    """The last command that was printed."""
    return shlex.split(said.rpartition("plotcam hub ")[2].splitlines()[0])


@pytest.fixture
def import_last_autumn(import_frames, monkeypatch):
    """A frame of plot p1, with the hub's clock at the time."""

    def run(*options):
        with monkeypatch.context() as patch:
            then = datetime.combine(LAST_AUTUMN + timedelta(days=1), MORNING.timetz())
            patch.setattr(Store, "now_s", lambda _: int(then.timestamp()))
            import_frames("p1", [canopy(0)], *options, day=LAST_AUTUMN)

    return run


def test_old_frames_that_were_just_imported_follow_a_deployment(
    store, command, import_frames, ours
):
    import_frames("p1", [canopy(0)], day=LAST_AUTUMN)
    command("deploy", ours)
    assert ranking_of(store).model == id_of(ours)


@pytest.mark.parametrize("fields", [[], ["north"], ["north", "south"]])
def test_only_a_hub_with_cameras_must_have_a_key_before_it_deploys(
    store, plotcam, import_frames, ours, fields
):
    (Deployments(store.data_dir).folder / "signing.key").unlink()
    import_frames("p1", [canopy(0)])
    for field in fields:
        record_status(store, status(field=field))
    has_cameras = bool(fields)
    said = plotcam("hub", "deploy", ours, "--data-dir", store.data_dir, status=int(has_cameras))
    assert ("no signing key" in said.stderr) == has_cameras
    assert ranking_of(store).model == (NEW if has_cameras else id_of(ours))


def test_a_finished_season_changes_its_model_only_when_asked_and_can_go_back(
    store, command, import_last_autumn, ours
):
    import_last_autumn("--model", WILT_MODEL)
    command("season", "rename", "dry year")
    days = exported(store, "days")
    for words in (["deploy", "bundled"], ["deploy", ours], ["rollback"], ["deploy", ours]):
        said = command(*words)
        assert f"is finished, and stays ranked on model {OLD}" in said
    record_status(store, status(model=id_of(ours), schedule=None))
    assert exported(store, "days") == days

    said = command(*advice_in(said))
    assert ranking_of(store).model == id_of(ours)
    assert Deployments(store.data_dir).roster().offer_to("f", "cam-1").rescoring.model == id_of(
        ours
    )
    command("rollback")
    assert ranking_of(store).model == id_of(ours)
    command(*advice_in(said))
    assert ranking_of(store).model == OLD


def test_frames_that_are_found_late_get_their_finished_seasons_model(
    store, command, import_frames, import_last_autumn, ours
):
    import_last_autumn()
    command("deploy", ours)
    import_frames("p2", [canopy(1)], day=LAST_AUTUMN)
    assert (ranking_of(store).model, scored_plots(store, NEW)) == (NEW, ["p1", "p2"])


def test_a_season_whose_model_is_gone_moves_only_if_it_gains_frames(
    store, import_frames, import_last_autumn
):
    import_last_autumn("--model", WILT_MODEL)
    import_frames("p1", [canopy(0)], day=LAST_AUTUMN)
    assert ranking_of(store).model == OLD
    said = import_frames("p2", [canopy(1)], day=LAST_AUTUMN)
    assert f"cannot score these frames with model {OLD}" in said
    assert (ranking_of(store).model, scored_plots(store, NEW)) == (NEW, ["p1", "p2"])


def test_a_running_hub_rescores_imported_frames_after_an_upgrade(store, import_frames, ours):
    record_status(store, status(model=NEW))
    assert f"Most cameras run model {NEW}" in import_frames("p1", [canopy(0)], "--model", ours)
    with collecting(store, None):
        wait_until(lambda: scored_plots(store, NEW) == ["p1"])


def test_a_deployment_names_the_cameras_that_it_cannot_reach(store, command, ours, tmp_path):
    command("import", "card", released_camera(tmp_path / "card"))
    record_status(store, status(camera="cam-1"))
    assert "No offer reaches cam-07, known only from cards" in command("deploy", ours)


@pytest.mark.parametrize("name", NAMES)
def test_the_bundled_model_is_deployed_by_name(command, name):
    assert f"Deploying model {NEW}" in command("deploy", name)


def test_a_model_that_is_no_better_is_deployed_only_by_force(store, plotcam, command, tmp_path):
    (path := tmp_path / "adapted.onnx").write_bytes(no_better())
    refusal = plotcam("hub", "deploy", path, "--data-dir", store.data_dir, status=1).stderr
    assert "no better" in refusal
    assert Deployments(store.data_dir).roster().plans == {}
    assert f"Deploying model {id_of(path)}" in command("deploy", path, "--force")


@pytest.mark.parametrize("region", [None, (0, 0, 0.5, 1)])
def test_the_hub_scores_a_cards_frames_as_their_camera_would(
    store, command, ours, tmp_path, region
):
    clock = SimulatedClock(datetime.combine(LATELY, MORNING.timetz()))
    tables = {"capture": {"region": list(region)}} if region else {}
    rig = Rig(tmp_path, clock=clock, model={"file": str(WILT_MODEL)}, **tables).start().shoot(2)
    command("import", "card", card := tmp_path / "state")
    assert "2 scored" in command("deploy", ours)
    rig.shoot().stop()
    assert "1 scored" in command("import", "card", card)
    assert ranking_of(store).model == id_of(ours)
    by_hub = [row for row in exported(store, "readings") if row["model"] == id_of(ours)]
    assert [len(holdings(store, "sandhills", "cam-07")), problems(store).get("cam-07", [])] == [
        1,
        [],
    ]

    rig = Rig(tmp_path, clock=clock, model={"file": str(ours)}, **tables).start()
    rig.settle()
    rig.stop()
    said = command("import", "card", card)

    assert "0 clash" in said
    assert "Rescored" not in said
    assert [row["wilt"] for row in by_hub] == [row.wilt for row in rig.rows[3:6]]
    assert len(plot_day(store, by_hub[0]["plot"], LATELY)) == len(rig.frames)


def test_a_rollback_returns_cards_to_their_own_model_and_undo_takes_all(
    store, command, ours, tmp_path
):
    command("import", "card", shot_lately(tmp_path, 2).data_dir)
    command("deploy", ours)
    assert "Rescored" not in command("rollback")
    assert ranking_of(store).model == OLD
    command("undo")
    assert exported(store, "readings") == exported(store, "cameras") == []


def shot_lately(folder, slots, **tables):
    clock = SimulatedClock(datetime.combine(LATELY, MORNING.timetz()))
    rig = Rig(folder, clock=clock, model={"file": str(WILT_MODEL)}, **tables).start().shoot(slots)
    rig.stop()
    return rig


def counted_scores(store, model):
    rows = exported(store, "readings")
    return [row["wilt"] for row in rows if row["model"] == model and row["current"]]


def test_the_hub_scores_no_frame_of_an_unknown_region_until_it_is_told(
    store, command, ours, tmp_path
):
    rig = shot_lately(tmp_path, 1, capture={"region": [0, 0, 0.5, 1]})
    forget_regions(rig.data_dir)
    command("import", "card", rig.data_dir)
    frame, model = read_frame(rig.frames[0]), WiltModel.load(ours)
    whole, half = (model.score(frame, part).wilt for part in (None, Region(0, 0, 0.5, 1)))
    assert whole != half

    said = command("deploy", ours)
    assert "1 of an unknown region" in said
    assert counted_scores(store, model.id) == []

    command(*advice_in(said))
    assert counted_scores(store, model.id) == [whole]
    for _ in range(2):
        command("season", "rescore", "--camera", "cam-07", "--region", "0,0,.5,1")
    assert counted_scores(store, model.id) == [half]
    assert len(exported(store, "readings")) == 3
    command("deploy", "bundled")
    assert counted_scores(store, NEW) == [half]


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ("--region 0,0,1,1", "together"),
        ("--region 0,0,1 --camera cam-1", "four numbers"),
        ("--region 0,0,1,1 --camera cam-2", "no camera called cam-2"),
    ],
)
def test_a_region_needs_four_edges_and_a_known_camera(store, command, options, refusal):
    record_status(store, status(camera="cam-1"))
    with pytest.raises(PlotcamError, match=refusal):
        command("season", "rescore", *options.split())


def notes_of(store, model):
    return " ".join(ranking_of(store, model=model).notes)


def test_a_moved_cards_frames_are_accounted_for_and_rescored_once_it_is_imported(
    store, command, ours, tmp_path
):
    first = shot_lately(tmp_path, 7, capture={"interval_s": 3600})
    record_readings(store, first.rows)
    record_status(
        store, status(camera="cam-07", model=OLD, schedule=first.config.schedule, simulated=True)
    )
    command("deploy", ours)
    first.clock.advance(86_400)
    (moved := tmp_path / "spare").mkdir()  # another folder stands for another board
    first.data_dir.rename(moved / "state")
    spare = Rig(moved, clock=first.clock, station={"camera": "spare"}, model={"file": str(ours)})
    spare.start().shoot().stop()
    record_readings(store, spare.rows)
    assert len(counted_scores(store, id_of(ours))) == 1
    account = f"Left out (scored by model {OLD}, and not by {id_of(ours)}): 1 plot-day"
    assert account in notes_of(store, id_of(ours))

    assert "7 scored" in command("import", "card", spare.data_dir)

    assert "scored by model" not in notes_of(store, id_of(ours))
