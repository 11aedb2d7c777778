import gc
import inspect
import itertools
import sys
from collections import Counter, defaultdict
from contextlib import ExitStack

import psycopg
import pytest
from hypothesis import settings
from structlog.testing import capture_logs
from werkzeug.routing import Rule

from pacegate.playground.harness import open_harness
from pacegate.playground.world import Setup
from pacegate_bot.store import database
from tests.support.browser import chromium
from tests.support.postgres import postgres_server
from tests.support.scene import OWNERS, PEOPLE, Scene

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")

_numbers = itertools.count()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:  # on PostgreSQL, conversations are long tests; the store's own tests cover it quickly
        if ("make_scene" in item.fixturenames and "postgresql" in item.name) or "browser" in item.fixturenames:
            item.add_marker("long")


def pytest_collection_finish():
    """Keep full garbage collections from walking through torch and everything else that the tests import."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_terminal_summary(terminalreporter):
    """Print totals of the cases that the randomized tests drew, to show what a run covered."""
    totals = defaultdict(Counter)
    for report in terminalreporter.getreports("passed"):
        if drawn := dict(report.user_properties).get("drawn"):
            totals[report.fspath].update(drawn, seeds=1)
    for path, counts in totals.items():
        terminalreporter.section(f"drawn in {path}")
        terminalreporter.line("; ".join(f"{name} {count}" for name, count in sorted(counts.items())))


@pytest.fixture(scope="session", autouse=True)
def lazy_url_builders():
    """Make Werkzeug compile a route's URL builder on use, which saves 5 to 6% of a conversation test's CPU time.

    Each scene creates two Flask applications, and few of their URLs are ever built. This patches a private method.
    """
    build = getattr(Rule, "_compile_builder", None)
    if build is None or list(inspect.signature(build).parameters) != ["self", "append_unknown"]:
        pytest.exit("Werkzeug's Rule._compile_builder has changed. Delete lazy_url_builders from tests/conftest.py.", 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Rule, "_compile_builder", lambda rule, *how: lambda *call, **values: build(rule, *how)(*call, **values)
        )
        yield


@pytest.fixture(scope="session", autouse=True)
def isolated_environment():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PACEGATE_SETTINGS_FILE", "/dev/null")  # never the settings of a real installation
        patch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as socket_folder:
        yield socket_folder


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    folder, name = request.getfixturevalue("postgres"), f"test{next(_numbers)}"
    with psycopg.connect(host=folder, user="pacegate", dbname="postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"postgres://pacegate@/{name}?host={folder}"


@pytest.fixture(autouse=True)
def own_device_lock(tmp_path, monkeypatch):
    """Give each test its own lock folder, so that its benchmarks do not wait for others on this machine."""
    monkeypatch.setenv("PACEGATE_LOCK_DIR", str(tmp_path))


@pytest.fixture
def logged():
    """Capture the log, and fail the test if the service or the runner logged an unexpected exception."""
    with capture_logs() as lines:
        yield lines
    assert [line for line in lines if line.get("exc_info")] == []


@pytest.fixture
def no_disk_waits(monkeypatch):
    """Turn off SQLite's fsync, since a conversation commits hundreds of times."""
    monkeypatch.setattr(database, "_PRAGMAS", (*database._PRAGMAS, "synchronous=OFF"))


@pytest.fixture
def make_scene(tmp_path, logged, no_disk_waits):
    scenes = []
    with ExitStack() as stack:

        def make(files=(), *, database_url=None, run_jobs=False, people=PEOPLE, **setup):
            world = Setup(people=people, files={**OWNERS, **dict(files)}, **setup)
            harness = stack.enter_context(open_harness(world, tmp_path / f"scene{len(scenes)}", database_url))
            harness.python = sys.executable
            scenes.append(Scene(harness, run_jobs))
            stack.callback(scenes[-1].close)
            return scenes[-1]

        yield make
    for scene in scenes:
        assert [(each.verb, each.path) for each in scene.world.exchanges if not each.is_known_route] == []
        assert [event.name for event, status in scene.hub.hooks.delivered if status in (400, 401, 500)] == []


@pytest.fixture
def scene(make_scene):
    """A scene in which an untrusted author has just opened a pull request."""
    scene = make_scene(labels=["bug", "docs", "kind/bug"])
    scene.open()
    return scene


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    """A browser page. Fails the test if a script fails, a dialog opens, or another host is requested."""
    errors = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        context.route(
            lambda url: "://127.0.0.1:" not in url, lambda route: (errors.append(route.request.url), route.abort())
        )
        yield page
    assert errors == []
