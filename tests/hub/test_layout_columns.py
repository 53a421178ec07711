"""Layouts as design programs and databases write them, and a second one on top of the first."""

import re

import pytest
from xlsxwriter import Workbook

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.plots import layout
from plotcam.hub.db.recording import record_readings
from plotcam.hub.imports.plots import import_layout
from plotcam.hub.imports.undo import undo_import
from tests.support.trial import day_of_readings, exported, status

SITES = "site,rep,plot,gen\nNorth,1,1,Ash\nNorth,1,2,Elm\nSouth,1,1,Elm\nSouth,1,2,Ash\n"
BREEDBASE = "plot_name,plot_id,accession_name,plot_number,is_a_control\n"


def held(store, *fields):
    return [" ".join(str(getattr(plot, name)) for name in fields) for plot in layout(store)]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ('"","plots","block","trt"\n1,101,1,Ash\n2,102,1,Elm\n', "plot=plots genotype=trt"),
        ("plots,r,trt\n101,1,Ash\n102,1,Elm\n", "genotype=trt rep=r"),
        ("plotId,rowId,colId\nc1r1,1,1\n", "row=rowId column=colId"),
        ("ID,PLOT,ENTRY,TREATMENT\n1,101,4,Elm\n2,102,1,Ash\n", "plot=PLOT genotype=TREATMENT"),
        ("plot,entry,name\n1,7,Elm\n2,8,Ash\n3,7,Elm\n", "genotype=name"),
        ("plot,entry,pedigree\n1,7,A/B\n2,8,A/B\n", "genotype=entry"),
        ("plot,entry,trt\n1,7,dry\n2,8,wet\n", "genotype=entry treatment=trt"),
        ("plot,entry,trt\n1,7,A\n2,8,A\n3,7,B\n4,8,B\n", "genotype=entry treatment=trt"),
        ("plot,trt\n1,Rainier\n2,Ash\n3,Elm\n4,Oak\n", "genotype=trt"),
        ("plot,treatment\n1,Rainfed\n2,Irrigated\n", "treatment=treatment"),
        ("plot,trt,Water treatment\n1,Ash,A\n2,Elm,B\n", "genotype=trt treatment=Water treatment"),
        ("plot,plot_code,line\n1,a,Ash\n1,b,Elm\n", "plot=plot_code number=plot"),
        ("plot_id,plot,line\n,1,Ash\n,2,Elm\n", "plot=plot"),
        ("plot,line,check\n1,Ash,see notes\n", "genotype=line"),
    ],
)
def test_columns_are_chosen_by_what_they_hold(store, table, text, columns):
    used = import_layout(store, table(text)).columns
    wanted = dict(pair.split("=") for pair in re.split(r" (?=\w+=)", columns))
    assert used.items() >= wanted.items()
    assert [name for name in ("treatment", "check") if name in used.keys() - wanted] == []


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (SITES, "North_1 North_2 South_1 South_2"),
        ("block,plot,line\n1,1,A\n1,2,B\n2,1,B\n2,2,A\n", "1_1 1_2 2_1 2_2"),
        ("ID,LOCATION,PLOT\n1,E,101\n2,E,102\n3,W,101\n4,W,102\n", "E_101 E_102 W_101 W_102"),
        ("plots,splots,line\n101,1,A\n101,2,B\n102,1,B\n102,2,A\n", "101_1 101_2 102_1 102_2"),
    ],
)
def test_plot_numbers_may_restart(store, table, command, text, ids):
    import_layout(store, table(text))
    assert held(store, "id") == ids.split()
    for again in (text, command("export", "plots").stdout):
        assert import_layout(store, table(again)).counts == {}


@pytest.mark.parametrize("name", ["genotype", "site"])
def test_a_name_that_is_read_as_blank_is_in_the_receipt(store, table, name):
    notes = import_layout(store, table(f"plot,{name}\n1,Ash\n2,NA\n3,\n4,Elm\n")).notes
    assert held(store, name) == ["Ash", "None", "None", "Elm"]
    assert f"The {name} 'NA' is read as a blank cell: line 3." in " ".join(notes)


