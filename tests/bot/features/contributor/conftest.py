import re
import subprocess

import pytest

from pacegate.playground.github.bare import GIT_ENVIRONMENT


class Clone:
    """The author's own checkout, where the bot's advice is tried with real git."""

    def __init__(self, scene, folder):
        self.scene, self.folder = scene, folder
        self.home = scene.hub.bares[scene.pull.issue.head_repository].directory
        folder.mkdir()
        self.run(f"git clone -q --branch {scene.pull.issue.head_ref} {self.home} .")
        self.become("zed", "zed@example.test")

    def become(self, name, address):
        for key, value in (("user.name", name), ("user.email", address)):
            subprocess.run(["git", "config", key, value], cwd=self.folder, check=True)

    def run(self, script):
        plain = {key: value for key, value in GIT_ENVIRONMENT.items() if "AUTHOR" not in key and "COMMITTER" not in key}
        done = subprocess.run(["sh", "-ec", script], cwd=self.folder, env=plain, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def push_with(self, script):
        self.run(script)
        scene = self.scene
        scene.act(scene.world.branches.force_push, "zed", scene.pull.issue, self.run("git rev-parse @{upstream}"))

    def follow_advice(self, containing):
        (checklist,) = self.scene.said("Checklist.")
        blocks = re.findall(r"(?s)(`{3,})text\n(.*?)\n\1\n", checklist)
        self.push_with(next(script for _, script in blocks if containing in script))


@pytest.fixture
def clone_of(tmp_path):
    return lambda scene: Clone(scene, tmp_path / "clone")
