"""The IDC pages, as someone with a phone or a folder of photos uses them."""

import csv

import pytest
from playwright.sync_api import expect

from plotcam.hub.db.idc_ratings import idc_ratings
from plotcam.hub.web import Access
from tests.support.browser import DESKTOP, FAULTS, PASSWORD
from tests.support.pages import lay_out
from tests.support.scenes import chart, file_bytes, lit, pasted, soil, with_plant

GROUND = soil((300, 400))


def photo(name, hue_deg, minutes, light=1):
    content = file_bytes(lit(with_plant(GROUND, {hue_deg: 1}), light), minutes)
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


def filed(store):
    return [(one.file, one.plot) for one in idc_ratings(store)]


def expect_plots(page, *plots):
    for field, plot in zip(page.locator(".batch input").all(), plots, strict=True):
        expect(field).to_have_value(plot)


def retype(page, name, plot):
    with page.expect_response("**/idc/batch?*"):
        page.get_by_label(f"Plot of {name}").fill(plot)
        page.keyboard.press("Enter")
    expect(page.locator("#keep")).to_be_enabled()


@pytest.fixture
def page(visit, store):
    lay_out(store, "plot\n" + "".join(f"{plot}\n" for plot in range(101, 107)))
    return visit("/idc")


def test_a_chlorosis_walk_from_a_phone_over_plain_http(visit, store):
    lay_out(store, "plot,row,column\n11,1,1\n12,1,2\n21,2,1\n22,2,2\n")
    page = visit("/idc", Access(password=PASSWORD, names=["hub.test"]))
    assert not page.evaluate("isSecureContext")
    page.get_by_label("password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").tap()
    plot, outcome = page.get_by_label("Plot to photograph"), page.locator("#outcome")
    expect(plot).to_have_value("11")
    page.wait_for_load_state()

    def shoot(picture, minutes, says):
        expect(page.locator("#take")).to_be_enabled()
        file = {
            "name": "image.jpg",
            "mimeType": "image/jpeg",
            "buffer": file_bytes(picture, minutes),
        }
        page.get_by_label("Take a photo").set_input_files(file)
        expect(outcome).to_contain_text(says)

    shoot(pasted(soil(), chart(70)), 0, "chart was read")
    shoot(with_plant(soil(), {100: 1}), 1, "Plot 11 rated 1.")
    shoot(soil(), 2, "Not rated.")
    expect(plot).to_have_value("12")
    shoot(with_plant(soil(), {45: 1}), 30, "Plot 12 rated 5. The chart is 30 minutes old")
    expect(plot).to_have_value("22")
    expect(page.get_by_alt_text("The canopy")).to_have_js_property("naturalWidth", 800)
    assert page.locator("#graph circle title").all_text_contents() == ["11", "12"]
    page.get_by_label("Discard this rating").tap()
    expect(plot).to_have_value("12")
    page.get_by_role("link", name="Table").tap()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").tap()
    [row] = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["plot"], float(row["rating"])) == ("11", 1)


def test_a_photo_goes_to_the_chosen_plot_and_can_be_moved(page, store):
    name = "104_idc_2026-06-20 12_00_00.jpg"
    page.get_by_label("Plot to photograph").fill("105")
    page.get_by_label("Pick photos").set_input_files(photo(name, 64, 0))
    expect(page.locator("#outcome")).to_contain_text("The photo itself names plot 104.")
    expect(page.locator("#result h2")).to_have_text("Plot 105 2 to 5")
    expect(page.locator("#result")).to_contain_text("anchored on nothing")
    assert page.evaluate(FAULTS) == []
    page.get_by_role("button", name="Move it to 104").tap()
    expect(page.locator("#result h2")).to_contain_text("Plot 104")
    page.get_by_label("Move to plot").fill("102")
    page.get_by_role("button", name="Move", exact=True).tap()
    expect(page.get_by_label("Plot to photograph")).to_have_value("103")
    assert filed(store) == [(name, "102")]


def test_the_walk_ends_after_its_last_plot(page):
    plot = page.get_by_label("Plot to photograph")
    plot.fill("106")
    page.get_by_label("Take a photo").set_input_files(photo("image.jpg", 100, 0))
    expect(page.get_by_text("The walk has ended")).to_be_visible()
    page.goto("/idc")
    expect(plot).to_have_value("")
    page.get_by_role("link", name="Start a new walk").tap()
    expect(plot).to_have_value("101")


def test_a_dropped_folder_is_listed_in_capture_order_and_corrected(visit, store, tmp_path):
    lay_out(store, "plot\np1\np2\np3\np4\np5\n")
    folder = tmp_path / "photos"
    (folder / "more").mkdir(parents=True)
    beside = pasted(with_plant(soil(), {100: 1}, (0.7, 0.5), 0.25), chart(45), (150, 30))
    (folder / "z.jpg").write_bytes(file_bytes(beside, 0))
    for minutes, name in enumerate(["more/b.JPG", "a.jpg", "c.jpg"], 1):
        (folder / name).write_bytes(file_bytes(with_plant(soil(), {100: 1}), minutes))
    (folder / "notes.txt").write_text("not a photo")
    page = visit("/idc?plot=p2", device=DESKTOP)
    page.get_by_label("in walking order from").check()
    devtools = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 99, "y": 99, "data": dragged})
    expect(page.locator("#tally")).to_have_text("To keep: 3. Charts: 1. Left out: 0.")
    expect(page.get_by_text("A chart beside a plant")).to_be_visible()
    expect_plots(page, "", "p2", "p3", "p4")
    assert filed(store) == []
    page.wait_for_load_state()
    retype(page, "a.jpg", "")
    expect_plots(page, "", "p2", "", "p3")
    retype(page, "a.jpg", "p4")
    expect_plots(page, "", "p2", "p4", "p5")
    page.get_by_role("button", name="Keep 3 ratings").click()
    expect(page.get_by_text("The walk has ended")).to_be_visible()
    assert filed(store) == [("b.JPG", "p2"), ("a.jpg", "p4"), ("c.jpg", "p5")]
    assert {one.anchor for one in idc_ratings(store)} == {"chart"}


