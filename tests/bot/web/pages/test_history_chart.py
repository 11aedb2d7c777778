"""The history chart with a full page of points, in a real Chromium."""

from dataclasses import asdict

import pytest
from playwright.sync_api import expect
from sqlalchemy import insert, select

from pacegate.playground.harness import open_harness
from pacegate.playground.world import Setup
from pacegate_bot.model.history import Point
from pacegate_bot.store.tables import builds, points, series
from pacegate_runner.protocol import JobResult
from tests.support.project import rate
from tests.support.scene import OWNERS, PEOPLE, Scene, configured

SHAS = [f"{number:07}".ljust(40, "a") for number in range(120)]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """A throughput that falls from 4,000 to nearly nothing. One build is real, and 120 later ones are copies of it."""
    files = OWNERS | configured(jobs={"net": {"benchmark": "x"}}, history={"when": "merge"})
    with open_harness(Setup(people=PEOPLE, files=files), tmp_path_factory.mktemp("history")) as harness:
        scene = Scene(harness, run_jobs=False)
        runner, offer = scene.remote_runner("box")
        scene.land({"a": "1"})
        runner.report(runner.claim(offer), JobResult(metrics=[rate(100, "rate")]))
        with scene.store.database.writing() as connection:
            first, series_id = connection.execute(select(builds)).first(), connection.scalar(select(series.c.id))
            for number, sha in enumerate(SHAS):
                value = 4000 + number % 7 if number < 100 else 20
                connection.execute(insert(builds).values({**first._mapping, "id": 100 + number}))
                point = Point(100 + number, sha, first.created_at, value, value, value, 4000, None, value < 100)
                connection.execute(insert(points).values(series_id=series_id, **asdict(point)))
        yield f"{harness.url}/repos/playground/project/history?job=net&metric=rate"
        scene.close()


@pytest.mark.parametrize("width", [1280, 360])
def test_a_click_on_a_point_opens_its_own_commit(address, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(address)
    dots = page.locator("svg a circle")
    under_pointer = dots.evaluate_all("""dots => dots.map((dot) => {
      const {x, y, width, height} = dot.getBoundingClientRect();
      return document.elementFromPoint(x + width / 2, y + height / 2).closest("a")?.getAttribute("href").slice(-40);
    })""")
    assert under_pointer == SHAS

    page.route("**/commit/*", lambda route: route.fulfill(body='<link rel="icon" href="data:,">'))
    box = dots.nth(50).bounding_box()
    with page.expect_navigation():
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert page.url.endswith(SHAS[50])


def test_the_chart_is_one_tab_stop_and_the_arrow_keys_move_in_it(address, page):
    page.goto(address)
    page.get_by_role("link", name="GitHub").focus()
    for key, sha in (("Tab", SHAS[-1]), ("ArrowLeft", SHAS[-2]), ("Home", SHAS[0]), ("PageDown", SHAS[10])):
        page.keyboard.press(key)
        assert page.locator(":focus").get_attribute("href").endswith(sha)
    expect(page.locator(".selected")).to_contain_text(SHAS[10][:7])
    page.keyboard.press("Tab")
    expect(page.get_by_text("As a table")).to_be_focused()


def test_a_throughputs_axis_ends_at_zero(address, page):
    page.goto(address)
    assert page.locator(".grid + text").first.text_content() == "0"


def test_the_table_names_its_builds_and_shows_that_it_scrolls_on_a_phone(address, page):
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(address)
    page.get_by_text("As a table").click()
    expect(page.locator("tbody a[href*=builds]").first).to_have_text("Build 219")
    assert "gradient" in page.locator(".scrolls").evaluate("each => getComputedStyle(each).backgroundImage")
