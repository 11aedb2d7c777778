"""Every page, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from pacegate.playground.rehearsal import status_on
from pacegate_runner.protocol import JobResult
from tests.support.browser import be_on_github
from tests.support.project import MARKUP, rate

expect.set_options(timeout=30_000)

_CONTRAST = """() => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((v) => v / 255)
      .map((v) => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const behind = (each) => {
    const colour = getComputedStyle(each).backgroundColor;
    return colour.endsWith(", 0)") ? behind(each.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll("body :not(svg, svg *, img)")].map((each) => {
    const [low, high] = [light(getComputedStyle(each).color), light(behind(each))].sort((a, b) => a - b);
    return (high + 0.05) / (low + 0.05);
  });
  return {least: Math.min(...ratios), paper: light(behind(document.body))};
}"""


def test_markup_stays_text_on_a_phone_in_light_and_dark(make_project, page):
    project = make_project()
    page.set_viewport_size({"width": 360, "height": 700})
    failures = []
    page.on("console", lambda message: failures.append(message.text) if message.type == "error" else None)
    for path in ("/", "/help", *project.pages):
        assert page.goto(project.url + path).status == 200
        page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
        assert (MARKUP in page.inner_text("main")) == (path in project.pages), path
        assert page.locator("main img, main script, a[href^=javascript]").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            colours = page.evaluate(_CONTRAST)
            assert colours["least"] >= 4.5, (path, scheme)
            assert (colours["paper"] > 0.5) == (scheme == "light")
    assert failures == []


def test_the_keyboard_leads_from_the_front_page_to_a_commit(make_project, page):
    project = make_project()

    def go_to(words):
        for _ in range(40):
            page.keyboard.press("Tab")
            if words in page.evaluate("document.activeElement.textContent"):
                assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
                with page.expect_navigation():
                    return page.keyboard.press("Enter")
        pytest.fail(f"{words} cannot be reached on {page.url}")

    page.goto(project.url)
    for words in ("playground/project", "Benchmarks", "net <img"):
        go_to(words)
    assert page.locator("svg a circle").count() == len(project.commits) + 1
    assert [page.locator(f"svg .{each}").count() for each in ("noise", "threshold")] == [1, 4]
    githubs_page = '<link rel="icon" href="data:,">'  # or the browser would ask the stand-in for one
    page.route("**/commit/*", lambda route: route.fulfill(body=githubs_page, content_type="text/html"))
    page.locator("svg a").last.focus()
    page.keyboard.press("ArrowLeft")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.url == f"{project.scene.hub.url}/playground/project/commit/{project.commits[1]}"


def test_a_pull_request_shows_its_requirements_and_history_and_a_build_its_results(make_project, page):
    project = make_project()
    scene = project.scene
    page.goto(status_on(scene.pull).target_url)
    needs = [" ".join(each.split()) for each in page.locator("#needs li").all_inner_texts()]
    assert "/approve from a maintainer: ana Please /approve the files that you own, or say what is missing." in needs
    assert "❌ net (failed) from the author, zed Please fix net, which failed." in needs
    expect(page.locator("#record li")).to_contain_text(["The head is", "bo /ok-to-test", "bo /hold", "zed /test unit"])

    page.get_by_role("link", name=f"Build {project.build}").click()
    net, unit = (page.locator(f"#job-{project.jobs[name]}") for name in ("net", "unit"))
    expect(net).to_contain_text("is 10% slower than main")
    assert [net.locator(f"circle.{side}").count() for side in ("base", "head")] == [3, 3]
    assert net.locator("circle.head").first.bounding_box()["y"] > net.locator("circle.base").first.bounding_box()["y"]
    expect(net.locator(".profile")).to_have_count(0)
    expect(unit).to_contain_text("2 passed, 1 failed")
    expect(unit.locator(".log")).to_have_text(f"unit says {MARKUP}")
    for scope, words, start in ((net, "as CSV", "metric,better,pair"), (unit, "out/report.html", MARKUP)):
        with page.expect_download() as started:
            scope.get_by_role("link", name=words).click()
        assert started.value.path().read_text().startswith(start)

    scene.comment("ana", "/accept-perf it is worth it")
    scene.push()
    page.reload()
    expect(net.locator("h2")).to_contain_text("passed Slowdown accepted by ana")
    unit.get_by_role("link", name="The whole log").click()
    assert MARKUP in page.inner_text("body")

    page.goto(f"{project.url}/builds/1")
    expect(page.locator(".profile td")).to_have_text([MARKUP, "1 → 2", "1.000", "3.000", "2.000"])


def test_the_flame_graph_is_one_tab_stop_and_zooms_and_its_traces_download(make_project, page):
    project = make_project()
    page.goto(f"{project.url}/builds/{project.build}")
    with page.expect_download() as started:
        page.get_by_role("link", name="of this change").click()
    assert started.value.suggested_filename == "head.json"

    def width(name):
        return page.locator(".flame a", has_text=name).locator("rect").bounding_box()["width"]

    assert width("aten::mm") / width("backward") == pytest.approx(6 / 5, rel=0.02)
    page.locator(".scrolls", has_text="Host syncs").focus()
    for key in ("Tab", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator(".selected")).to_have_text("aten::item: 0 → 1.2 ms")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="of the base")).to_be_focused()
    for key in ("Shift+Tab", "ArrowUp", "Enter"):
        page.keyboard.press(key)

    expect(page.locator(".flame text")).to_have_text(
        ["▲ one step +2.7 ms", "▲ step +2.7 ms", "▲ forward +3.2 ms", "▲ aten::mm +2 ms", "▲ aten::item"]
    )
    assert width("forward") == width("one step")
    page.get_by_role("link", name="Zoom out").click()
    expect(page.locator(".flame .faster text")).to_have_text("▽ clip")  # too narrow for its figure


def test_a_log_grows_while_its_job_runs_and_the_merge_queue_and_waiting_jobs_are_shown(make_project, page):
    project = make_project()
    scene = project.scene
    scene.open("cy", {"other": "1"}, "Second")
    job = project.client.claim(project.offer)
    scene.wait(seconds=30)
    page.goto(f"{project.url}/runners")
    expect(page.locator("#running li")).to_contain_text(f"on {MARKUP}")
    expect(page.locator("#waiting li")).to_contain_text("position 1 in the queue")

    page.locator("#running a").click()
    section = page.locator(f"#job-{job.job_id}")
    project.log(job, "one\n")
    expect(section.locator(".log")).to_have_text("one")
    project.log(job, MARKUP, offset=4)
    expect(section.locator(".log")).to_have_text(f"one {MARKUP}")
    project.client.report(job, JobResult())
    expect(section.locator(".badge")).to_have_text("passed")
    page.goto("about:blank")  # or its reloading for the next job could cut a later visit short

    project.run(rate(100))
    scene.land({"README.md": "hi"})
    scene.comment("ana", "/lgtm\n/approve")
    page.goto(f"{project.url}/repos/playground/project")
    expect(page.locator("#response + ul")).to_contain_text("#1")
    expect(page.locator("#merge + ul")).to_contain_text("#2 Second")
    expect(page.locator("section", has_text="Merge queue of main").locator("li")).to_contain_text("being tested")


def test_a_private_repository_opens_after_signing_in_with_read_access(make_project, page):
    project = make_project(private=True)
    address = f"{project.url}/builds/{project.build}"
    assert f"({address})" in project.scene.said("BUILD FAILED")[0]

    for login, heading in (("zed", "Not found"), ("rita", f"Build {project.build} failed")):
        be_on_github(page, project.scene.hub, login)
        assert page.goto(address).status == 404
        page.get_by_role("link", name="Sign in with GitHub").click()
        expect(page.locator("h1")).to_have_text(heading)
        assert (page.url, page.evaluate("document.cookie").count("pacegate")) == (address, 0)
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("link", name="Sign in")).to_be_visible()
    assert page.goto(address).status == 404
