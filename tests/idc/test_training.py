import csv
import json
import zipfile

import numpy as np
import pytest
import xlsxwriter
from click.testing import CliRunner

from plotcam.cli.train.idc import idc
from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import NamePattern
from plotcam.core.scales import RaterScale
from plotcam.idc import IdcModel, Shares
from plotcam.train.idc import compare, fit
from plotcam.train.idc.classifiers import CLASSIFIERS, FittedClassifier
from plotcam.train.idc.dataset import Canopy, read_canopies
from tests.support.scenes import black, chart, file_bytes, lit, pasted, soil, with_plant

HUES = {1: 100, 2: 76, 3: 66, 4: 58, 5: 44}


def trial(plots=20, dates=("06-20", "07-01"), spread=0.5):
    """Canopies whose hue tells their rating, two plots to a genotype."""
    random = np.random.default_rng(0)
    canopies = []
    for plot in range(plots):
        for date in dates:
            rating = plot % 5 + 1
            hue, brown = random.normal(HUES[rating], spread), random.uniform(0, 3) + 4 * rating
            shares = Shares(50, round(brown, 1), round(hue, 1))
            canopies.append(Canopy(f"{plot}", rating, shares, f"{plot}", f"G{plot // 2}", date))
    return canopies


def train(*arguments):
    result = CliRunner().invoke(idc, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def write_csv(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def test_one_command_compares_saves_and_draws(tmp_path):
    table = write_csv(
        tmp_path / "trial.csv",
        ["Plot", "Line", "Date", "IDC score", "yellow_pct", "brown_pct", "hue_deg"],
        [(c.plot, c.genotype, c.date, c.rating, *c.shares) for c in trial()],
    )
    result = train(table, "--out", tmp_path / "new/m.json", "--repeats", 1, "--format", "json")
    rows = json.loads(result.stdout)
    assert [(row["dates"], row["classifier"]) for row in rows] == [
        (dates, name) for dates in ("all", "06-20") for name in CLASSIFIERS
    ]
    for row in rows[: len(CLASSIFIERS)]:
        assert min(row["mpca"], row["cv_mpca"], row["genotype_mpca"]) >= 0.75, row
        assert row["cv_cost"] == pytest.approx(1 - row["cv_accuracy"], abs=0.002)
    model = IdcModel.load(tmp_path / "new/m.json")
    assert [model.rate(canopy.shares) for canopy in trial()] == [c.rating for c in trial()]
    assert (model.card["classifier"], model.card["plots"]) == ("ordinal-svm", 20)
    assert (tmp_path / "new/m.svg").read_text().count("<title>") == 40


def test_a_plots_photos_are_never_split_so_memorising_gains_nothing():
    random = np.random.default_rng(0)
    ratings = np.repeat(np.arange(40) % 5 + 1, 5)
    points = np.repeat(random.random((40, 2)), 5, axis=0)
    by_plot, by_photo = (
        compare.held_out("knn", points, ratings, compare.folds(ratings, groups, 10, seed=0))
        for groups in (np.repeat(np.arange(40), 5), np.arange(200))
    )
    assert by_photo.accuracy > 0.9
    assert by_plot.accuracy < 0.45


@pytest.mark.parametrize("name", ["gmm", "hierarchy-lda"])
def test_the_saved_table_answers_as_the_classifier_does(tmp_path, name):
    canopies = trial(spread=5)
    model = fit.save_model(tmp_path / "m", canopies, "hue", compare.Figures(name, *[0] * 9), "")
    fitted = FittedClassifier(
        name, compare.points_of(canopies, "hue"), compare.ratings_of(canopies)
    )
    places = np.random.default_rng(0).uniform((0, 0, 20), (0, 100, 120), (2000, 3)).round(1)
    others = [canopies[0]._replace(shares=Shares(*place)) for place in places]
    expected = fitted.predict(compare.points_of(others, "hue"))
    assert [model.rate(other.shares) for other in others] == expected.tolist()


def test_a_trial_that_lacks_some_ratings_still_trains():
    canopies = [c for c in trial(plots=30, dates=["a"]) if c.rating in (1, 4) or c.plot == "2"]
    figures = {row.classifier: row for row in compare.compare(canopies, "hue", repeats=1)}
    assert figures["hierarchy-svm"].cv_accuracy == pytest.approx(12 / 13, abs=0.001)
    assert figures["qda"].cv_mpca is None  # one canopy has no covariance
    with pytest.raises(PlotcamError, match="more canopies"):
        fit.choose(list(figures.values()), "qda")
    with pytest.raises(PlotcamError, match="too few"):
        list(compare.compare(canopies[:5], "hue", repeats=1))


def test_the_zenodo_layout_is_read_without_unpacking_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "images.zip", "w") as archive:
        for plot, hue in {1: 90, 10: 60, 11: None}.items():
            picture = with_plant(black((200, 200)), {hue: 1} if hue else {})
            archive.writestr(f"images/{plot}-p.jpg", file_bytes(picture, 0))
    with xlsxwriter.Workbook(tmp_path / "class_label.xlsx") as book:
        sheet = book.add_worksheet()
        rows = [("Plot#", "Field Visual rating"), (10, 4), (1, 1), (11, 2), (12, 3), (13, "NA")]
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    said = []
    canopies = read_canopies(tmp_path, said.append)
    assert [(c.plot, c.rating, round(c.shares.hue_deg)) for c in canopies] == [
        ("10", 4, 60),
        ("1", 1, 90),
    ]
    assert said == [
        "White balance anchored: 2 on nothing",
        "Left out 2 of 4 rated rows: 1 dark, 1 without a photo",
    ]


def test_field_book_photos_are_matched_by_plot_and_corrected_by_the_unrated_chart(tmp_path):
    warm = (1.12, 0.95, 0.8)
    for name, picture in {
        "A_1_idc_score_2026-06-20 10_15_03.120-05_00.png": with_plant(soil(), {90: 1}),
        "A_2_idc_score_2026-06-20 10_10_00.000-05_00.png": pasted(soil(), chart(70)),
    }.items():
        (tmp_path / name).write_bytes(file_bytes(lit(picture, warm)))
    table = write_csv(tmp_path / "t.csv", ["plot_id", "Ann"], [("A_1", 1)])
    (canopy,) = read_canopies(table, print, columns={"rating": "Ann"})
    assert canopy.shares.hue_deg == pytest.approx(90, abs=1)


def test_fitting_on_photos_widens_the_middle_ratings_for_lone_photos(data):
    canopies = read_canopies(data / "idc", print)
    fitted = IdcModel.decode(fit.fit_model(canopies, "hue", "ordinal-svm", {}))
    three, _, five = fitted.lone_starts
    assert three < 2.4 < 4.6 < five
    assert 80 < fitted.healthy_leaf_deg[0] < 88 < fitted.healthy_leaf_deg[1] < 100
    assert IdcModel.decode(fit.fit_model(trial(), "hue", "ordinal-svm", {})).lone_starts is None


def test_the_scanners_shares_are_grouped_by_the_plot_in_their_names(data):
    canopies = read_canopies(
        data / "idc/scanner-colour-shares.csv",
        print,
        pattern=NamePattern(r"(?P<date>.+)_plot_(?P<plot>\d+)"),
        share_scale=3,
    )
    assert len(canopies) == 722
    assert (canopies[0].plot, canopies[0].date) == ("201", "july_19")
    assert canopies[0].shares.yellow_pct == pytest.approx(68.26, abs=0.01)
    assert fit.feature_set(canopies, None) == "shares"


@pytest.mark.parametrize(
    ("header", "row", "options", "cause"),
    [
        ("plot,rating", "1,7", [], "line 2: the rating 7 is not"),
        ("plot,IDC (1-9)", "1,10", [], "not on the scale 1-9"),
        ("plot,rating", "1,", [], "no ratings"),
        ("plot,rating", "1,2\n1,3", [], "several photos or ratings"),
        ("genotype,rating", "a,2", [], "needs a file column"),
        ("rating,yellow,brown,model,Ann", "2,40,0,idc-1,4", [], "a model's own"),
        ("rating,yellow,brown,model,Ann", "2,40,0,idc-1,7", ["--column", "rating=Ann"], "7 is not"),
        ("score,yellow,brown,model,label", "2,40,0,idc-1,4", [], "a model's own"),
        ("rating,yellow,brown", "2,140,0", [], "percentages"),
        ("rating,yellow,brown", "2,40,0", ["--features", "hue"], "needs photos"),
        ("rating,yellow,brown", "2,40,0", ["--date", "may"], "no canopy is dated may"),
        ("rating,yellow,brown", "2,40,0", ["--classifier", "cnn"], "hierarchy-svm"),
        ("rating,yellow,brown", "2,40,0", ["--from-name", "("], "regular expression"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(tmp_path, header, row, options, cause):
    (tmp_path / "t.csv").write_text(f"{header}\n{row}\n")
    with pytest.raises(PlotcamError, match=cause):
        train(tmp_path / "t.csv", "--out", tmp_path / "m.json", *options)
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_ratings_on_another_scale_become_our_grades(tmp_path):
    (tmp_path / "t.csv").write_text("score,yellow,brown\n1,0,0\n3,9,0\n6,40,5\n8.5,50,30\n")
    said = []
    canopies = read_canopies(tmp_path / "t.csv", said.append, scale=RaterScale(1, 9))
    assert [canopy.rating for canopy in canopies] == [1, 2, 4, 5]
    assert "Rounded 2 ratings" in said[0]
