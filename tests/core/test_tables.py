import csv
import io
import json
import random
import zipfile
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
import xlsxwriter
import xlwt

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.read import Upload, read_table
from plotcam.core.tables.sheets import MAX_TABLE_BYTES
from plotcam.core.tables.write import csv_chunks, json_chunks

COLUMNS = {"plot": ["plot id", "plot"], "genotype": ["line"], "score": [], "time": []}
CLEAN = "plot,genotype,score\n007,Ménard,1.5\n5-27,N06,\n"
EXPECTED = [("007", "Ménard", 1.5), ("5-27", "N06", None)]
EASTERN = ZoneInfo("America/New_York")


def table(content, **options):
    content = content.encode() if isinstance(content, str) else content
    return read_table(Upload("trial.csv", content), COLUMNS, ["plot"], **options)


def values(content, **options):
    records = table(content, **options)
    return [(r.identifier("plot"), r.text("genotype"), r.number("score")) for r in records]


def times(*cells, zone=EASTERN):
    return table("plot;time\n" + "".join(f"1;{cell}\n" for cell in cells)).times("time", zone)


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "d-mmm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN + "\nTotal,,1.5\n",
        f"```csv\n{CLEAN}```\n",
        "| plot | genotype | score |\n|---|:--|--:|\n| 007 | Ménard | 1.5 |\n| 5-27 | N06 | |\n",
        CLEAN + "\n* replanted\n",
        CLEAN + "Total,,1.5\nNotes\nPlot 007 was replanted in June\n",
        CLEAN + "\nSource: field book\n",
        CLEAN.replace("5-27", "# second range\n5-27"),
        "Plot list, Sandhills\n\n" + CLEAN,
        'Score,Notes,LINE,Plot_ID\n1.5,,Ménard,007\nNA,"a, b\nc",N06,5-27\n',
        "plot line score\n007 Ménard 1.5\n5-27  N06 NA\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(content):
    assert values(content) == EXPECTED


def test_the_table_is_found_among_a_workbooks_sheets():
    rows = [["Trial"], [], ["Plot", "Line", "Score"], ["007", "Ménard", 1.5], [12, "N06"]]
    content = workbook(notes=[["sown in May"]], layout=rows)
    assert values(content) == [EXPECTED[0], ("12", "N06", None)]
    assert [record.line for record in table(content)] == [4, 5]


@pytest.mark.parametrize(
    "rows",
    [
        "1,N06,2\n2,N07,3\nBorder 1,,\n",
        "1,N06,2\n2,N07,3\n*3,N08,1\n",
        "1,N06,2\n2,N07,3\n#3,,\n",
        "North field 1,,\nNorth field 2,,\n3,,\n",
    ],
)
def test_an_odd_id_is_not_taken_for_a_footnote(rows):
    assert len(values("plot,line,score\n" + rows)) == 3


def test_a_footnote_may_hold_the_separator():
    found = table("plot,line,score\n1,N06,2\n2,N07,3\nNote: sown late, by hand\n")
    assert ([r.line for r in found], [r.line for r in found.remarks]) == ([2, 3], [4])


def test_an_xls_keeps_the_zeros_that_it_shows():
    book, content = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("trial")
    for column, name in enumerate(["plot", "line", "score"]):
        sheet.write(1, column + 1, name)
    for row, form in enumerate(["0000", '"P"00000', "0.00"], 2):
        sheet.write(row, 1, 99 + row, xlwt.easyxf(num_format_str=form))
        sheet.write(row, 3, 1.5, xlwt.easyxf(num_format_str="00"))
    sheet.write_merge(2, 3, 2, 2, "N06")
    book.save(content)
    assert values(content.getvalue()) == [
        ("0101", "N06", 1.5),
        ("P00102", "N06", 1.5),
        ("103", None, 1.5),
    ]


def ods_cell(shown, value=None, more=""):
    kind = '"string"' if value is None else f'"float" office:value="{value}"'
    text = f"<text:p>{shown}</text:p>"
    return f"<table:table-cell office:value-type={kind} {more}>{text}</table:table-cell>"


