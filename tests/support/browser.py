"""Starts a real Chromium through Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from pacegate.playground.github.sign_in import VISITOR_COOKIE
from tests.support.tools import require

_QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-proxy-server"]


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    require(program, "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield browser
        browser.close()


def be_on_github(page, hub, login):
    """Signs the browser in to the stand-in GitHub."""
    page.context.add_cookies([{"name": VISITOR_COOKIE, "value": login, "url": hub.url}])
