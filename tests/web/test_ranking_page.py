"""The ranking's page: its choices, its account, and the map of the field's trend."""

import csv
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from plotcam.hub.db.plots import store_plots
from plotcam.hub.trial.seasons import in_named_season, settle_seasons
from tests.support.browser import FAULTS
from tests.support.field_trials import simulated_field
from tests.support.idc_ratings import add_idc_rating
from tests.support.pages import NOW, text_of


@pytest.fixture
def rated(store):
    """Last year's IDC trial, whose last columns are more chlorotic, and one rating of this year."""
    plots, observed, _ = simulated_field(1, genotypes=12, reps=3)
    plots = [
        replace(plot, is_check=plot.genotype == "G0", extras={"MG": plot.rep}) for plot in plots
    ]
    with store.writing():
        for plot, one in zip(plots[1:], observed[1:], strict=True):
            rating = 2.5 + one.value / 4 + plot.column / 3
            add_idc_rating(store, plot.id, rating, taken_at=NOW - timedelta(days=365))
    add_idc_rating(store, "new", 2, taken_at=NOW)
    settle_seasons(store)
    store_plots(in_named_season(store, "2025"), plots)
    return plots


def test_the_page_says_what_it_rests_on_and_maps_the_trend_that_it_exports(client, rated):
    page = client.get("/idc/ranking?season=2025&site=&covariate=")
    text = text_of(page)
    assert "35 of 35 plot-days" in text
    assert "Corrected for the field's trend." in text
    assert "Left out (not rated): 1 plot." in text
    assert "G0 check" in text
    link = re.search(r'href="(\S*plot-values\S*)"', page.text)[1].replace("&amp;", "&")
    rows = csv.DictReader(client.get(link).content.decode("utf-8-sig").splitlines())
    trends = {row["plot"]: float(row["trend"]) for row in rows}
    drawn = re.findall(r'<rect x="(\d+)" y="(\d+)".*?<title>(\d+): (.*?)</title>', page.text)
    assert [(int(x), int(y)) for x, y, *_ in drawn] == [(p.column, p.row) for p in rated[1:]]
    shown = {plot: float(trend.replace("\N{MINUS SIGN}", "-")) for *_, plot, trend in drawn}
    assert shown == pytest.approx(trends, abs=0.006)
    assert trends["5"] - trends["6"] == pytest.approx(5 / 3, abs=0.3)


def test_a_season_and_a_covariate_are_chosen_on_a_phone(visit, rated):
    page = visit("/idc/ranking")
    assert "No plot has a genotype" in page.locator("main").inner_text()
    page.get_by_label("Season").select_option("2025")
    page.get_by_label("Correct for").select_option("MG")
    page.get_by_text("Corrected for the field's trend and MG.").wait_for()
    assert page.evaluate(FAULTS) == []


def test_the_api_takes_the_same_choices(client, rated):
    assert client.get("/api/v1/idc/ranking").json()["season"] == "2026"
    assert client.get("/api/v1/idc/ranking?until=2025-12-31").json()["season"] == "2025"
    for query, cause in {"season=1": "no season '1'", "site=x": "no site 'x'"}.items():
        refusal = client.get(f"/api/v1/ranking?{query}")
        assert (refusal.status_code, cause in refusal.text) == (400, True)
