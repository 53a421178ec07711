"""Day, time and trait travel with every link, and survive Back."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.plots import Plot, store_plots
from plotcam.hub.trial.seasons import in_named_season, start_season
from tests.support.pages import lay_out, record
from tests.support.trial import DAY, day_of_readings, status


def test_a_plot_opens_on_the_frame_of_the_maps_moment_and_the_curve_picks_another(
    visit, store, trial
):
    page = visit(f"/?day={DAY}")
    page.get_by_role("slider").fill(str(10 * 3600))
    page.wait_for_url("**second=36000*")
    tile = page.locator("#map .plot").first
    score = tile.locator("b").text_content()
    tile.tap()
    frame = page.locator("#frame")
    expect(frame.get_by_role("heading")).to_have_text("Frame, 10 Aug, 10:00")
    expect(frame.locator(".swatch")).to_have_text(score)
    page.locator("#day-curve a", has_text="15:00").locator("rect").tap()
    expect(frame.get_by_role("heading")).to_have_text("Frame, 10 Aug, 15:00")
    page.get_by_label("The frame after").tap()
    expect(frame.get_by_role("heading")).to_have_text("Frame, 10 Aug, 15:15")
    page.go_back()
    expect(page.locator("#clock")).to_have_text("10:00")
    expect(tile.locator("b")).to_have_text(score)
    page.get_by_label("Go to a plot").fill("7")
    page.keyboard.press("Enter")
    expect(frame.get_by_role("heading")).to_have_text("Frame, 10 Aug, 10:00")


def test_the_day_and_trait_go_round_the_pages_and_back(visit, store, trial):
    page = visit(f"/?day={DAY}&show=p90")
    page.locator("#summary a").first.tap()
    expect(page.get_by_role("heading", name="Wilt on Mon 10 Aug")).to_be_visible()
    page.get_by_role("link", name="Ranking").tap()
    trait = page.get_by_label("Trait")
    expect(trait).to_have_value("p90")
    with page.expect_navigation():
        trait.select_option("hours_wilted")
    page.go_back()
    expect(page.locator("#ranking")).to_contain_text("p90 by m1")
    expect(trait).to_have_value("p90")
    page.go_forward()
    page.get_by_role("link", name="Field", exact=True).tap()
    expect(page.get_by_label("Show")).to_have_value("hours_wilted")
    expect(page.locator("#day")).to_have_value(str(DAY))
    page.get_by_role("link", name="Go to the latest").tap()
    expect(page.locator("#day")).to_have_value("2026-08-12")
    page.goto("/?season=1999")
    page.get_by_role("link", name="Field", exact=True).tap()
    expect(page.locator("h1")).to_have_text("Field")


def test_arrows_skip_empty_days_and_plots_show_their_ids_at_any_size(visit, store):
    lay_out(store, "plot,row,column\n" + "".join(f"p{n},1,{n}\n" for n in range(1, 19)))
    record_status(store, status())
    record(store, day_of_readings() + day_of_readings(day=DAY - timedelta(9), first_seq=100))
    page = visit("/")
    expect(page.locator("#map").get_by_text("p18")).to_be_visible()
    page.get_by_label("Large plots").check()
    page.get_by_label("The day before").tap()
    expect(page.locator("#day")).to_have_value("2026-08-01")
    expect(page.locator("#map")).to_contain_class("enlarged")
    page.locator("#map .plot").first.tap()
    page.get_by_label("The day after").tap()
    expect(page.locator("#day")).to_have_value(str(DAY))


def test_a_day_of_an_earlier_season_is_shown_with_that_seasons_layout(client, store):
    record_status(store, status())
    last_year = DAY.replace(year=2025)
    record(store, day_of_readings(3.0, last_year) + day_of_readings(first_seq=100))
    lay_out(store, "plot,genotype\np1,Benning\n")
    assert 'title="p1, Benning: 1.0"' in client.get("/").text
    for query in ({"day": last_year}, {"season": "2025"}):
        assert 'title="p1: 3.0"' in client.get("/", params=query).text


@pytest.fixture
def two_years(store):
    """Plot p1 has another line in each year, and p2 was sown only in the first."""
    record_status(store, status())
    last_year = DAY.replace(year=2025)
    record(store, day_of_readings(3.0, last_year) + day_of_readings(first_seq=100))
    store_plots(in_named_season(store, "2025"), [Plot("p1", "Davis"), Plot("p2", "Lee")])
    store_plots(store, [Plot("p1", "Benning")])


def test_a_season_is_chosen_on_the_map_a_plot_or_the_ranking_and_stays_chosen(visit, two_years):
    page = visit("/")

    def choose(name):
        with page.expect_navigation():
            page.locator("select[name=season]").select_option(name)

    choose("2025")
    expect(page.locator("main header")).to_contain_text("last reading 10 Aug 2025")
    page.get_by_label("p1, Davis: 3.0").tap()
    expect(page.locator("main header")).to_contain_text("Davis")
    choose("2026")
    expect(page.locator("main header")).to_contain_text("Benning")
    page.goto(f"/ranking?day={DAY}")
    choose("2025")
    page.get_by_role("link", name="Field", exact=True).tap()
    expect(page.locator("#day")).to_have_value("2025-08-10")


def test_a_plot_a_shot_or_a_time_of_an_earlier_season_finds_that_season(client, two_years):
    assert "Lee" in client.get("/plot?id=p2").text
    assert "no plot 'p2' in season 2026" in client.get("/plot?id=p2&season=2026").text
    assert "Davis" in client.get("/plot?id=p1&shot=20").text
    for query in ("season=2025", "at=2025-08-10T17:15Z"):
        cell, _ = client.get(f"/api/v1/map?{query}").json()["cells"]
        assert (cell["plot"]["genotype"], cell["wilt"]) == ("Davis", 3)
    assert [
        day["midday_mean"] for day in client.get("/api/v1/days?plot=p1&season=2025").json()
    ] == [3]


def test_next_years_layout_is_not_coloured_with_last_years_wilt(client, store, two_years):
    store_plots(start_season(store, "2027", DAY.replace(year=2027)), [Plot("p1", "Young")])
    page = client.get("/").text
    assert "No readings in season 2027" in page
    assert 'title="p1, Young: no reading"' in page
    assert client.get("/api/v1/map").json()["cells"][0]["wilt"] is None


def test_a_period_that_ends_before_it_starts_is_named_as_the_cause(client, trial):
    answer = client.get("/ranking?since=2026-08-12&until=2026-08-10")
    assert "ends on 2026-08-10, before it starts" in answer.json()["detail"]