def test_a_number_typed_twice_is_no_restart(store, table):
    with pytest.raises(PlotcamError, match=r"line 5: plot 102 is also on line 3.*plot=id"):
        import_layout(store, table("id,block,plot\n1,1,101\n2,1,102\n3,2,201\n4,2,102\n"))


def test_a_second_sites_file_adds_its_plots_and_a_joint_file_finds_both(store, table):
    header, *rows = SITES.splitlines(keepends=True)
    for part in (rows[:2], rows[2:], rows[2:], rows):
        import_layout(store, table(header + "".join(part)))
    assert held(store, "id", "genotype") == ["1 Ash", "2 Elm", "South_1 Elm", "South_2 Ash"]


@pytest.mark.parametrize(("first", "count"), [("Nroth", 2), ("South", 4)])
def test_a_misspelt_site_is_mended_and_another_is_added(store, table, first, count):
    for site in (first, "North"):
        import_layout(store, table(f"plot,site,line\n1,{site},Ash\n2,{site},Elm\n"))
    assert (len(layout(store)), held(store, "site")[-2:]) == (count, ["North", "North"])


def test_a_second_breedbase_trial_stands_beside_the_first(store, table):
    import_layout(store, table(f"{BREEDBASE}D_101,41,Ash,101,1\nD_102,42,Elm,102,\n"))
    receipt = import_layout(store, table(f"{BREEDBASE}W_101,43,Ash,101,1\nW_102,44,Elm,102,\n"))
    assert held(store, "id", "number", "unit_db_id", "is_check") == [
        "D_101 101 41 True",
        "D_102 102 42 None",
        "W_101 101 43 True",
        "W_102 102 44 None",
    ]
    assert "101, 102 now belong to several plots" in receipt.notes[0]


def test_a_trial_that_was_imported_by_number_keeps_those_ids(store, table):
    import_layout(store, table("plot,line\n101,Ash\n102,Elm\n"))
    import_layout(store, table(f"{BREEDBASE}D_101,41,Ash,101,\nD_102,42,Elm,102,\n"))
    assert held(store, "id", "unit_db_id") == ["101 41", "102 42"]


@pytest.mark.parametrize("first_db_id", [2, 3, 41])
def test_db_ids_are_added_to_the_plots_of_those_numbers(store, table, first_db_id):
    import_layout(store, table("plot,line\n1,Ash\n2,Elm\n3,Oak\n4,Yew\n"))
    path = table(f"plot,observationUnitDbId\n1,{first_db_id}\n2,{first_db_id + 1}\n")
    import_layout(store, path)
    assert held(store, "id", "genotype", "unit_db_id") == [
        f"1 Ash {first_db_id}",
        f"2 Elm {first_db_id + 1}",
        "3 Oak None",
        "4 Yew None",
    ]
    assert import_layout(store, path).counts == {}


@pytest.mark.parametrize("rows", ["1,3,Fir\n2,4,Box\n", "1,50,Ash\n2,51,Elm\n9,3,Fir\n"])
def test_a_db_id_does_not_overwrite_the_plot_of_that_number(store, table, rows):
    import_layout(store, table("plot,line\n1,Ash\n2,Elm\n3,Oak\n4,Yew\n"))
    with pytest.raises(PlotcamError, match="the DbId 3, which is also a plot of the hub"):
        import_layout(store, table(f"plot,observationUnitDbId,line\n{rows}"))


def test_plots_that_are_added_beside_others_of_their_numbers_are_pointed_out(store, table):
    import_layout(store, table("plot,line\n1,Ash\n2,Elm\n"))
    receipt = import_layout(store, table("plot,observationUnitDbId,line\n1,41,Oak\n2,42,Yew\n"))
    assert held(store, "id") == ["1", "2", "41", "42"]
    assert "another trial, since the hub's plots 1, 2 have other genotypes" in receipt.notes[0]


def test_named_columns_are_remembered_until_they_are_unnamed(store, table):
    path = table("Ruta,Sort,trt\n1,Ash,A\n")
    import_layout(store, path, {"plot": "Ruta", "genotype": "Sort"})
    assert import_layout(store, path).assumed == {"As before": "plot=Ruta, genotype=Sort"}
    assert import_layout(store, table("plot,line\n2,Elm\n", "other.csv")).assumed == {}
    import_layout(store, path, {"genotype": "none"})
    assert "Sort" in import_layout(store, path).ignored


