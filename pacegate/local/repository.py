"""Reads the user's git repository, and writes nothing to it."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bot.settings.config import CONFIG_PATH, Config, read_config
from runners.workspace.checkout import Remote
from runners.workspace.process import JobProblem

WORKING_TREE = "."


@dataclass(frozen=True)
class Version:
    name: str
    sha: str


class LocalRepository:
    """Objects that it has to make, such as a commit of the working tree, go to `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self._variables: dict[str, str] = {}
        self.root = Path.cwd()
        self.root = Path(self._git("rev-parse", "--show-toplevel", problem=f"{self.root} is not in a git repository"))
        objects = Path(self._git("rev-parse", "--path-format=absolute", "--git-path", "objects"))
        (scratch / "objects").mkdir()
        self._variables = {
            "GIT_INDEX_FILE": str(scratch / "index"),
            "GIT_OBJECT_DIRECTORY": str(scratch / "objects"),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(objects),
        }
        url = self._run("remote", "get-url", "origin").stdout.decode().strip() or str(self.root)
        self.remote = Remote(url, local_objects=(objects, scratch / "objects"))

    def version(self, name: str) -> Version:
        if name != WORKING_TREE:
            lookup = "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
            return Version(name, self._git(*lookup, problem=f"this repository has no commit '{name}'; fetch it first"))
        parent = self.version("HEAD").sha
        self._git("read-tree", parent)
        self._git("add", "--all")
        identity = "-c", "user.name=Pacegate", "-c", "user.email=pacegate@localhost"
        sha = self._git(
            *identity, "commit-tree", "--no-gpg-sign", "-p", parent, "-m", "Working tree", self._git("write-tree")
        )
        return Version("the working tree", sha)

    def in_checkout(self, command: str) -> str:
        """An absolute path to one of the project's files would have both sides run the working tree's copy."""

        def moved(path: re.Match[str]) -> str:
            return path[0] if self._run("check-ignore", "--no-index", path[1]).returncode == 0 else f"./{path[1]}"

        return re.sub(re.escape(f"{self.root}/") + r"([^\s'\";]+)", moved, command)

    def have_diverged(self, base: Version, head: Version) -> bool:
        return self._run("merge-base", base.sha, head.sha).stdout.decode().strip() not in (base.sha, head.sha, "")

    def merge_cleanly(self, base: Version, head: Version) -> bool:
        return self._run("merge-tree", "--write-tree", base.sha, head.sha).returncode != 1

    def config_at(self, version: Version) -> Config:
        shown = self._run("cat-file", "blob", f"{version.sha}:{CONFIG_PATH}")
        return read_config({} if shown.returncode else {CONFIG_PATH: shown.stdout})

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        command = ["git", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", *arguments]
        return subprocess.run(command, cwd=self.root, env=os.environ | self._variables, capture_output=True)

    def _git(self, *arguments: str, problem: str = "") -> str:
        if (done := self._run(*arguments)).returncode:
            raise JobProblem(problem or f"git failed: {done.stderr.decode(errors='replace').strip()}")
        return os.fsdecode(done.stdout).strip()
