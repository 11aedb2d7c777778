import json

import pytest

from tests.support.builders import Builders

JOBS = {"unit": {"run": "make", "skip_if_only_changed": "docs/**"}, "e2e": {"run": "make", "level": "L2"}}


@pytest.fixture
def project(make_scene):
    """Ana's own pull requests are ready once their jobs pass."""

    def make(jobs=JOBS, *, settings=(), files=(), setup=(), **merge):
        config = {"jobs": jobs, "merge": merge, "lgtm": {"required": 0}, **dict(settings)}
        scene = make_scene({".github/pacegate.yaml": json.dumps(config), **dict(files)}, **dict(setup))
        builders = Builders(scene.harness)
        builders.run()
        return scene, builders

    return make
