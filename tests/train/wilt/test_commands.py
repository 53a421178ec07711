import csv
import io
import json
import shutil

import pytest
import torch

from plotcam.core.errors import PlotcamError
from plotcam.core.images import read_frame
from plotcam.train.wilt.options import Binary, Network, Settings, Source
from plotcam.train.wilt.run import Run, RunContext
from plotcam.wilt import WiltModel


def table_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def figures_of(result):
    return {row["figure"]: row for row in table_of(result)}


@pytest.fixture(scope="module")
def labels(few_rows, write_table):
    return write_table(few_rows)


def test_train_export_and_evaluate(train, labels, few_rows, tmp_path):
    folder, file = tmp_path / "run", tmp_path / "wilt.onnx"
    options = ["--epochs", 1, "--test-plot", "4-228", "--format", "csv"]
    trained = train("wilt", labels, "--run-dir", folder, *options)
    assert "Whole plots were held out: plot 4-228" in trained.stderr
    report = (folder / "report.md").read_text()
    for picture in ("confusion.png", "scores.png", "losses.png"):
        assert picture in report
        assert (folder / picture).read_bytes().startswith(b"\x89PNG")

    exported = train("export", folder, "--out", file, "--credit", "ours", "--format", "csv")
    assert exported.stdout == trained.stdout
    model = WiltModel.load(file)
    assert model.card["data"]["plots"] == ["10-87", "3-106", "4-228"]
    assert model.card["data"]["credit"] == "ours"
    assert model.card["metrics"]["mae"] == float(figures_of(trained)["mae"]["mean"])
    held_out = WiltModel.load(folder / "seed-0/without-plot-4-228/model.onnx")
    assert held_out.card["data"]["plots"] == ["10-87", "3-106"]
    scores = list(csv.DictReader(io.StringIO((folder / "scores.csv").read_text())))
    assert [float(row["score"]) for row in scores] == [
        held_out.score(read_frame(row["file"])).wilt for row in few_rows[4:8]
    ]

    evaluated = train("evaluate", labels, "--model", file, "--format", "csv")
    assert "OPTIMISTIC" in evaluated.stderr
    assert float(figures_of(evaluated)["mae"]["mean"]) < 0.5  # it has learned its own frames


def test_by_default_a_head_is_fitted_on_a_bundled_trunk(train, few_rows, write_table, tmp_path):
    table, file = write_table(few_rows[1:7]), tmp_path / "ours.onnx"
    trained = train("wilt", table, "--run-dir", tmp_path / "run", "--out", file, "--format", "csv")
    assert "plot_day_error" in figures_of(trained)
    assert "OPTIMISTIC: its trunk learned from the frames" in trained.stderr
    ours, bundled = WiltModel.load(file), WiltModel.load()
    turgid, wilted = (read_frame(few_rows[index]["file"]) for index in (4, 6))
    assert (ours.embed(wilted) == bundled.embed(wilted)).all()
    assert ours.card["data"]["plots"] == ["3-106", "4-228"]
    assert ours.score(wilted).wilt > ours.score(turgid).wilt + 1
    assert ours.card["method"]["spread"] == 1  # two plots cannot show that it needs more
    assert "onnxruntime on the CPU" in ours.card["method"]["hardware"]


def test_a_split_may_have_a_longer_name_than_a_folder_can(train, rows, write_table, tmp_path):
    plots = [f"Sandhills dry, range {number}, with its check" for number in range(12)]
    table = write_table(
        [row | {"plot": plot} for row, plot in zip(rows[::80], plots, strict=False)]
    )
    held_out = [word for plot in plots[:8] for word in ("--test-plot", plot)]
    result = train("wilt", table, *held_out, "--run-dir", tmp_path)
    assert plots[7] in result.stderr
    assert len(list(tmp_path.rglob("model.onnx"))) == 1


def test_plots_whose_names_make_one_folder_name_keep_their_own_scores(
    train, few_rows, write_table, tmp_path
):
    table = write_table([few_rows[4] | {"plot": "a b"}, few_rows[7] | {"plot": "a-b"}])
    train("wilt", table, "--split", "each-plot", "--run-dir", tmp_path)
    learned = [WiltModel.load(path).card["data"]["plots"] for path in tmp_path.rglob("model.onnx")]
    assert sorted(learned) == [["a b"], ["a-b"]]


