"""Pulling a layout from a BrAPI server, and pushing results to it."""

import json
from datetime import timedelta

import pytest

from plotcam.core.errors import PlotcamError
from plotcam.hub.brapi.client import Server
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.plots import Plot, layout
from plotcam.hub.db.recording import record_readings
from plotcam.hub.trial.location import Place, set_place
from tests.support.brapi_server import PASSWORD, TOKEN, USER, Brapi, serving_brapi
from tests.support.trial import DAY, day_of_readings, status

WILT = "--variable-id", "midday_mean=9001"


@pytest.fixture(params=["BreedBase", "plain"])
def server(request, data, monkeypatch):
    schema = json.loads((data / "brapi/brapi-2.1-merged.json").read_bytes())
    brapi = Brapi(schema, is_breedbase=request.param == "BreedBase")
    for n in range(12):
        brapi.add_plot(f"DRY26_{101 + n}", f"G{n % 6 + 1}", n // 6 + 1, n // 6 + 1, n % 6 + 1)
    brapi.add_plot("WET26_101", "G2", 1, 1, 1, study="78")
    monkeypatch.setenv("PLOTCAM_BRAPI_TOKEN", TOKEN)
    with serving_brapi(brapi) as brapi.url:
        yield brapi


only_breedbase = pytest.mark.parametrize("server", ["BreedBase"], indirect=True)


def shoot(store, plot, wilt, days=2, **fields):
    for n in range(days):
        day = DAY + timedelta(days=n)
        readings = day_of_readings(wilt, day, 100 * n + 1, camera=f"c{plot}", plot=plot, **fields)
        record_readings(store, readings)


@pytest.fixture
def push(store, server, command):
    """Of two plots' two days, once the layout is pulled. Returns what the command said."""
    command("brapi", "pull", server.url, "--study-id", "77")
    record_status(store, status())
    shoot(store, "101", 0.0)
    shoot(store, "102", 2.5)
    return lambda *words, **how: (
        command("brapi", "push", server.url, *(words or WILT), **how).stderr
    )


def values(server):
    return [(one["observationUnitDbId"], one["value"]) for one in server.observations]


def test_a_layout_is_pulled_page_by_page_with_its_ids(store, server, command):
    said = command("brapi", "pull", f"{server.url}/brapi/v2/", "--study-id", "dry26").stderr
    water = "drought 1" if server.is_breedbase else "dry"
    ids = {"number": "101", "unit_db_id": "4000", "study_db_id": "77"}
    assert (len(layout(store)), "12 plots" in said) == (12, True)
    assert layout(store)[0] == Plot("DRY26_101", "G1", water, "DRY26", "1", None, 1, 1, True, **ids)
    command("brapi", "pull", server.url, "--study-id", "78")
    assert len(layout(store)) == 13
    command("undo")
    assert len(layout(store)) == 12


def test_every_page_is_read_from_a_server_that_does_not_count_them(store, server, command):
    server.counts_pages = False
    command("brapi", "pull", server.url, "--study-id", "77")
    assert len(layout(store)) == 12


def test_an_unknown_study_is_told_the_known(server, command):
    with pytest.raises(PlotcamError, match=r"no study 'x'; it has: 77 \(DRY26\), 78"):
        command("brapi", "pull", server.url, "--study-id", "x")


def test_a_second_push_sends_nothing(server, push):
    assert "4 added" in push(*WILT, "--dry-run")
    assert server.writes == []
    push()
    assert "0 added, 0 changed, 4 there already" in push("--variable-id", "midday_mean=Canopy wilt")
    assert values(server) == [("4000", "0.0")] * 2 + [("4001", "2.5")] * 2
    assert server.writes == ["POST"]


def test_a_changed_value_is_updated_even_once_noon_has_moved(store, server, push):
    push()
    set_place(store, Place(35.2, -81))
    shoot(store, "102", 3.0, model="m2", stream="s2")
    assert "0 added, 2 changed" in push(*WILT, "--model", "m2")
    assert values(server) == [("4000", "0.0")] * 2 + [("4001", "3.0")] * 2


def test_a_persons_rating_of_the_same_day_is_left(server, push):
    theirs = {"observationUnitDbId": "4001", "observationVariableDbId": "9001", "studyDbId": "77"}
    theirs |= {"observationDbId": "x", "observationTimeStamp": "2026-08-10T15:00:00Z", "value": "1"}
    server.observations.append(dict(theirs))
    assert "4 added" in push()
    assert server.observations[0] == theirs


@pytest.mark.parametrize("at", [(), ("--at", "2026-06-20")])
def test_idc_is_pushed_once(server, push, command, table, at):
    command("import", "idc", table("plot,idc\n101,2\n103,4.5\n"), *at)
    for _ in range(2):
        push("--variable-id", "idc=9002")
    assert values(server) == [("4000", "2.0"), ("4002", "4.5")]


def test_a_refusal_is_a_failure_whatever_its_status(server, push):
    server.highest = 1
    with pytest.raises(PlotcamError, match="out of range"):
        push()


@only_breedbase
def test_what_is_echoed_and_not_kept_is_found_out(server, push):
    server.repeats = False
    said = push(status=1)
    assert ("2 added" in said, "trait_repeat_type" in said) == (True, True)


@only_breedbase
def test_signing_in(server, push, table, monkeypatch):
    monkeypatch.delenv("PLOTCAM_BRAPI_TOKEN")
    with pytest.raises(PlotcamError, match=r"401: You must login.*--user"):
        push()
    with pytest.raises(PlotcamError, match="refused the password of ana"):
        push(*WILT, "--user", USER, "--password-file", table("wrong"))
    assert "4 added" in push(*WILT, "--user", USER, "--password-file", table(PASSWORD))


@only_breedbase
def test_an_id_that_is_another_plots_there_is_not_trusted(server, push):
    server.units[1] |= {"observationUnitName": "OTHER_9", "germplasmName": "Lee"}
    assert "no plot with the name and genotype of DRY26_102" in push(status=1)
    assert {unit for unit, _ in values(server)} == {"4000"}
    with pytest.raises(PlotcamError, match="no plot with results"):
        push(*WILT, "--study-id", "78")


@only_breedbase
def test_a_layout_from_a_file_is_pushed_by_its_numbers(store, server, command, table):
    command("import", "plots", table("plot,line\n102,G2\n"))
    shoot(store, "102", 2.5, days=1)
    command("brapi", "push", server.url, *WILT, "--study-id", "77")
    assert values(server) == [("4001", "2.5")]


@only_breedbase
def test_simulated_scores_stay_home(store, server, command):
    shoot(store, "101", 2.5, simulated=True)
    with pytest.raises(PlotcamError, match="simulated"):
        command("brapi", "push", server.url, *WILT)


def test_no_token_is_handed_to_plain_http_elsewhere():
    with (
        Server("http://server.invalid") as server,
        pytest.raises(PlotcamError, match="--allow-http"),
    ):
        server.use_token(TOKEN)  # which makes no request
