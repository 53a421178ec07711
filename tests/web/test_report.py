"""The report, and weather, storms and season traits on the pages."""

import re
from datetime import timedelta

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from plotcam.cli.hub import hub
from plotcam.hub import views
from plotcam.hub.analysis.ranking import ranking_of
from plotcam.hub.db.frames import store_frame
from plotcam.hub.db.plots import layout
from plotcam.hub.db.ratings import add_rating
from plotcam.hub.db.store import Store
from plotcam.hub.web.charts import short_date
from plotcam.hub.web.report.methods import idc_methods
from tests.support.browser import DESKTOP
from tests.support.idc_ratings import add_idc_rating
from tests.support.pages import NOW, jpeg, lay_out
from tests.support.seasons import LAST_DAY, grow_trial
from tests.support.trial import exported

REPORT = "/api/v1/downloads/report"
STORM_DAY = LAST_DAY - timedelta(days=2)


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("season"), now=lambda: NOW) as store:
        grow_trial(store, 8, 3, 12, storm_days=[9], slots_apart=2)
        yield store


@pytest.fixture
def season(grown, store):
    """Fills `store`, and gives the ranking's genotypes."""
    grown.connection().backup(store.connection())
    return ranking_of(store).treatments[0].genotypes


def hold_day(store, plot, day=LAST_DAY, hours=(12, 13, 14)):
    shots = [shot for shot in views.plot_day(store, plot, day) if shot.at.hour - 4 in hours]
    for shot in shots:
        store_frame(store, shot.camera, shot.capture, jpeg(), fetched=False)
    return shots


def headings(html):
    return [" ".join(text.split()) for text in re.findall(r"<h2[^>]*>(.*?)</h2>", html, re.DOTALL)]