def test_case_tells_genotypes_apart_and_twins_are_pointed_out(store, table):
    import_layout(store, table("plot,line\n1,Clark-Dt1\n2,PI 416937\n"))
    notes = import_layout(store, table("plot,line\n3,Clark-dt1\n4,PI416937\n")).notes
    assert held(store, "genotype") == ["Clark-Dt1", "PI 416937", "Clark-dt1", "PI416937"]
    assert "Clark-Dt1 / Clark-dt1, PI 416937 / PI416937" in notes[0]


def test_an_excel_id_is_what_the_sheet_shows(store, tmp_path):
    with Workbook(tmp_path / "trial.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(1, 1, "Plot")
        for row, form in enumerate(["0000", '"P"00000', r"00\-00", "00", "0.00"], 2):
            sheet.write(row, 1, 99 + row, book.add_format({"num_format": form}))
    import_layout(store, tmp_path / "trial.xlsx")
    assert held(store, "id") == ["0101", "P00102", "01-03", "104", "105"]


@pytest.mark.parametrize(
    "treatments", ["drought drought wet", "early late wet", "wet wet wet", "wet stress control"]
)
def test_a_renamed_treatment_keeps_its_exclusions(store, table, command, treatments):
    def sow(names):
        rows = "".join(f"p{n},Ash,{name}\n" for n, name in enumerate(names.split()))
        import_layout(store, table(f"plot,line,treatment\n{rows}"))

    record_status(store, status())
    for n in range(3):
        record_readings(store, day_of_readings(2.0, camera=f"cam-{n}", plot=f"p{n}"))
    sow("dry dry wet")
    command("log", "exclude", "2026-08-10T00:00-04:00", "--treatment", "dry")
    logged = exported(store, "events")
    sow(treatments)
    assert [day["note"] for day in exported(store, "days")] == ["excluded", "excluded", None]
    undo_import(store)
    assert exported(store, "events") == logged


@pytest.mark.parametrize("layout_csv", ["plot_name,plot_number\nA,7\n", "plot,camera\nA,cam-1\n"])
def test_readings_go_back_to_their_plot_when_a_layout_is_undone(store, table, layout_csv):
    record_status(store, status())
    record_readings(store, day_of_readings(2.0, plot="7"))
    import_layout(store, table(layout_csv))
    assert [day["plot"] for day in exported(store, "days")] == ["A"]
    undo_import(store)
    assert [day["plot"] for day in exported(store, "days")] == ["7"]


def test_a_camera_column_assigns_cameras(store, table):
    record_status(store, status())
    record_readings(store, day_of_readings(2.0))
    path = table("plot,camera\n7,cam-1\n8,\n9,cam-2\n10,cam-2\n")
    assert "cam-2 was not assigned" in import_layout(store, path).problems[0]
    assert [day["plot"] for day in exported(store, "days")] == ["7"]
    assert import_layout(store, path).counts == {}


def test_other_columns_are_kept_with_their_plots(store, table):
    import_layout(store, table("plot,MG\n1,4\n"))
    receipt = import_layout(store, table("plot,MG,stand\n1,5,80\n"))
    assert (layout(store)[0].extras, receipt.examples) == (
        {"MG": "5", "stand": "80"},
        ["plot 1: MG 4 → 5"],
    )


def test_places_that_repeat_at_each_site_make_ids_with_it(store, table):
    import_layout(store, table("site,row,col\nNorth,1,1\nSouth,1,1\n"), id_from_place=True)
    assert held(store, "id") == ["North_1-1", "South_1-1"]


@pytest.mark.parametrize(("written", "ids"), [("101.0 102.0", "101 102"), ("1.0 1.1", "1.0 1.1")])
def test_ids_that_were_all_saved_as_decimals_are_whole(store, table, command, written, ids):
    path = table("plot,idc\n" + "".join(f"{id},2\n" for id in written.split()))
    for kind in ("plots", "idc"):
        command("import", kind, path)
    assert held(store, "id") == [row["plot"] for row in exported(store, "idc")] == ids.split()
