"""`pacegate demo --serve`, as a real process, from a real browser."""

import re
import signal
import subprocess

import requests
from playwright.sync_api import expect

from pacegate.playground.processes import PACEGATE
from tests.support.project import MARKUP
from tests.support.tools import clean_environment

_PATIENCE = 600_000


def take_part(page, url):
    def say(login, words):
        page.get_by_label(f"{login},").check()
        page.get_by_label("Comment").fill(words)
        page.get_by_role("button", name="Post the comment").click()

    def wait_for(words, count=1):
        expect(page.locator(".comment", has_text=words)).to_have_count(count, timeout=_PATIENCE)

    page.goto(url)
    wait_for("wait until the change has been checked")
    assert "<!--" not in page.inner_text("main")
    say("zed", f"/lgtm\n{MARKUP}")
    wait_for("about /lgtm")
    assert page.locator(".comment img, .comment script").count() == 0
    page.get_by_role("link", name="OWNERS").click()
    expect(page.locator("pre")).to_contain_text("approvers")
    page.go_back()

    for count, (words, change) in enumerate((("fixed", "self.mirror"), ("slow", "/ 2")), start=1):
        page.get_by_role("button", name=f"Push the {words} commit").click()
        wait_for("There is a new commit", count)
        page.locator("p", has_text="zed pushed").last.get_by_role("link").click()
        expect(page.locator("pre")).to_contain_text(re.compile(rf"\n\+.*{change}"))
        page.go_back()
    head = page.locator(".lead a").get_attribute("href").rpartition("/")[2]
    say("bo", f"/ok-to-test {head}")
    wait_for("BUILD STARTED")
    page.locator(".comment", has_text="BUILD STARTED").get_by_role("link", name="Logs and results").click()
    expect(page.locator("section h2")).to_contain_text(["unit", "training"])
    page.get_by_role("link", name="#1 Also classify").click()
    expect(page.locator("#record")).to_contain_text("bo /ok-to-test")
    page.get_by_role("link", name="Open it on GitHub").click()
    expect(page.locator("#checks")).to_contain_text("ok-to-test")

    assert (
        requests.post(
            page.url, {"who": "ana", "body": "/approve"}, headers={"Origin": "http://127.0.0.1:1"}
        ).status_code
        == 403
    )


def test_a_visitor_takes_each_part_and_follows_the_links(page, tmp_path):
    command, environment = [*PACEGATE, "demo", "--serve", "--skip-story"], clean_environment(TMPDIR=str(tmp_path))
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as demo:
        try:
            take_part(page, next(line for line in demo.stdout if "Try it yourself" in line).split()[-1])
        finally:
            demo.send_signal(signal.SIGTERM)

    assert list(tmp_path.glob("pacegate-demo-*")) == []