def ods_row(cells, repeats=1):
    return f'<table:table-row table:number-rows-repeated="{repeats}">{cells}</table:table-row>'


def ods(rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="trial">{"".join(rows)}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return content.getvalue()


def test_an_ods_keeps_the_zeros_that_it_shows_and_its_merged_cells():
    cell, margin = ods_cell, '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [
        cell("plot") + cell("line") + cell("score"),
        cell("0101", 101) + cell("N06", more='table:number-rows-spanned="2"') + cell("0.00", 0),
        cell("12-34", 1234) + "<table:covered-table-cell/>" + cell("2 kg", 2),
        cell("007", 7, 'table:number-columns-repeated="2"') + cell("1.5", 1.5),
        cell("<text:span>008</text:span>", 8),
    ]
    to_the_end = ods_row('<table:table-cell table:number-columns-repeated="1024"/>', 1_048_568)
    content = ods([ods_row(margin, 3), *(ods_row(margin + row) for row in rows), to_the_end])
    assert values(content) == [
        ("0101", "N06", 0),
        ("12-34", "N06", 2),
        ("007", "007", 1.5),
        ("008", None, None),
    ]


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ('table:number-columns-repeated="1024"', "spans over 10,000,000 cells"),
        ('table:number-rows-spanned="two"', "not a workbook that can be read"),
    ],
)
def test_an_ods_that_is_filled_to_its_edge_or_damaged_is_refused(more, why):
    with pytest.raises(PlotcamError, match=why):
        values(ods([ods_row(ods_cell("01", 1, more), 50_000)]))


def test_a_cell_merged_down_belongs_to_each_row():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["plot", "a", "b", "c"])
        sheet.write("B1", "line")
        sheet.merge_range("B2:B3", "N06")
    assert [genotype for _, genotype, _ in values(content.getvalue())] == ["N06", "N06", None]


def test_two_like_sheets_need_a_name():
    content = workbook(north=[["plot"], ["a"]], south=[["plot"], ["b"]])
    with pytest.raises(PlotcamError, match="north, south"):
        table(content)
    assert values(content, sheet="South") == [("b", None, None)]


def test_the_most_telling_header_wins_unless_overridden():
    content = "plot,plot_id,entry\n1,A_1,N06\n"
    assert values(content) == [("A_1", None, None)]
    assert values(content, overrides={"plot": "plot", "genotype": "Entry"}) == [("1", "N06", None)]


def test_csv_tells_apart_values_that_are_equal_in_python():
    noon = datetime(2026, 8, 10, 12, tzinfo=UTC)
    cells = [True, 1, 1.0, None, "=1", noon, noon.astimezone(EASTERN), [1, 2]]
    texts = ["true", "1", "1.0", "", "'=1", "2026-08-10T12:00:00+00:00"]
    texts += ["2026-08-10T08:00:00-04:00", "[1,2]"]
    rows = [(cell, n % 2 == 0, -n, "-x" if n % 2 else None) for n, cell in enumerate(cells * 70)]
    _, *written = csv.reader(io.StringIO("".join(csv_chunks("abcd", rows))))
    assert [row[0] for row in written] == texts * 70
    assert [row[1:] for row in written[-2:]] == [["true", "-558", ""], ["false", "-559", "'-x"]]


@pytest.mark.parametrize("width", [1, 4])
def test_csv_is_what_the_csv_module_writes(width):
    draw = random.Random(width)
    plain = ["p1", "2026-08-10T12:00:00Z", "a b"]
    awkward = ["", " ", "a,b", 'say "no"', "two\nlines", "é", None, 1e-7, -3]
    for _ in range(200):
        pools = [draw.sample(plain + awkward, draw.randint(1, 3)) for _ in range(width)]
        rows = [[draw.choice(pool) for pool in pools] for _ in range(5)]
        expected = io.StringIO()
        csv.writer(expected, lineterminator="\n").writerows(rows)
        assert "".join(csv_chunks(rows[0], rows[1:])) == expected.getvalue()


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([1, True, 1], ["1", "true", "1"]),
        ([1, 1.0, 1], ["1", "1.0", "1"]),
        ([7, 8, 7], ["7", "8", "7"]),
        (["a", "=a", "a"], ["a", "'=a", "a"]),
        ([[0.5, 1], None, ["=a"]], ["[0.5,1]", "", '["=a"]']),
    ],
)
def test_a_column_that_ends_as_it_starts_may_differ_between(values, cells):
    text = "".join(csv_chunks(["n", "cell"], enumerate(values)))
    assert [row["cell"] for row in csv.DictReader(io.StringIO(text))] == cells


