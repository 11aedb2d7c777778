"""What a build's page says of its results, in a real Chromium."""

import shlex

from playwright.sync_api import expect
from typer.testing import CliRunner

from pacegate.cli import app
from pacegate_runner.protocol import JobResult
from tests.support.scene import config, reporting


def test_a_branchs_build_shows_its_threshold_and_every_figure_is_in_sight_on_a_phone(make_project, page):
    project = make_project()
    page.goto(f"{project.url}/builds/1")
    expect(page.locator("table").first.locator("th").nth(2)).to_have_text("This commit")
    expect(page.locator("table").first).to_contain_text("≥ 85 (not enforced)")
    expect(page.locator(".chart .threshold")).to_have_count(1)

    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{project.url}/builds/{project.build}")
    cells = page.locator("table", has_text="Threshold").locator("td.number")
    assert all(each["x"] + each["width"] <= 360 for each in (cell.bounding_box() for cell in cells.all()))
    names = cells.evaluate_all("cells => cells.map((cell) => getComputedStyle(cell, '::before').content)")
    assert names == ['"This PR"', '"Threshold"', '"main"', '"Change"']


def test_the_log_stays_open_when_its_job_ends(make_scene, page):
    scene = make_scene(config(unit={"run": "x"}))
    runner, offer = scene.remote_runner("box")
    scene.open("ana")
    runner.send_log(job := runner.claim(offer), 0, "3 passed\n")
    page.goto(f"{scene.harness.url}/builds/1")
    runner.report(job, JobResult())

    expect(page.locator("section .badge")).to_have_text("passed", timeout=30_000)
    page.wait_for_load_state()
    expect(page.locator(".log")).to_be_visible()


def test_the_offered_command_gives_the_pages_verdict(make_scene, page, tmp_path, monkeypatch):
    def judged(build):
        page.goto(f"{scene.harness.url}/builds/{build}")
        with page.expect_download() as started:
            page.get_by_role("link", name="as CSV").click()
        started.value.save_as(tmp_path / started.value.suggested_filename)
        done = CliRunner().invoke(app, shlex.split(page.locator("code", has_text="pacegate judge").inner_text())[1:])
        return page.locator("section .badge").inner_text(), done.exit_code, done.output

    limits = {"loose": {"tolerance": "20%"}, "noted": {"gate": False}, "floor": {"threshold": 99.5}}
    base = config(net={"benchmark": "cat result", "metrics": limits}) | reporting(loose=100, noted=100, floor=100)
    scene = make_scene(base, run_jobs=True)
    monkeypatch.chdir(tmp_path)

    scene.open("cy", reporting(loose=90, noted=50, floor=100))
    state, status, printed = judged(1)
    assert (state, status, "not judged    noted" in printed) == ("passed", 0, True)

    scene.push(reporting(loose=100, noted=100, floor=99))
    state, status, printed = judged(2)
    assert (state, status, "misses its threshold of 99.5" in printed) == ("failed", 1, True)
