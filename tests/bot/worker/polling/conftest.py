import pytest

from tests.support.scene import Scene


class Polled(Scene):
    """No webhook is ever sent, and each action is followed by one poll."""

    def act(self, action, login, *arguments, settle=True, **options):
        result = super().act(action, login, *arguments, settle=False, **options)
        if settle:
            self.rounds(1)
        return result

    def rounds(self, count):
        for _ in range(count):
            self.tick(15)
            self.settle()


@pytest.fixture
def make_polled(make_scene):
    def make(*files, settings=(), **setup):
        scene = make_scene(*files, **setup)
        scene.harness.switch_to_polling(**dict(settings))
        return Polled(scene.harness, scene.run_jobs)

    return make
