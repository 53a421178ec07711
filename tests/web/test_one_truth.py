"""A page shows what the exports say."""

from datetime import timedelta

import numpy as np
from playwright.sync_api import expect

from plotcam.core.images import read_rgb
from plotcam.hub.analysis.ranking import refit_rankings
from plotcam.hub.analysis.refresh import refresh_days
from plotcam.hub.db.alerts import active_alerts
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.frames import store_frame
from plotcam.hub.db.recording import record_readings
from plotcam.hub.db.shots import nearest_shot
from plotcam.hub.trial.assignments import assign
from plotcam.hub.trial.events import log_event
from tests.support.pages import LAST_DAY, jpeg, record
from tests.support.trial import DAY, NOON, day_of_readings, exported, reading, status

SLOT = timedelta(minutes=15)


def test_the_map_and_curves_count_scores_as_the_traits_do(visit, store):
    record_status(store, status())
    for camera, plot, wilt in [(1, "a", 4.0), (2, "b", 1.0), (3, "b", 3.0), (4, "c", 2.0)]:
        assign(store, f"cam-{camera}", plot)
        record_readings(store, day_of_readings(wilt, camera=f"cam-{camera}"))
    log_event(store, "exclude", DAY, plot="a")
    assert [day["midday_mean"] for day in exported(store, "days")] == [None, 2.0, 2.0]
    page = visit("/")
    titles = page.eval_on_selector_all("#map .plot", "tiles => tiles.map(one => one.title)")
    assert titles == ["a: excluded", "b: 2.0", "c: 2.0"]
    expect(page.locator("#summary")).to_contain_text("Tied for worst, at 2.0: b, c.")
    page.goto("/plot?id=b")
    expect(page.locator("#frame")).to_contain_text("counts 2.0, the mean of cam-2 and cam-3")
    dots = page.eval_on_selector_all("#day-curve circle", "dots => dots.map(d => d.classList[0])")
    assert set(dots) == {"w20"}
    page.goto("/plot?id=a")
    expect(page.locator("#frame")).to_contain_text("not counted: excluded")


def test_an_exclusion_withdraws_its_alert(store):
    store.now = lambda: NOON + 4 * SLOT
    record_status(store, status())
    record(store, [reading(n + 1, NOON + n * SLOT, wilt=3.0) for n in range(4)])
    assert [alert.plot for alert in active_alerts(store)] == ["p1"]
    log_event(store, "exclude", DAY)
    refresh_days(store)
    assert active_alerts(store) == []


def test_a_plot_never_shows_a_frame_that_has_gone_to_another(client, store, trial):
    shot = nearest_shot(store, "1", NOON, 0)
    assign(store, "cam-1", "2")
    assign(store, "cam-2", "1")
    page = client.get(f"/plot?id=1&shot={shot.id}").text
    assert "Frame, 10 Aug, 13:15" in page
    assert "cam-1" not in page


def test_a_heat_map_leaves_grey_what_the_cameras_region_left_out(client, store):
    record(store, [reading(patches=[[3] * 6] * 7, region=(0, 0, 0.5, 1))])
    store_frame(store, "cam-1", "c1", jpeg())
    picture = read_rgb(client.get("/api/v1/shots/1/heat-map.jpg").content)
    colourfulness = np.ptp(picture[:400], axis=2)
    assert colourfulness[:, 340:].max() < 5 < 30 < colourfulness[:, :300].mean()


def test_slots_with_no_score_stand_off_the_scale_and_count_as_not_usable(visit, store):
    record_status(store, status())
    readings = day_of_readings(4.0)
    scored, dusk = len(readings), readings[-1].slot
    readings += [reading(100 + n, dusk + n * SLOT, quality="dark") for n in (1, 2, 3)]
    record(store, readings)
    page = visit("/plot?id=p1")
    expect(page.locator(".figures")).to_contain_text(f"{scored}/{scored + 3}")
    cross = page.locator("#day-curve text.unscored").first.bounding_box()
    assert (
        cross["y"] + cross["height"] < page.locator("#day-curve circle").first.bounding_box()["y"]
    )


def test_with_the_network_cut_the_slider_returns_to_the_time_of_the_colours(visit, store, trial):
    page = visit("/")
    page.context.set_offline(True)
    page.get_by_role("slider").fill(str(8 * 3600))
    expect(page.locator("#trouble")).to_contain_text("cannot be reached")
    expect(page.locator("#clock")).to_have_text("13:00")
    expect(page.get_by_role("slider")).to_have_value(str(13 * 3600))


def test_figures_that_are_being_made_again_say_so_and_refresh(visit, store, trial):
    page = visit(f"/plot?id=1&day={LAST_DAY}")
    log_event(store, "exclude", LAST_DAY, plot="1")
    page.reload()
    expect(page.get_by_text("being made again")).to_be_visible()
    refresh_days(store)
    expect(page.locator(".figures dd").first).to_have_text("\N{EN DASH}")
    refit_rankings(store)
    record(store, day_of_readings(3.0, DAY - timedelta(1), 1000, plot="1"))
    page.goto("/ranking")
    expect(page.get_by_text("being made again")).to_be_visible()
    before = page.locator("#ranking").text_content()
    refit_rankings(store)
    expect(page.get_by_text("being made again")).to_have_count(0)
    assert "of 72 plot-days" in before
    expect(page.locator("#ranking")).to_contain_text("of 73 plot-days")
