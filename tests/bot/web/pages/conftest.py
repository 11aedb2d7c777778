import pytest

from tests.support.project import JOBS, Project
from tests.support.scene import configured


@pytest.fixture
def make_project(make_scene):
    def make(**setup):
        scene = make_scene(configured(jobs=JOBS, history={"when": "merge"}, merge={}), members=["zed"], **setup)
        app = scene.hub.app
        app.callback_urls.append(f"{scene.harness.url}/auth/callback")
        scene.harness.configure(client_id=app.client_id, client_secret=app.client_secret)
        return Project(scene)

    return make