@pytest.mark.parametrize("header", ["height (cm)", "class", 'pot, 6"', "two\nlines", "é"])
def test_any_header_is_a_key_in_json(header):
    text = "".join(json_chunks(["plot", header], [("p1", 2), ("p2", None)]))
    assert json.loads(text) == [{"plot": "p1", header: 2}, {"plot": "p2", header: None}]


@pytest.mark.parametrize("formula", ["=1+1", "-x", "@a", "+a", "\ta"])
def test_a_formula_among_plain_names_is_defused(formula):
    text = "".join(csv_chunks(["plot"], [["p1"], [formula], ["p2"]]))
    assert text.split("\n")[2] == f"'{formula}"


def test_a_carriage_return_cannot_start_a_row_with_a_formula():
    text = "".join(csv_chunks(["plot", "n"], [["a\r=1+1", 1]]))
    assert list(csv.reader(io.StringIO(text, newline=None)))[1:] == [["a\n=1+1", "1"]]


def test_ids_survive_our_own_export():
    ids = ["007", "5-27", "A_1", "=1+1", "<b>", "-x", "'tis", "NA"]
    exported = "".join(csv_chunks(["plot"], [[plot] for plot in ids]))
    assert "\n'=1+1\n" in exported
    assert [record.identifier("plot") for record in table(exported)] == ids


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,line\n1,a\n", "no plot column.*line 1 has id, line"),
        ("plot,plot\n1,2\n", "two columns are called plot"),
        ("plot,score\n\na,1,5\n", "line 3: 3 cells under 2 headers"),
        ('plot,line\na,"N06\nb,N07\n', "line 2: .*quotation"),
        ("plot;score\na;1,234\n", "line 2: score '1,234' could be 1234 or 1.234"),
        ("plot,score\na,inf\n", "line 2: score 'inf' is not a number"),
        ("plot\n27-May\n", "line 2: .* into the date"),
        (workbook(layout=[["plot"], [date(2026, 5, 27)]]), "line 2: .* into the date"),
        (b"PK\x03\x04 cut short", "not a workbook"),
        (bytes(MAX_TABLE_BYTES + 1), "over the limit"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_gets_its_cause(content, message):
    with pytest.raises(PlotcamError, match=message):
        values(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(PlotcamError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv", COLUMNS)


@pytest.mark.parametrize(
    "text",
    [
        "2019-08-13T14:30:00-04:00",
        "2019-08-13 13:30:00.000-05:00",
        "2019-08-13T18:30:00Z",
        "2019-08-13 18:30 UTC",
        "2019/08/13 14:30",
        "2019:08:13 14:30:00",
        "13.08.2019 14:30",
        "8/13/19 2:30 PM",
        "13 Aug 2019 14:30 EDT",
        "43690.604167",
    ],
)
def test_spellings_of_one_time(text):
    assert times(text) == [datetime(2019, 8, 13, 18, 30, tzinfo=UTC)]


def test_other_dates_in_the_column_settle_the_order():
    assert times("02/09/2019", "13/08/2019")[0].date() == date(2019, 9, 2)
    assert times("02/09/2019", "08/13/2019")[0].date() == date(2019, 2, 9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("02/09/2019", "day first or month first"),
        ("14:30", "lacks its year"),
        ("2019-08-13 14:30 PDT", "PDT is not the field's time zone"),
        ("soon", "is not a time"),
    ],
)
def test_an_unclear_time_is_refused(text, message):
    with pytest.raises(PlotcamError, match=f"line 2: .*{message}"):
        times(text)


def test_a_local_time_needs_a_zone():
    with pytest.raises(PlotcamError, match="no UTC offset"):
        times("2019-08-13 14:30", zone=None)
