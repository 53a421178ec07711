"""The settings on a camera's page, and who lags on the table of cameras."""

import pytest
from playwright.sync_api import expect

from plotcam.core.protocol.messages import Health, SettingsReport
from plotcam.core.protocol.settings import Settings
from plotcam.core.software import versions
from plotcam.hub.db.cameras import record_status
from plotcam.hub.rollout import Deployments
from plotcam.hub.settings import change_settings
from tests.support.trial import status


@pytest.fixture
def plan(store):
    """Returns what the hub has planned for a camera."""
    deployments = Deployments(store.data_dir)
    deployments.public_key()
    for camera in ("cam-1", "cam-2"):
        record_status(store, status(camera=camera, settings=SettingsReport()))
    return lambda camera="cam-1": deployments.roster().settings_of(camera)


def test_settings_are_saved_answered_and_undone_on_a_phone(visit, store, plan):
    page = visit("/camera?name=cam-1")
    panel = page.locator("#settings")
    page.get_by_label("Interval").fill("5")
    page.get_by_label("Rotation").select_option("180")
    page.get_by_label("Views").fill("<i>=0,0,0.5,1; 102=0.5,0,1,1")
    page.get_by_label("Stay awake").fill("2")
    page.get_by_role("button", name="Save").click()
    expect(panel).to_contain_text("from 60 to 3600")

    page.get_by_label("Interval").fill("600")
    page.get_by_role("button", name="Save").click()
    expect(panel.locator(".tag")).to_have_text("waiting")
    expect(panel).to_contain_text("stay awake until")
    saved = plan().settings
    assert (saved.interval_s, saved.rotate_deg, saved.views[0].plot) == (600, 180, "<i>")
    assert plan("cam-2").settings == Settings()

    record_status(store, status(settings=SettingsReport(serial=plan().serial)))
    page.get_by_role("button", name="Save").click()
    expect(panel).to_contain_text("Nothing was changed")
    expect(panel.locator(".tag")).to_have_text("in force")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_role("button", name="Undo the last change").click()
    expect(panel).to_contain_text("taken back")
    assert plan().settings == Settings()


def test_a_page_that_was_left_open_puts_nothing_back(client, store, plan):
    change_settings(store, {"interval_s": "600"}, ())
    for path in ("/camera/settings", "/camera/settings/undo"):
        answer = client.post(path, data={"camera": "cam-1", "serial": 0})
        assert "reload it" in answer.json()["detail"]
    assert plan().settings.interval_s == 600


def test_the_table_shows_who_lags_in_software_or_settings(client, store, plan):
    change_settings(store, {"interval_s": "600"}, ())
    taken = SettingsReport(serial=plan().serial)
    record_status(store, status(camera="cam-1", settings=taken, health=Health(versions=versions())))
    record_status(store, status(camera="cam-2", health=Health(versions={"plotcam": "0.1.0"})))

    heading, _, current, lagging = client.get("/cameras").text.split("<tr>")

    assert "these do not: cam-2." in heading
    assert ("lags" in current, "settings" in current) == (False, False)
    assert ("lags" in lagging, "settings waiting" in lagging) == (True, True)