def test_a_run_is_not_exported_over_its_labels_nor_after_they_change(
    train, few_rows, write_table, tmp_path
):
    table = write_table([few_rows[0], few_rows[7]])
    train("wilt", table, "--run-dir", tmp_path)
    for words in (["wilt", table], ["export", tmp_path]):
        with pytest.raises(PlotcamError, match="would replace your ratings"):
            train(*words, "--out", table)
    shutil.copy(write_table([few_rows[1], few_rows[7]]), table)
    with pytest.raises(PlotcamError, match="have changed since the run"):
        train("export", tmp_path, "--out", tmp_path / "m")


@pytest.mark.parametrize(("network", "is_kept"), [(Network.MOBILE, False), (Network.PAPER, True)])
def test_a_released_runs_figures_are_kept_only_if_its_network_is_todays(
    few_rows, write_table, tmp_path, network, is_kept
):
    source = Source(str(write_table([few_rows[0], few_rows[7]])))
    Run.start(source, Settings(network), RunContext(tmp_path))
    plan = json.loads((tmp_path / "run.json").read_text())
    (tmp_path / "run.json").write_text(json.dumps(plan | {"format": 1}))
    (outcome := tmp_path / "seed-0/without-plot-3-106/outcome.json").parent.mkdir(parents=True)
    outcome.touch()
    Run.reopen(tmp_path, RunContext())
    assert outcome.exists() == is_kept
    assert len(list(tmp_path.rglob("outcome.json"))) == 1


def test_an_interrupted_run_ends_as_an_unbroken_one(few_rows, write_table, tmp_path):
    source = Source(str(write_table(few_rows[3:9])))
    settings = Settings(Network.MOBILE, epochs=2, binary=Binary((3, 4), (0, 1)))
    epochs_begun = []

    def cut_once(items, label, total=None):
        if "epoch" in label:
            epochs_begun.append(label[-6])
            if len(epochs_begun) == 2:
                raise KeyboardInterrupt
        return items

    Run.start(source, settings, RunContext(tmp_path / "whole")).validate()
    cut_short = RunContext(tmp_path / "cut", progress=cut_once)
    with pytest.raises(KeyboardInterrupt):
        Run.start(source, settings, cut_short).validate()
    Run.start(source, settings, cut_short).validate()
    assert epochs_begun == ["1", "2", "2"]
    whole, cut = (torch.load(path)["network"] for path in tmp_path.glob("*/*/*/checkpoint.pt"))
    torch.testing.assert_close(cut, whole, rtol=0, atol=0)
    with pytest.raises(PlotcamError, match="other settings or data"):
        Run.start(source, Settings(), cut_short)


def test_the_papers_network_exports_and_adapts(train, labels, few_rows, write_table, tmp_path):
    shape = ["--network", "paper", "--pooling", "attention", "--patch", "24x400", "--overlap", 0]
    train("wilt", write_table(few_rows[2:6]), *shape, "--epochs", 1, "--run-dir", tmp_path / "run")
    [file] = tmp_path.glob("run/*/*/model.onnx")
    [outcome] = (json.loads(path.read_text()) for path in tmp_path.glob("run/*/*/outcome.json"))
    assert outcome["scores"] == pytest.approx(outcome["float_scores"], abs=0.05)
    train("wilt", labels, "--from", file, "--out", tmp_path / "adapted.onnx")
    frame = read_frame(few_rows[0]["file"])
    old, new = (WiltModel.load(path).score(frame) for path in (file, tmp_path / "adapted.onnx"))
    assert new.patches.shape == (20, 1)
    assert new.wilt != old.wilt


def test_a_binary_baseline_over_two_seeds(train, few_rows, write_table, tmp_path):
    table = write_table([row | {"rating": 4 * (n % 2)} for n, row in enumerate(few_rows[:8])])
    network = ["--network", "densenet121", "--no-pretrained", "--epochs", 0]
    task = ["--positive", 4, "--negative", 0, "--split", "random", "--seeds", 2]
    result = train("wilt", table, *network, *task, "--run-dir", tmp_path, "--format", "csv")
    assert "OPTIMISTIC" in result.stderr
    assert "OPTIMISTIC" in (tmp_path / "report.md").read_text()
    assert figures_of(result)["accuracy"]["sd"] != ""
    assert not list(tmp_path.rglob("*.onnx"))


