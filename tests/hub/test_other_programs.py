"""Files for statgenHTP, Field Book, BrAPI and Excel, as those programs need them."""

import csv
import io
import json

import pytest
from fastapi.testclient import TestClient

from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.plots import layout
from plotcam.hub.db.recording import record_readings
from plotcam.hub.web import create_app
from tests.support.trial import day_of_readings, exported, status

LAYOUT = (
    "plot_id,plot,line,site,row,col,observationUnitDbId\n"
    "N/1,11,Ménard,North,1,1,41\nN/2,12,Lee,North,1,2,42\n"
    "S/1,21,Lee,South,1,1,43\nS/2,22,Ménard,South,1,2,44\n"
)
IDC = "plot,date,idc\n11,2026-06-20,2\n12,2026-06-20,4\n21,2026-06-20,5\n22,2026-06-20,1\n"


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


@pytest.fixture(autouse=True)
def trial(command, table):
    command("import", "plots", table(LAYOUT))
    command("import", "idc", table(IDC, "idc.csv"))


@pytest.fixture
def wilt(store):
    record_status(store, status())
    for model in ("m1", "m2"):
        for plot in ("11", "21"):
            curve = day_of_readings(
                lambda h: 3 - abs(h) / 4, camera=plot, plot=plot, model=model, stream=model
            )
            record_readings(store, curve)


def test_idc_goes_out_by_all_three_routes(command):
    long, field = rows_of(command("export", "statgenhtp")), rows_of(command("export", "fieldbook"))
    first = json.loads(command("export", "brapi").stdout)[0]
    assert (long[0]["plotId"], long[0]["timePoint"], long[0]["idc"]) == ("N/1", "2026-06-20", "2.0")
    assert [row["idc_last"] for row in field] == ["2.0", "4.0", "5.0", "1.0"]
    assert (first["observationUnitDbId"], first["value"]) == ("41", "2.0")
    assert first["observationTimeStamp"].startswith("2026-06-20")


@pytest.mark.usefixtures("wilt")
def test_statgenhtp_is_told_when_to_split(command):
    both, north = (
        command("export", "statgenhtp"),
        command("export", "statgenhtp", "--site", "north"),
    )
    assert [row["site"] for row in rows_of(both) + rows_of(north)] == ["North", "South", "North"]
    assert ("split the table by site" in both.stderr, "split" in north.stderr) == (True, False)
    assert len(rows_of(command("export", "statgenhtp", "--trait", "idc"))) == 4


@pytest.mark.usefixtures("wilt")
def test_a_field_book_file_says_its_trait_and_keeps_its_numbers(store, command):
    first = rows_of(command("export", "fieldbook", "--trait", "p90"))[0]
    day = exported(store, "days")[0]
    assert (first["plot_id"], first["plot_number"], first["wilt_trait"]) == ("N_1", "11", "p90")
    assert float(first["wilt_last"]) == day["p90"] != day["midday_mean"]


@pytest.mark.usefixtures("wilt")
def test_field_books_exports_of_our_file_import_again(store, command, table):
    header, first, *_ = command("export", "fieldbook").stdout.splitlines()
    before = layout(store)
    wide = table(f"{header},Wilting,Chlorosis\n{first},3,2\n", "wide.csv")
    stamp = "2026-08-10 09:16:45.379-04:00,Ana,35.1; -79.6"
    long = f"{header},trait,value,timestamp,person,location\n"
    long += f"{first},wilt,1,{stamp}\n{first},height,80,{stamp}\n"
    command("import", "ratings", wide, "--at", "2026-08-10 13:15")
    command("import", "idc", wide, "--at", "2026-08-10")
    command("import", "ratings", table(long))
    command("import", "plots", table(long))
    assert [(row["plot"], row["rating"]) for row in exported(store, "ratings")] == [
        ("N/1", 3),
        ("N/1", 1),
    ]
    assert (exported(store, "idc")[-1]["plot"], layout(store)) == ("N/1", before)


@pytest.mark.usefixtures("wilt")
@pytest.mark.parametrize("model", ["m2", "raters"])
def test_one_model_serves_downloads_of_both_wilt_and_idc(store, model):
    client = TestClient(create_app(store), "http://127.0.0.1/api/v1")
    for name in ("workbook", "idc-ranking", "fieldbook", "brapi", "statgenhtp"):
        response = client.get(f"downloads/{name}?model={model}&trait=p90&since=2026-06-01")
        assert response.status_code == 200, name


def test_a_download_opens_with_its_accents_in_excel(store):
    content = (
        TestClient(create_app(store), "http://127.0.0.1/api/v1").get("downloads/plots").content
    )
    assert content.startswith(b"\xef\xbb\xbfplot,")
    assert "Ménard".encode() in content