def test_a_picked_folder_guesses_no_plots(page, store, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for minutes, name in enumerate(["102-p.jpg", "103 a.jpg", "IMG_7.jpg", "106-2.jpg"]):
        (folder / name).write_bytes(photo(name, 100, minutes)["buffer"])
    page.locator("#folder").set_input_files(folder)
    expect(page.locator("#tally")).to_have_text("To keep: 3. Charts: 0. Left out: 1.")
    expect(page.get_by_alt_text("102-p.jpg")).to_have_js_property("naturalWidth", 240)
    assert page.evaluate(FAULTS) == []
    page.get_by_label("Plot of IMG_7.jpg").fill("999")
    page.keyboard.press("Enter")
    expect(page.locator("#trouble")).to_have_text("The layout has no plot '999'.")
    expect(page.locator("#keep")).to_be_disabled()
    page.get_by_role("link", name="Ranking", exact=True).last.tap()
    page.get_by_role("link", name="check the list of 4 photos").tap()
    page.get_by_role("button", name="Keep 3 ratings").tap()
    expect(page.locator("#result h2")).to_contain_text("Plot 106")
    assert [plot for _, plot in filed(store)] == ["102", "103", "106"]


def test_a_slow_reply_does_not_break_into_the_next_plot_that_is_typed(page, store):
    photos = [photo(f"{name}.jpg", 100, minutes) for minutes, name in enumerate("ab")]
    with page.expect_navigation():
        page.get_by_label("Pick photos").set_input_files(photos)
    held = []
    page.route("**/idc/batch?*", lambda route: held.append(route), times=1)
    with page.expect_request("**/idc/batch?*"):
        page.get_by_label("Plot of a.jpg").fill("101")
        page.get_by_label("Plot of b.jpg").press_sequentially("10")
    while not held:
        page.wait_for_timeout(20)
    with page.expect_request_finished():
        held[0].continue_()
    page.wait_for_timeout(200)  # for the page to do its worst
    page.keyboard.type("5")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Keep 2 ratings").tap()
    expect(page.locator("#result h2")).to_contain_text("Plot 105")
    assert filed(store) == [("a.jpg", "101"), ("b.jpg", "105")]


def test_a_batch_that_is_cut_off_says_what_is_unsent(page, store):
    def lose_reply(route):
        route.fetch()
        route.fulfill(status=408)

    page.route("**/api/v1/idc/batch?name=c.jpg*", lose_reply)
    page.get_by_label("in walking order from").check()
    photos = [photo(f"{name}.jpg", 100, minutes) for minutes, name in enumerate("abcd")]
    page.get_by_label("Pick photos").set_input_files(photos)
    expect(page.locator("#unsent li")).to_have_text(["c.jpg", "d.jpg"])
    reopened = page.context.new_page()
    reopened.goto("/idc")
    expect(reopened.locator("#unsent")).to_contain_text("2 photos were not sent")
    page.unroute_all()
    page.get_by_role("button", name="Send the rest").tap()
    page.get_by_role("button", name="Keep 4 ratings").tap()
    expect(page.locator("#result h2")).to_contain_text("Plot 104")
    expect(page.locator("#unsent")).to_be_hidden()
    assert [plot for _, plot in filed(store)] == ["101", "102", "103", "104"]


def test_a_healthy_plot_is_named_on_the_page(page, store):
    hues_deg = {101: 89, 102: 74, 103: 64, 104: 74}
    warm = [photo(f"{plot}.jpg", hue, plot, (1.1, 1, 0.9)) for plot, hue in hues_deg.items()]
    page.get_by_label("Pick photos").set_input_files(warm)
    page.get_by_role("button", name="Keep 4 ratings").tap()
    expect(page.locator("#result")).to_contain_text("anchored on the walk's middle")
    page.get_by_label("A healthy plot").fill("101")
    page.get_by_role("button", name="Anchor on it").tap()
    expect(page.locator("#balance")).to_contain_text("on a healthy plot: 4.")
    assert [one.rating for one in idc_ratings(store)] == [1, 2, 3, 2]
    expect(page.get_by_label("Plot to photograph")).to_have_value("105")
    page.get_by_label("Stop taking plot 101 as healthy").tap()
    expect(page.locator("#balance")).to_contain_text("on the walk's middle: 4.")


def test_on_a_phone_the_table_has_dates_and_whole_ids(visit, store, client):
    plot = "AMES-2026-IDC-10104"
    client.post(f"/api/v1/idc/photos?name=a.jpg&plot={plot}", content=photo("", 64, 0)["buffer"])
    page = visit("/idc/table")
    expect(page.get_by_role("rowheader").get_by_text("12:00")).to_be_in_viewport(ratio=1)
    lines = page.get_by_role("link", name=plot).evaluate(
        """(link) => {
            const text = new Range();
            text.selectNodeContents(link);
            return text.getClientRects().length;
        }"""
    )
    assert lines == 1
    assert page.evaluate(FAULTS) == []