def test_sweep_trains_each_grid(train, few_rows, write_table, tmp_path):
    grids = ["--patch", "120x160", "--overlap", 0, "--overlap", 0.4, "--pooling", "max"]
    result = train(
        "sweep", write_table(few_rows[1:7]), *grids, "--run-dir", tmp_path, "--format", "csv"
    )
    assert [row["patches"] for row in table_of(result)] == ["16", "36"]
    shapes = {WiltModel.load(path).grid.shape for path in tmp_path.rglob("model.onnx")}
    assert shapes == {(4, 4), (6, 6)}
    assert (tmp_path / "sweep.png").exists()


def test_a_sweep_that_cannot_differ_runs_once_and_says_so(train, few_rows, write_table, tmp_path):
    table = write_table([few_rows[0], few_rows[7]])
    result = train("sweep", table, "--run-dir", tmp_path, "--format", "csv")
    assert len(table_of(result)) == 18
    assert len(list(tmp_path.rglob("model.onnx"))) == 1
    assert "one run stands for all" in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--network vit --out m.onnx", "for comparison"),
        ("--positive 4 --negative 0 --out m.onnx", "for comparison"),
        ("--positive 4", "--negative"),
        ("--positive 4,3 --negative 3", "both positive and negative"),
        ("--patch 80", "height x width"),
        ("--patch 500x80", "a patch must be"),
        ("--out nowhere/m.onnx", "folder that exists"),
        ("--folds 3", "needs --split folds"),
        ("--from bundled --epochs 3", "--epochs does not go with --from"),
        ("--from gone.onnx", "cannot read the model"),
        ("--network bundled --epochs 3", "bundled"),
        ("--device cuda:7", "--device cpu"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(
    train, labels, options, cause, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(PlotcamError, match=cause):
        train("wilt", labels, *options.split())
    assert not list(tmp_path.iterdir())


def test_raters_in_columns_or_in_rows(train, tmp_path):
    (tmp_path / "wide.csv").write_text("file,Ann,Bo\na,0,0\nb,2,3\nc,4,4\nd,1,\n")
    (tmp_path / "long.csv").write_text(
        "file,rater,rating\na,Ann,0\nb,Ann,2\nc,Ann,4\na,Bo,0\nb,Bo,3\nc,Bo,4\na,Bo,1\n"
    )
    options = ["--model", "none", "--format", "csv"]
    [wide] = table_of(
        train("agreement", tmp_path / "wide.csv", "--rater=Ann", "--rater=Bo", *options)
    )
    long, repeats = table_of(train("agreement", tmp_path / "long.csv", *options))
    assert wide == long
    assert (wide["frames"], wide["mae"], wide["kappa"]) == ("3", "0.333", "0.941")
    assert (repeats["second"], repeats["frames"], repeats["bias"]) == ("Bo, again", "1", "1.0")


def test_two_raters_stay_apart_under_one_header(train, tmp_path, caplog):
    (tmp_path / "ann.csv").write_text("file,mine\na,0\nb,2\n")
    (tmp_path / "bo.csv").write_text("file,mine\na,1\nb,3\nb,3\nb,4\n")
    options = ["--column", "rating=mine", "--model", "none", "--format", "csv"]
    both, _ = table_of(train("agreement", *sorted(tmp_path.iterdir()), *options))
    assert (both["second"], both["bias"]) == (str(tmp_path / "bo.csv"), "1.0")
    assert "after a second look, and are left out" in caplog.text


def test_renamed_frames_in_class_folders_are_matched_by_content(train, labels, few_rows, tmp_path):
    for number, row in enumerate(few_rows[:4]):
        (tmp_path / row["rating"]).mkdir(exist_ok=True)
        shutil.copy(row["file"], tmp_path / row["rating"] / f"{number}.jpg")
    raters, model, _ = table_of(train("agreement", labels, tmp_path, "--format", "csv"))
    assert (raters["frames"], raters["accuracy"]) == ("4", "1.0")
    assert (model["frames"], model["second"]) == ("12", f"model {WiltModel.load().id}")
