"""The pages as a person uses them, in Chromium."""

import csv
import re

from playwright.sync_api import expect

from plotcam.core.protocol.link import Broker
from plotcam.core.protocol.messages import FrameHeader, Request, decode, encode_frame
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.events import events
from plotcam.hub.db.ratings import add_rating
from plotcam.hub.rating.fetching import set_budget
from plotcam.hub.rating.given import ratings
from plotcam.hub.service import collecting
from plotcam.hub.trial.assignments import assign
from plotcam.hub.trial.events import log_event
from tests.support.browser import DESKTOP, FAULTS
from tests.support.idc_ratings import add_idc_rating
from tests.support.mosquitto import wait_until
from tests.support.pages import PAGES, hold_frames, jpeg, lay_out, record
from tests.support.trial import DAY, NOON, day_of_readings, status


def test_every_page_fits_a_phone_is_labelled_and_loads_only_from_the_hub(visit, store, trial):
    for shot in hold_frames(store, 3):
        add_rating(store, shot.id, "Ben", 2)
    add_idc_rating(store, "1", 2, yellow_pct=40, brown_pct=1, hue_deg=80, model="m", photo=jpeg())
    assign(store, "cam-1", "1")
    log_event(store, "rain", NOON, amount_mm=12)
    page = visit("/")
    hub, requested = page.url, []
    page.on("request", lambda request: requested.append(request.url))
    for path in PAGES:
        assert page.goto(path).ok
        assert page.evaluate(FAULTS) == [], path
    assert [url for url in requested if not url.startswith(hub)] == []


def test_the_time_control_recolours_the_map_and_carries_over_to_other_days(visit, store):
    record_status(store, status())
    readings = day_of_readings(lambda hours: 4.0 if abs(hours) < 2 else 0.0)
    record(store, readings + day_of_readings(1.0, DAY.replace(day=11), len(readings) + 1))
    page = visit(f"/?day={DAY}", device=DESKTOP)
    tile = page.locator("#map .plot")
    expect(tile).to_have_css("background-color", "rgb(68, 15, 104)")
    expect(tile).to_have_css("color", "rgb(255, 255, 255)")
    page.get_by_role("slider").fill(str(8 * 3600))
    expect(tile).to_have_attribute("aria-label", "p1: 0.0")
    expect(page.locator("#clock")).to_have_text("08:00")
    page.get_by_label("The day after").click()
    expect(tile).to_have_attribute("aria-label", "p1: 1.0")
    expect(page.locator("#clock")).to_have_text("08:00")
    page.get_by_label("Show").select_option("hours_wilted")
    expect(tile).to_have_attribute("aria-label", "p1: 0.0 h")
    tile.click()
    expect(page.get_by_role("heading", name="Wilt on Tue 11 Aug 2026")).to_be_visible()


def test_1700_plots_fit_a_phone_and_can_be_made_large_enough_to_tap(visit, store):
    lines = "".join(f"{n},{n // 50},{n % 50}\n" for n in range(1700))
    lay_out(store, f"plot,row,column\n{lines}")
    page = visit("/")
    last = page.locator("#map .plot").last
    assert last.bounding_box()["x"] < 360
    page.get_by_label("Large plots").check()
    assert min(last.bounding_box()[side] for side in ("width", "height")) >= 44
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_frame_is_fetched_from_its_camera_on_request(visit, store, trial, broker, connect):
    camera = connect(broker.url, "plotcam/sandhills/cam-1/request")
    with collecting(store, Broker(broker.url)) as live:
        assert live.subscribed.wait(60)
        page = visit("/plot?id=1")
        page.get_by_role("button", name="Fetch the frame").tap()
        expect(page.get_by_text("Waiting for cam-1")).to_be_visible()
        request = decode(wait_until(lambda: camera.payloads("request"))[0], Request)
        header = FrameHeader(request=request.id, capture=request.captures[0])
        camera.publish("plotcam/sandhills/cam-1/frame", encode_frame(header, jpeg()))
        for picture in ("The camera's frame", "darker where it wilts"):
            expect(page.get_by_alt_text(picture)).to_have_js_property("naturalWidth", 640)


def test_users_text_stays_text(visit, store):
    ids = ["007", "5-27", "A_1", "=1+1", "<b>", "\"'><img src=x>", "a/b?c&d#e"]
    with (store.data_dir / "odd.csv").open("w") as file:
        csv.writer(file).writerows(
            [("plot", "genotype", "treatment"), *((id, id, id) for id in ids)]
        )
    page = visit("/setup")
    page.get_by_label("Layout file").set_input_files(file.name)
    page.locator("#layout").get_by_role("button", name="Import").tap()
    expect(page.get_by_text("Saved.")).to_be_visible()
    page.goto("/")
    assert page.locator("#map .plot span").all_text_contents() == ids
    for id, href in zip(
        ids, page.eval_on_selector_all("#map a", "a => a.map(one => one.href)"), strict=True
    ):
        page.goto(href)
        expect(page.locator("h1")).to_have_text(f"Plot {id}")
    odd = ids[5]
    log_event(store, "note", NOON, plot=odd, note=odd)
    add_idc_rating(store, odd, 2, yellow_pct=40, brown_pct=1, hue_deg=80, file=odd, model=odd)
    for path in ("/setup", "/idc", "/idc/table", "/idc/ranking", f"/rate?rater={odd}"):
        page.goto(path)
        assert odd in page.locator("main").text_content(), path
        assert page.locator("img[src=x]").count() == 0, path


def test_rating_by_key_and_tap_with_undo(visit, store, trial):
    set_budget(store, 0)
    hold_frames(store, 3)
    page = visit("/rate")
    page.get_by_label("Your name").fill("Ana")
    page.get_by_role("button", name="Start rating").tap()
    severe, frame = page.get_by_role("button", name="Severe"), page.get_by_alt_text("frame to rate")

    def is_at(count):
        expect(page.locator("#rated")).to_have_text(str(count))
        expect(severe).to_be_enabled()

    is_at(0)
    assert not re.search(r"G\d|cam-|\d\.\d", page.locator("main").text_content())
    page.keyboard.press("3")
    is_at(1)
    second = frame.get_attribute("src")
    severe.tap()
    is_at(2)
    page.keyboard.press("u")
    is_at(1)
    assert frame.get_attribute("src") == second
    page.keyboard.press("0")
    is_at(2)
    page.get_by_role("button", name="Skip").tap()
    expect(page.get_by_text("data budget is used up")).to_be_visible()
    assert [(one.rater, one.rating) for one in ratings(store)] == [("Ana", 3), ("Ana", 0)]
    assert f"/shots/{ratings(store)[1].shot_id}/" in second


def test_a_form_on_another_site_changes_nothing(visit, store, trial):
    page = visit("/setup")
    form = f"""<form method="post" action="{page.url}/diary"><input name="kind" value="exclude">
        <input name="start" value="2026-01-01T00:00"><button>Win a prize</button></form>"""
    page.route(
        "http://other.test/", lambda route: route.fulfill(content_type="text/html", body=form)
    )
    page.goto("http://other.test/")
    with page.expect_response("**/diary") as response:
        page.get_by_role("button").tap()
    assert response.value.status == 403
    assert events(store) == []
