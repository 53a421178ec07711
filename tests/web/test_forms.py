"""Each action happens once, or the page says that it did not."""

import asyncio
import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect
from starlette.staticfiles import StaticFiles

from plotcam.hub.db.assignments import assignments
from plotcam.hub.db.events import events
from plotcam.hub.db.plots import layout
from plotcam.hub.web import Access, serving
from tests.support.browser import FAULTS, PASSWORD, double_tap, lose_one_reply, sign_in
from tests.support.pages import LAST_DAY, NOW, lay_out
from tests.support.trial import DAY, NOON, exported


def diary(page, kind, day=DAY, **fields):
    """Fill in the diary's form, and return its button."""
    form = page.locator("#diary")
    form.get_by_label("What").select_option(kind)
    for label, value in {"Start": day, **fields}.items():
        form.get_by_label(label).fill(str(value))
    return form.get_by_role("button", name="Log it")


def test_a_double_tap_sends_once_and_a_reload_sends_nothing(visit, store, trial):
    page, posts = visit("/setup"), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    double_tap(diary(page, "rain"))
    expect(page.locator("#diary")).to_contain_text("Saved.")
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"plot,genotype\n1,Other\n"}
    page.get_by_label("Layout file").set_input_files(file)
    page.locator("#layout").get_by_role("button", name="Import").tap()
    expect(page.locator("#imports")).to_contain_text("Nothing is stored yet")
    double_tap(page.get_by_role("button", name="Go ahead"))
    expect(page.locator("#imports")).to_contain_text("Saved.")
    page.wait_for_load_state()
    assert page.reload().ok
    expect(page.get_by_text("Saved.")).to_have_count(0)
    assert (len(posts), len(events(store)), layout(store)[0].genotype) == (3, 1, "Other")
    assert page.goto("/setup/layout").url.endswith("/setup")


def test_a_double_tap_sends_once_though_the_pages_script_is_late(visit, store, trial, monkeypatch):
    async def slowly(files, path, scope, get_response=StaticFiles.get_response):
        await asyncio.sleep(2 if path == "forms.js" else 0)
        return await get_response(files, path, scope)

    page, posts = visit("/"), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    monkeypatch.setattr(StaticFiles, "get_response", slowly)
    page.goto("/setup", wait_until="commit")
    double_tap(diary(page, "rain"))
    expect(page.locator("#diary")).to_contain_text("Saved.")
    assert (len(posts), len(events(store))) == (1, 1)


def test_a_retry_after_a_lost_reply_is_answered_as_the_first_was(visit, store, trial):
    page = visit("/setup")
    diary(page, "rain").tap()
    lose_one_reply(page, "**/remove")
    page.get_by_label("Remove this entry of 10 Aug").tap()
    expect(page.locator("#refusal")).to_contain_text("cannot be reached")
    assert events(store) == []
    page.get_by_label("Remove this entry of 10 Aug").tap()
    expect(page.get_by_text("Removed.")).to_be_visible()


def test_a_session_outlasts_a_restart_and_ends_on_the_server_at_signing_out(browser, store, trial):
    access = Access(password=PASSWORD)
    with browser.new_context() as context:
        with serving(store, 0, access) as url:
            page = context.new_page()
            page.goto(f"{url}/setup")
            sign_in(page)
            diary(page, "rain")
        with serving(store, int(url.rpartition(":")[2]), access):
            page.get_by_role("button", name="Log it").click()
            expect(page.get_by_text("Saved.")).to_be_visible()
            cookies, other = context.cookies(), context.new_page()
            other.goto(url)
            other.on("dialog", lambda dialog: dialog.accept())
            other.get_by_label("Sign out").click()
            expect(other.get_by_text("You are signed out.")).to_be_visible()
            other.go_back()
            expect(other.get_by_role("heading")).to_have_text("Sign in")
            context.add_cookies(cookies)
            diary(page, "note", LAST_DAY).click()
            expect(page.locator("#refusal")).to_contain_text("signed out, so nothing was saved")
            sign_in(other)
            page.get_by_role("button", name="Log it").click()
            expect(page.locator("#diary li").first).to_contain_text("Note")
    assert [one.kind for one in events(store)] == ["rain", "note"]


def test_back_after_a_mistyped_password_leads_to_a_page(visit, store, trial):
    page = visit("/plot?id=3", Access(password=PASSWORD, names=["hub.test"]))
    page.get_by_label("password").fill("a slip")
    page.get_by_role("button", name="Sign in").tap()
    expect(page.locator("#refusal")).to_have_text("That is not the password.")
    sign_in(page)
    page.go_back()
    expect(page.locator("h1")).to_have_text("Plot 3")


