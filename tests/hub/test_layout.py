"""The trial's layout, as people keep it."""

import csv
import io
from dataclasses import replace

import pytest
from python_calamine import CalamineWorkbook
from xlsxwriter import Workbook

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.plots import Plot, layout
from plotcam.hub.db.recording import record_readings
from plotcam.hub.exports import ExportOptions
from plotcam.hub.imports.plots import import_layout
from plotcam.hub.trial.layout import plots
from plotcam.hub.trial.location import set_timezone
from tests.support.trial import day_of_readings, exported, simulate_trial

CLEAN = "plot,genotype,rep,row,column,treatment\n007,Hill,1,1,1,dry\n5-27,PI 416937,1,1,2,dry\n"
PLOTS = [
    Plot("007", "Hill", "dry", rep="1", row=1, column=1),
    Plot("5-27", "PI 416937", "dry", rep="1", row=1, column=2),
]
NUMBERED = "plot_id,plot,line\nU1,1,Hill\nU2,2,Lee\n"
AWKWARD_IDS = ["007", "5-27", "A_1", "=1+1", "<b>", "1e3", "NA", "'; DROP TABLE plots; --"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "Drought trial 2026\n\n" + CLEAN,
        CLEAN.replace("\n", "\n\n") + ",,,,,\n",
        CLEAN.replace("\n", ",,\n"),
        "TRT,Range,Row,Replicate,Variety,Plot No.\ndry,1,1,1,Hill,007\nDry,2,1,1,PI 416937,5-27\n",
        "Plot,Line,Rep,Range,Col,Trt\n007,Hill,1,R1,A,dry\n5-27,PI 416937,1,R1,B,dry\n",
        CLEAN.replace("1,1,2,dry", "1.0,1.0,2.0,Dry."),
        CLEAN + "007,Hill,1,1,1,dry\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(store, table, text):
    assert import_layout(store, table(text)).read == "2 plots"
    assert layout(store) == PLOTS


def test_an_excel_layout_has_whole_numbers_as_ids(store, tmp_path):
    with Workbook(tmp_path / "trial.xlsx") as book:
        sheet = book.add_worksheet()
        for line, row in enumerate([("Plot", "Entry", "Rep"), (101, 7, 1), ("007", "Hill", 2)]):
            sheet.write_row(line, 0, row)
    import_layout(store, tmp_path / "trial.xlsx")
    assert layout(store) == [Plot("101", "7", rep="1"), Plot("007", "Hill", rep="2")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("genotype,rep\nHill,1\n", "no plot column"),
        ("plot,genotype\n", "0 plots"),
        ("plot,genotype\n1,Hill\n,Lee\n", "line 3: every plot needs an id"),
        ("plot,genotype\n1,Hill\n1,Lee\n", "line 3: plot 1 is also on line 2"),
        ("plot,row\n1,1\n2,2.5\n", "line 3: row '2.5'"),
        ("plot,row\n1,1\n2,north side\n", "line 3: row"),
        ("plot\n27-May\n", "turned the plot into the date"),
    ],
)
def test_a_bad_layout_names_the_cause_and_changes_nothing(store, table, text, cause):
    import_layout(store, table(CLEAN))
    with pytest.raises(PlotcamError, match=cause):
        import_layout(store, table(text), replace=True)
    assert layout(store) == PLOTS


def test_an_option_names_other_headers(store, table, command):
    path = table("Unit,Material\nu1,Hill\n")
    said = command(
        "import", "plots", path, "--column", "plot=Unit", "--column", "genotype=material"
    )
    assert layout(store) == [Plot("u1", "Hill")]
    assert "plot=Unit, genotype=Material" in said.stderr


def test_a_second_file_updates_and_only_replace_drops(store, table):
    import_layout(store, table(CLEAN))
    import_layout(store, table("plot,block\n007,B1\n9,B2\n"))
    assert [(p.id, p.genotype, p.block) for p in layout(store)] == [
        ("007", "Hill", "B1"),
        ("5-27", "PI 416937", None),
        ("9", None, "B2"),
    ]
    import_layout(store, table("plot\n9\n"), replace=True)
    assert layout(store) == [Plot("9")]


def test_a_blank_cell_keeps_its_value_and_names_keep_their_spelling(store, table):
    import_layout(store, table(CLEAN))
    later = table("plot,line,trt,row\n007,,DRY,\n9,Hill,Dry,3\n")
    assert import_layout(store, later).notes == ["Read as one name: DRY as dry, Dry as dry."]
    assert layout(store) == [*PLOTS, Plot("9", "Hill", "dry", row=3)]


def test_only_a_whole_number_loses_its_zero_decimal(store, table):
    import_layout(store, table("plot,line,trt,rep\n1,AG 4.0,pH 6.0,2.0\n"))
    assert layout(store) == [Plot("1", "AG 4.0", "pH 6.0", rep="2")]


def test_a_plots_number_stands_for_it_in_later_files_events_and_exports(store, table, command):
    set_timezone(store, "America/New_York")
    record_readings(store, day_of_readings(2.0, plot="1"))
    import_layout(store, table(NUMBERED))
    import_layout(store, table("plot_id,line\nU1,Hill\nU2,Lee\n"), replace=True)
    import_layout(store, table("plot,trt\n1,dry\n"))
    [day] = exported(store, "days", ExportOptions(plot="1"))
    assert (day["plot"], day["genotype"], day["treatment"]) == ("U1", "Hill", "dry")
    command("log", "exclude", "2026-08-10T00:00-04:00", "--plot", "1")
    assert exported(store, "days")[0]["note"] == "excluded"


