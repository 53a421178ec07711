import csv
import random
from collections import Counter
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from plotcam.core.metrics import agreement
from plotcam.hub.db import frames
from plotcam.hub.db.cameras import record_status
from plotcam.hub.db.ratings import add_rating
from plotcam.hub.db.shots import Shot
from plotcam.hub.exports.dataset import write_dataset
from plotcam.hub.rating.fetching import STOCK, budget, set_budget
from plotcam.hub.rating.given import ratings
from plotcam.hub.rating.next_frame import next_turn
from plotcam.hub.rating.picking import Frame, pick
from plotcam.hub.rating.review import review
from tests.support.browser import double_tap, lose_one_reply
from tests.support.pages import NOW, hold_frames, record
from tests.support.trial import NOON, reading, status


def shot(id, plot="p1", hours=0.0, wilt=1.0, doubt=0.5):
    at = NOON + timedelta(hours=hours)
    return Shot(id, "cam", f"c{id}", plot, at, "ok", wilt, wilt, wilt + doubt, "m1", False, True)


def answer(store, size_bytes):
    """Play the cameras: send every frame that was asked for."""
    for camera, captures in frames.waiting_captures(store).items():
        for capture in captures:
            frames.store_frame(store, camera, capture, bytes(size_bytes))


def rate_all(store, rater="Ana", most=1000, size_bytes=100_000):
    shown = []
    while len(shown) < most:
        turn = next_turn(store, rater)
        if turn.shot_id:
            shown.append(turn.shot_id)
            add_rating(store, turn.shot_id, rater, 1)
        elif turn.budget.waiting:
            answer(store, size_bytes)
        else:
            break
    return shown


def test_the_uncertain_come_first():
    pool = [shot(n, f"p{n}", doubt=doubt) for n, doubt in enumerate([0.2, 1.5, 0.7])]
    assert [one.id for one in pick(pool, [], 5)] == [1, 2, 0]


