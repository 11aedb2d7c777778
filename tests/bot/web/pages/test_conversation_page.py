"""The playground's conversation page, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from pacegate.playground import world
from pacegate.playground.front import Front
from pacegate.playground.github.bare import Edit
from tests.support.scene import config, configured


@pytest.fixture
def visit(make_scene, page, monkeypatch):
    def open_page(files):
        created = world.World.__init__

        def with_front(self, *arguments, **options):  # Flask takes no routes once it has served a request
            created(self, *arguments, **options)
            front = Front(self, {"cy": "the author", "ana": "an approver"}, {"Push": lambda: Edit({"y": "1"})})
            self.site.register_blueprint(front.blueprint())

        monkeypatch.setattr(world.World, "__init__", with_front)
        scene = make_scene(files)
        scene.open("cy")
        page.goto(scene.hub.url)
        return scene

    return open_page


def test_what_the_visitor_opened_stays_open_and_a_merged_pull_request_takes_no_push(visit, page):
    scene = visit(configured(merge={}))
    scene.comment("bo", "<details><summary>More</summary>\n\nThe rest\n\n</details>")
    page.get_by_text("More", exact=True).click()
    scene.comment("ana", "/lgtm\n/approve")

    expect(page.locator(".lead")).to_contain_text("merged")
    expect(page.get_by_text("The rest")).to_be_visible()
    expect(page.locator("button[name=push]")).to_be_hidden()

    page.locator("button[name=push]").dispatch_event("click")  # as from a page that has not caught up
    expect(page.get_by_role("alert")).to_contain_text("This pull request is merged")
    expect(page.get_by_text("cy pushed")).to_have_count(0)
    expect(page.get_by_text("The rest")).to_be_visible()


def test_a_builds_comment_links_to_it_in_words_and_mistyped_commands_get_hints(visit, page):
    scene = visit(config(unit={"run": "x"}))
    page.get_by_label("Comment").fill("@pacegate hlep\n/ok to test")
    page.get_by_role("button", name="Post the comment").click()
    expect(page.locator(".comment", has_text="hlep")).to_have_count(1)
    scene.settle()

    hints = page.locator(".comment li", has_text="Did you mean")
    expect(hints.locator("code")).to_have_text(["/ok to test", "/ok-to-test", "@pacegate hlep", "@pacegate help"])
    page.get_by_role("link", name="Logs and results of build 1").click()
    expect(page.locator("h1")).to_contain_text("Build 1")