def test_the_button_saves_a_whole_report_that_loads_nothing(season, store, visit, tmp_path):
    plots = {plot.genotype: plot.id for plot in layout(store)}
    for line in (season[0], season[-1]):
        for shot in hold_day(store, plots[line.genotype]):
            add_rating(store, shot.id, "<b>Ana</b>", round(shot.wilt))
    page = visit("/ranking", device=DESKTOP)
    with page.expect_download() as download:
        page.get_by_role("link", name="Report").click()
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(saved.as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [saved.as_uri()]
    assert headings(saved.read_text())[1:] == [
        "All plots",
        "Season traits",
        "Midday wilt through the season",
        "Response to dry air",
        "The field",
        "The field&#39;s trend",
        "The best and the worst lines",
        "How complete the data are",
        "The model against the raters",
        "Methods",
    ]
    names = [line.genotype for line in season]
    expect(page.locator(".ranks tbody th")).to_contain_text(names)
    expect(page.locator("figcaption b")).to_have_text([f"1. {names[0]}", f"8. {names[-1]}"])
    expect(page.locator("img").first).to_have_js_property("naturalWidth", 640)
    expect(page.locator(".chart").first.locator(".line")).to_have_count(8)
    expect(page.get_by_text("Rated by <b>Ana</b>")).to_be_visible()
    expect(page.get_by_text("by the model m1")).to_contain_text("35.18° N, 79.68° W")


def test_a_frame_that_was_excluded_is_not_shown(season, store, client):
    plots = {plot.genotype: plot.id for plot in layout(store)}
    for line in (season[0], season[-1]):
        hold_day(store, plots[line.genotype])
    assert "The best and the worst lines" in headings(client.get(REPORT).text)
    event = {"kind": "exclude", "start": str(LAST_DAY), "plot": plots[season[-1].genotype]}
    assert client.post("/api/v1/events", json=event).is_success
    assert "The best and the worst lines" not in headings(client.get(REPORT).text)


def test_photos_are_of_the_site_and_period_that_are_reported(store, client):
    plots = [(f"{site}{n}", n % 3, site) for site in "AB" for n in range(9)]
    lay_out(store, "plot,genotype,site\n" + "".join(f"{p},G{g},{s}\n" for p, g, s in plots))
    for days_ago, site in ((20, "A"), (19, "B"), (1, "A")):
        for n in range(9):
            score, at = 1 + n % 3 + n / 30, NOW - timedelta(days=days_ago)
            photo = {"model": "idc-1", "photo": jpeg(), "score": score, "taken_at": at}
            add_idc_rating(store, f"{site}{n}", round(score), **photo)
    until = (NOW - timedelta(days=10)).date()
    html = client.get(REPORT, params={"site": "a", "until": str(until)}).text
    captions = re.findall(r"<figcaption>(.*?)</figcaption>", html, re.DOTALL)
    first_visit = short_date(NOW - timedelta(days=20))
    assert len(captions) == 2
    assert all(re.search(rf"lot A\d.*{first_visit}", one, re.DOTALL) for one in captions)


def test_the_command_reports_on_a_period_and_a_trait(season, store, tmp_path):
    def report(*options):
        return CliRunner().invoke(hub, ["report", "--data-dir", str(store.data_dir), *options])

    out = tmp_path / "new/report.html"
    assert report("--out", str(out), "--trait", "vpd_slope", "--since", "2026-08-05").exit_code == 0
    assert "from 2026-08-05 to 2026-08-10" in out.read_text()
    assert headings(out.read_text())[0].startswith("Rise of wilt")
    assert "nothing to report" in str(report("--out", str(out), "--since", "2026-08-20").exception)
    assert "an .html file" in str(report("--out", str(tmp_path / "report.pdf")).exception)


def test_a_hub_with_only_chlorosis_has_a_report(store, client):
    assert "nothing to report" in client.get(REPORT).text
    lay_out(store, "plot,genotype\n" + "".join(f"{n},<i>{n % 3}\n" for n in range(9)))
    for n in range(9):
        score = 1 + n % 3 + n / 30
        add_idc_rating(store, str(n), round(score), model="idc-1", photo=jpeg(), score=score)
    html = client.get(REPORT).text
    assert headings(html)[1:] == ["All plots", "The best and the worst lines", "Methods"]
    assert "&lt;i&gt;0" in html
    assert "<i>0" not in html
    assert "Report" in client.get("/idc/ranking").text


@pytest.mark.parametrize(("scale", "is_converted"), [("1-9", True), ("1-5", False), (None, False)])
def test_the_methods_say_that_ratings_by_eye_were_converted(store, client, scale, is_converted):
    lay_out(store, "plot,genotype\n1,A\n")
    add_idc_rating(store, "1", 3, scale=scale)
    html = client.get(REPORT).text
    assert "was rated by eye." in html
    assert (f"scale of {scale} were converted in proportion to 1 (green)" in html) == is_converted


def test_the_methods_name_the_covariates(store):
    lay_out(store, "plot,genotype,stand\n" + "".join(f"{n},G{n % 4},{n % 5}\n" for n in range(16)))
    for n in range(16):
        add_idc_rating(store, str(n), 1 + n % 4 + n % 3 / 4)
    assert "adjusted for stand." in idc_methods(
        store, ranking_of(store, "idc", covariates=["stand"])
    )
    assert "also adjusted" not in idc_methods(store, ranking_of(store, "idc"))


def test_wilt_with_no_layout_or_weather_has_a_report(store, client):
    grow_trial(store, 2, 1, 2, with_weather=False, slots_apart=4)
    store.write("DELETE FROM plots")
    html = client.get(REPORT).text
    assert "no temperature and humidity" in html
    assert "import the trial&#39;s layout" in html


def test_the_ranking_page_takes_a_season_trait(season, client):
    page = client.get("/ranking?trait=vpd_threshold_kpa").text
    assert "those with the highest values" in page
    assert " of 24 plots, over 12 days" in page


def test_a_plots_page_marks_the_storm_and_plays_the_day(season, store, visit):
    shots = hold_day(store, "1", STORM_DAY, hours=(12, 15))
    page = visit(f"/plot?id=1&day={STORM_DAY}")
    expect(page.locator("rect.storm")).to_have_count(2)  # on the day's curve, and the season's
    expect(page.locator(".figures")).to_contain_text("midday VPD")
    page.get_by_role("button", name="Play the day's 4 frames").tap()
    expect(page.locator("#time-lapse figcaption")).to_have_text(re.compile(r"15:\d\d.*not counted"))
    expect(page.locator("#play")).to_have_attribute("aria-pressed", "false")
    expect(page.locator("#time-lapse img")).to_have_attribute(
        "src", re.compile(f"/{shots[-1].id}/")
    )
    expect(page.locator("#playhead")).to_have_attribute("visibility", "visible")


def test_the_set_up_page_takes_weather_and_asks_for_a_missing_zone(store, visit):
    page = visit("/setup")
    form, content = page.locator("#weather"), b"time,T\n2026-08-10 13:00,86\n"
    file = {"name": "mast.dat", "mimeType": "text/plain", "buffer": content}
    form.get_by_label("Weather file").set_input_files(file)
    form.get_by_text("More options").tap()
    form.get_by_label("air_c").fill("T:degF")
    form.get_by_role("button", name="Import").tap()
    expect(form).to_contain_text("which time zone its clock keeps")
    form.get_by_label("The file's clock").fill("UTC-5")
    form.get_by_role("button", name="Import").tap()
    expect(page.locator("#imports")).to_contain_text("1 weather row")
    assert [row["air_c"] for row in exported(store, "weather")] == [30]