def test_picks_spread_over_plots_hours_and_scores_though_doubt_lies_in_one_corner():
    draw = random.Random(1)
    pool = []
    for id in range(1500):
        plot, hour = draw.randrange(10), draw.uniform(-6, 6)
        wilt = draw.choices(range(5), [70, 15, 8, 5, 2])[0]
        doubt = draw.random() + 2 * (plot == 0) + (hour > 4)
        pool.append(shot(id, f"p{plot}", 24 * draw.randrange(30) + hour, wilt, doubt))
    picked = pick(pool, [], 40)
    by_plot, by_score = Counter(one.plot for one in picked), Counter(one.wilt for one in picked)
    assert len(by_plot) == 10
    assert max(by_plot.values()) <= 8
    assert min(by_score[wilt] for wilt in range(5)) >= 4
    assert len({one.at.hour // 2 for one in picked}) >= 6


def test_a_near_copy_of_a_rated_frame_comes_last():
    pool = [shot(1, hours=0.25, doubt=2), shot(2, hours=24, doubt=0.1)]
    assert [one.id for one in pick(pool, [Frame.of(shot(0))], 2)] == [2, 1]


def test_the_first_turn_asks_different_cameras_for_a_stock_of_frames(store, trial):
    assert next_turn(store, "Ana").shot_id is None
    assert next_turn(store, "Ben").budget.waiting == STOCK
    assert len(frames.waiting_captures(store)) == STOCK


@pytest.mark.parametrize("size_bytes", [90_000, 250_000])
def test_a_days_fetching_stays_within_the_budget_and_resumes_the_next_day(store, trial, size_bytes):
    set_budget(store, 2_000_000)
    rate_all(store, size_bytes=size_bytes)
    assert 2_000_000 - size_bytes < budget(store).spent_bytes <= 2_000_000
    store.now = lambda: NOW + timedelta(hours=4)  # just past local midnight
    assert next_turn(store, "Ana").budget.waiting > 0


def test_a_budget_of_nothing_fetches_nothing(client, store, trial):
    client.post("/rate/budget", data={"megabytes": "0"})
    turn = next_turn(store, "Ana")
    assert (turn.budget.waiting, turn.budget.frames_left) == (0, 0)


def test_lost_cameras_and_frames_that_are_gone_are_not_asked_for(store):
    record_status(store, status())
    record_status(store, status(camera="cam-2", state="lost"))
    record(store, [reading(), reading(camera="cam-2", plot="p2")])
    next_turn(store, "Ana")
    assert frames.waiting_captures(store) == {"cam-1": ["c1"]}
    frames.fail_frame(store, "cam-1", "c1", "thinned away")
    assert next_turn(store, "Ana").budget.waiting == 0


def test_simulated_frames_are_neither_fetched_nor_shown_beside_real_ones(store):
    for camera in ("cam-1", "cam-2"):
        record_status(store, status(camera=camera))
    simulated = [reading(seq, camera="cam-2", plot="p2", simulated=True) for seq in (1, 2)]
    record(store, [reading(), *simulated])
    frames.store_frame(store, "cam-2", "c1", b"frame")
    assert next_turn(store, "Ana").shot_id is None
    assert frames.waiting_captures(store) == {"cam-1": ["c1"]}


def test_every_tenth_frame_is_a_repeat_of_one_long_past(store, trial):
    hold_frames(store, 40)
    shown = rate_all(store, most=25)
    repeats = [(shown.index(id), turn) for turn, id in enumerate(shown) if id in shown[:turn]]
    assert repeats == [(0, 9), (1, 19)]
    assert review(store).raters[0].with_self.count == 2


def test_a_second_rater_gets_the_same_frames_and_a_skipped_one_is_passed_over(store, trial):
    set_budget(store, 0)
    held = {one.id for one in hold_frames(store, 4)}
    assert set(rate_all(store, "Ana")) == set(rate_all(store, "Ben")) == held
    skipped = sorted(held)[1:]
    assert next_turn(store, "Cy", skipped).shot_id == min(held)


def test_a_skip_does_not_send_two_raters_through_different_frames(store, trial):
    set_budget(store, 0)
    hold_frames(store, 60)
    anas, skipped = set(rate_all(store, "Ana", most=20)), []
    for turn in range(15):
        shot_id = next_turn(store, "Ben", skipped).shot_id
        assert shot_id in anas
        if turn < 3:
            skipped.append(shot_id)
        else:
            add_rating(store, shot_id, "Ben", 1)


def test_a_rater_is_one_however_spelt_and_the_count_is_of_frames(client, store, trial):
    set_budget(store, 0)
    hold_frames(store, 20)
    for name in ("Ána Li", "ána  li"):
        rate_all(store, name, most=5)
    turn = next_turn(store, "ÁNA LI")
    assert (turn.rated, turn.last.was_repeat, review(store).overall.count) == (9, True, 9)
    assert [one.rater for one in review(store).raters] == ["Ána Li"]
    assert 'data-rater="Ána Li"' in client.get("/rate?rater=ána li").text


def test_a_repeat_never_changes_a_label(store, trial, tmp_path):
    [frame] = hold_frames(store, 1)
    for rater, grade in [("Ana", 1), ("Ben", 2), ("Ana", 0)]:
        add_rating(store, frame.id, rater, grade)
    write_dataset(store, tmp_path)
    [row] = csv.DictReader((tmp_path / "labels.csv").read_text().splitlines())
    assert (row["rating"], row["raters"]) == ("1", "2")


def test_a_rating_that_a_program_sends_twice_is_one(client, store, trial):
    body = {"rater": "Ana", "shot_id": 1, "rating": 1}
    assert len({client.post("/api/v1/ratings", json=body).json()["id"] for _ in range(2)}) == 1


def test_a_thumb_a_lost_reply_and_enter_each_rate_one_frame(visit, store, trial):
    set_budget(store, 0)
    hold_frames(store, 5)
    page = visit("/rate?rater=Ana")
    grades, count = page.locator(".grades button"), page.locator("#rated")
    expect(grades.first).to_be_enabled()
    double_tap(grades.first)
    expect(count).to_have_text("1")
    lose_one_reply(page, "**/ratings")
    grades.nth(1).tap()
    expect(page.locator("#trouble")).to_contain_text("cannot be reached")
    grades.nth(2).tap()
    expect(count).to_have_text("2")
    grades.nth(3).focus()
    for total in ("3", "4"):
        expect(grades.nth(3)).to_be_enabled()
        page.keyboard.press("Enter")
        expect(count).to_have_text(total)
    assert [one.rating for one in ratings(store)] == [0, 2, 3, 3]
    assert review(store).raters[0].with_self is None


def test_a_turn_gives_away_nothing_about_the_frame(client, store, trial):
    hold_frames(store, 1)
    turn = client.post("/api/v1/rating/turns", json={"rater": "Ana"}).json()
    assert turn["shot_id"]
    assert set(turn) == {"shot_id", "rated", "last", "budget"}


@pytest.mark.parametrize(
    "fault", [{"rating": 5}, {"rating": 1.5}, {"rater": " "}, {"shot_id": 10**9}]
)
def test_a_bad_rating_is_refused(client, store, trial, fault):
    body = {"rater": "Ana", "shot_id": 1, "rating": 1, **fault}
    assert client.post("/api/v1/ratings", json=body).is_client_error
    assert ratings(store) == []


@pytest.fixture
def rated(store):
    """The model reads plot `high` one too high, and `true` as the raters do."""
    wilts = [1.1, 1.9, 3.2, 0.2, 1.0, 2.4]
    record(
        store,
        [
            reading(seq, NOON + timedelta(hours=seq), wilt=wilt, plot="high" if seq < 4 else "true")
            for seq, wilt in enumerate(wilts, 1)
        ],
    )
    for id, rating in enumerate([0, 1, 2, 0, 1, 2], 1):
        add_rating(store, id, "Ana", rating)


def test_the_review_finds_the_biased_plot(client, store, rated):
    found = review(store)
    assert found.overall == agreement([0, 1, 2, 0, 1, 2], [1, 2, 3, 0, 1, 2])
    assert [(plot.plot, plot.bias) for plot in found.plots] == [("high", 1), ("true", 0)]
    assert f"<dd>{found.overall.kappa:.2f}</dd>" in client.get("/agreement").text


def test_repeats_measure_the_rater_and_leave_the_models_figures_alone(store, rated):
    before = review(store).overall
    add_rating(store, 1, "Ana", 0)
    add_rating(store, 2, "Ana", 4)
    found = review(store)
    assert found.overall == before
    assert found.raters[0].with_self.accuracy == 0.5
    assert found.between_raters is None
    add_rating(store, 3, "Ben", 3)
    assert review(store).between_raters.mae == 1


def test_the_review_never_mixes_models(store, rated):
    rescored = {"capture": "c1", "plot": "high", "wilt": 0.0, "model": "m2"}
    record(store, [reading(7, NOON + timedelta(hours=1), **rescored)])
    old, new = review(store, "m1"), review(store, "m2")
    assert (old.overall.count, old.overall.bias) == (6, 0.5)
    assert (new.overall.count, new.overall.bias, new.unscored) == (1, 0, 5)
    assert review(store) in (old, new)