def test_a_mistyped_name_is_refused_and_the_form_stays_as_typed(visit, store, trial):
    lay_out(store, "plot\n103\n")
    page = visit("/setup")
    form = page.locator("#cameras")
    for camera, plot, cause in [
        ("cam-1", "1-03", "no plot '1-03', but there is '103'"),
        ("cam-1", "999", "layout has no plot '999'"),
        ("Cam-1", "103", "no camera 'Cam-1', but there is 'cam-1'"),
        ("cam-71", "103", "never heard of a camera 'cam-71'"),
    ]:
        form.get_by_label("Camera").fill(camera)
        form.get_by_label("Plot").fill(plot)
        form.get_by_role("button", name="Assign").tap()
        expect(form.get_by_role("alert")).to_contain_text(cause)
    assert (assignments(store), page.evaluate(FAULTS)) == ([], [])
    form.get_by_label("This name is new").check()
    form.get_by_role("button", name="Assign").tap()
    expect(form).to_contain_text("cam-71 is on plot 103 from the season's start")
    form.get_by_label("Camera", exact=True).fill("cam-72")
    form.get_by_role("button", name="Assign", exact=True).tap()
    expect(form.locator(".notice")).to_have_text(re.compile("^There is no camera 'cam-72'"))


def test_taken_down_means_from_now(client, store, trial):
    client.post("/setup/cameras", data={"camera": "cam-1", "plot": "2"})
    assert "taken down from now" in client.post("/setup/cameras", data={"camera": "cam-1"}).text
    assert [(one.plot, one.since) for one in assignments(store)] == [("2", None), (None, NOW)]


def test_a_camera_that_is_put_back_needs_a_time(client, store, trial):
    def assign(**form):
        return client.post("/setup/cameras", data={"camera": "cam-1", **form}).text

    assert "taken down from 2026-08-11 08:00." in assign(since="2026-08-11T08:00")
    assert "taken down on 2026-08-11 08:00, so say since when" in assign(plot="2")
    assert [one.plot for one in assignments(store)] == [None]
    assert "on plot 2 from 2026-08-12 08:00." in assign(plot="2", since="2026-08-12T08:00")
    assert "start, but a later assignment takes over on 2026-08-11 08:00" in assign(plot="3")


def test_an_exclusion_lasts_whole_days_and_says_if_it_matches_nothing(visit, store, trial):
    page = visit("/setup")
    diary(page, "exclude", Plot="1").tap()
    expect(page.locator("#diary li small")).to_have_text("10 Aug")
    diary(page, "exclude", DAY + timedelta(1), End=LAST_DAY, Plot="2").tap()
    expect(page.locator("#diary li small").first).to_have_text("11 Aug to 12 Aug")
    excluded = [(one["plot"], one["day"].day) for one in exported(store, "days") if one["note"]]
    assert excluded == [("1", 10), ("2", 11), ("2", 12)]
    diary(page, "exclude", DAY.replace(month=7)).tap()
    expect(page.locator("#diary")).to_contain_text("excludes no reading")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"until": "2026-08-11"}, "until: no such key"),
        ({"plot_id": "1"}, "plot_id: no such key"),
        ({"start": "2026-08-10T00:00"}, "timezone"),
        ({"plot": "1", "treatment": "dry"}, "not of the treatment"),
    ],
)
def test_the_api_refuses_an_event_that_is_not_what_was_meant(client, store, trial, fields, cause):
    lay_out(store, "plot,treatment\n2,dry\n")
    body = {"kind": "exclude", "start": NOON.isoformat(), **fields}
    assert cause in client.post("/api/v1/events", json=body).json()["detail"]
    assert events(store) == []


@pytest.mark.parametrize("fields", [{"start": NOON.isoformat()}, {"start": "2026-08-10"}])
def test_the_api_excludes_one_day_and_logs_it_once(client, store, trial, fields):
    for _ in range(2):
        assert client.post("/api/v1/events", json={"kind": "exclude", **fields}).is_success
    assert [one.end.isoformat() for one in events(store)] == ["2026-08-11T04:00:00+00:00"]


def test_a_download_that_fails_says_why(visit, store, trial):
    page = visit("/ranking")
    download = page.get_by_role("link", name="Ranking as CSV")
    with page.expect_download():
        download.tap()
    download.evaluate("link => link.search = 'model=gone'")
    download.tap()
    expect(page.get_by_text("the model 'gone'")).to_be_visible()
    page.get_by_role("link", name="Go back").tap()
    expect(page.locator("h1")).to_have_text("Ranking")


def test_a_wrong_year_is_refused_on_the_page_and_in_the_api_until_it_is_confirmed(client, trial):
    page = "tick “This date is meant”"
    for path, way, body in (
        ("/setup/cameras", page, {"data": {"camera": "cam-1", "since": "2025-08-11T12:00"}}),
        (
            "/setup/diary",
            page,
            {"data": {"kind": "rain", "start": "2026-08-11", "end": "2027-08-11"}},
        ),
        (
            "/api/v1/assignments",
            "set is_date_meant",
            {"json": {"camera": "cam-2", "plot": None, "since": "2025-08-11T12:00Z"}},
        ),
        (
            "/api/v1/events",
            "set is_date_meant",
            {"json": {"kind": "rain", "start": "2025-08-11", "end": "2026-08-11"}},
        ),
    ):
        refusal = client.post(path, **body).json()["detail"]
        assert re.search(f"check the years?. If you mean it, {way}", refusal)
        next(iter(body.values()))["is_date_meant"] = True
        assert client.post(path, **body).is_success
