import pytest

from tests.support.lists import CONFIG, ROUTES
from tests.support.smtp import mail_server


@pytest.fixture
def smtp(tmp_path):
    with mail_server(tmp_path) as server:
        yield server


@pytest.fixture
def mail_scene(make_scene, smtp):
    """A repository whose mail both the operator and its config have switched on."""

    def make(config=ROUTES, files=(), settings=(), **setup):
        scene = make_scene({CONFIG: config, **dict(files)}, **setup)
        scene.harness.configure(**smtp.settings | dict(settings))
        scene.wait(minutes=5)
        return scene

    return make