def test_an_exclusion_outlasts_a_change_in_its_treatments_case(store, table, command):
    record_readings(store, day_of_readings(2.0, plot="007"))
    import_layout(store, table(CLEAN))
    command("log", "exclude", "2026-08-10T00:00-04:00", "--treatment", "dry")
    import_layout(store, table(CLEAN.replace("dry", "Dry")), replace=True)
    assert exported(store, "days")[0]["note"] == "excluded"


def test_a_footnote_is_named_and_is_no_plot(store, table, command):
    said = command("import", "plots", table(CLEAN + "\nSown on 12 May\n")).stderr
    assert (layout(store), "footnote or total: line 5." in said) == (PLOTS, True)


def test_an_unused_column_cannot_pass_for_the_one_that_was_chosen(store, table, command):
    file = table("plot,genotype,Entry\n1,old,N06\n")
    command("import", "plots", file, "--column", "genotype=Entry")
    [row] = exported(store, "plots")
    assert (row["genotype"], row["genotype (unused)"]) == ("N06", "old")


@pytest.mark.parametrize(
    ("what", "column"),
    [("plots", "plot"), ("fieldbook", "plot_id"), ("cameras", "plot"), ("assignments", "plot")],
)
def test_an_export_of_one_plot_has_no_other(store, command, what, column):
    simulate_trial(store, genotypes=2, blocks=2, days=1)
    for plot in "12":
        command("assign", f"cam-{plot}", plot)
    rows = csv.DictReader(io.StringIO(command("export", what, "--plot", "2").stdout))
    assert [row[column] for row in rows] == ["2"]


def test_awkward_ids_stay_text_in_every_export(store, table, command, tmp_path):
    import_layout(store, table("plot\n" + "".join(f'"{id}"\n' for id in AWKWARD_IDS)))
    for number, id in enumerate(AWKWARD_IDS):
        record_readings(store, day_of_readings(camera=f"cam-{number}", plot=id))
    defused = {"'=1+1" if id == "=1+1" else id for id in AWKWARD_IDS}
    for what, column in [
        ("plots", "plot"),
        ("days", "plot"),
        ("readings", "plot"),
        ("statgenhtp", "plotId"),
        ("fieldbook", "plot_id"),
    ]:
        rows = csv.DictReader(io.StringIO(command("export", what).stdout))
        assert {row[column] for row in rows} == defused

    command("export", "workbook", "--out", tmp_path / "trial.xlsx")
    sheet = CalamineWorkbook.from_path(tmp_path / "trial.xlsx").get_sheet_by_name(
        "plots", load_merged_cells=False
    )
    assert [row[0] for row in sheet.to_python()] == ["plot", *AWKWARD_IDS]

    import_layout(store, table(command("export", "plots").stdout), replace=True)
    assert [plot.id for plot in layout(store)] == AWKWARD_IDS


def test_the_walk_is_a_serpentine(store, table):
    import_layout(store, table("plot,row,col\nd,2,2\nx,,\nb,1,2\nc,2,1\ne,5,1\na,1,1\nf,5,2\n"))
    assert "".join(plot.id for plot in plots(store)) == "abdcefx"


def test_reps_that_number_their_rows_afresh_are_walked_one_by_one(store, table):
    places = [(rep, row, column) for row in (1, 2) for column in (1, 2) for rep in (10, 9)]
    lines = [f"{rep}:{row}{column},{rep},{row},{column}\n" for rep, row, column in places]
    import_layout(store, table("plot,rep,row,col\n" + "".join(lines)))
    walk = " ".join(plot.id for plot in plots(store))
    assert walk == "9:11 9:12 9:22 9:21 10:11 10:12 10:22 10:21"


def test_cameras_may_name_a_field_book_plot_by_its_number(store, data):
    set_timezone(store, "America/New_York")
    record_readings(store, day_of_readings(2.0, plot="0102"))
    import_layout(store, data / "trials/fieldbook/training_sample.csv")
    [day] = exported(store, "days")
    assert (day["plot"], day["genotype"]) == ("23TRN010_0102", "Oahe")


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("fieldbook/field_sample.csv", 200, Plot("13RPN00001", "Kharkof", row=1, column=1)),
        ("fieldbook/rtk_sample.csv", 200, Plot("13RPN00001", "Kharkof", row=1, column=1)),
        (
            "nebraska-idc.xlsx",
            1758,
            Plot("3801325", "NE_TESTING_LINE_42", None, "Fremont", "1", "2", 11, 10),
        ),
    ],
)
def test_real_layouts(store, data, name, count, first):
    assert import_layout(store, data / "trials" / name).counts == {"added": {"plot": count}}
    assert replace(layout(store)[0], extras={}, number=None) == first


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("weiss.lattice.txt", 196, Plot("R1-7-1", "G45", rep="R1", row=7, column=1)),
        ("weiss.incblock.txt", 186, Plot("42-1", "G24", block="B01", row=42, column=1)),
    ],
)
def test_plots_with_no_ids_can_be_called_by_their_place(store, command, data, name, count, first):
    with pytest.raises(PlotcamError, match="give --id-from-place"):
        command("import", "plots", data / "trials" / name)
    command("import", "plots", data / "trials" / name, "--id-from-place")
    assert (len(layout(store)), replace(layout(store)[0], extras={})) == (count, first)
