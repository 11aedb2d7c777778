"""Checks out the base, and the pull request merged onto it, at exact commits."""

from pathlib import Path
from urllib.parse import urlsplit

from runners import git
from runners.protocol import JobSpec, Source
from runners.workspace.process import JobProblem, Process, Watch, ending

_FETCH_ATTEMPTS = 3


class Checkouts:
    def __init__(self, source: Source, spec: JobSpec, token: str | None, watch: Watch) -> None:
        self._source = source
        self._spec = spec
        self._watch = watch
        self._fetched: Path | None = None
        host = urlsplit(source.clone_url)
        self._config = {
            **git.authorisation(source.clone_url, token),
            f"url.{host.scheme}://{host.netloc}/.insteadOf": f"git@{host.hostname}:",  # submodules named for SSH
            "advice.detachedHead": "false",
            "user.name": "Pacegate",
            "user.email": "pacegate@localhost",
        }

    def head(self, directory: Path) -> None:
        source = self._source
        self._watch.say(f"Merging {source.head_sha} onto {source.base_ref} at {source.base_sha}")
        self._start(directory)
        if self._status(directory, "merge", "--quiet", "--no-edit", "--no-ff", source.head_sha) != 0:
            conflicts = git.Git(directory)("diff", "--name-only", "-z", "--diff-filter=U").split("\0")[:-1]
            where = f"; it conflicts in {', '.join(conflicts[:10])}" if conflicts else ""
            raise JobProblem(f"the pull request cannot be merged onto {source.base_ref}{where}")
        self._finish(directory)

    def base(self, directory: Path) -> None:
        self._watch.say(f"Checking out {self._source.base_ref} at {self._source.base_sha}")
        self._start(directory)
        self._finish(directory)

    def _start(self, directory: Path) -> None:
        source = self._source
        directory.mkdir(parents=True)
        self._git(directory, "init", "--quiet", "--template=")
        self._git(directory, "remote", "add", "origin", source.clone_url)
        if self._fetched:
            local = ("-c", "protocol.file.allow=always", "fetch", "--quiet", "--tags", str(self._fetched))
            self._git(directory, *local, source.base_sha)
        else:
            fetch = (
                "fetch",
                "--quiet",
                "--tags",
                "--no-recurse-submodules",
                "origin",
                source.base_sha,
                source.head_sha,
            )
            if not any(self._status(directory, *fetch) == 0 for _ in range(_FETCH_ATTEMPTS)):
                raise JobProblem(f"the runner could not fetch {source.repository}")
            self._fetched = directory
        self._git(directory, "checkout", "--quiet", "--detach", source.base_sha)

    def _finish(self, directory: Path) -> None:
        if self._spec.submodules:
            self._git(directory, "submodule", "update", "--quiet", "--init", "--recursive")
        if self._spec.lfs:
            self._git(directory, "lfs", "install", "--local", "--skip-repo")
            self._git(directory, "lfs", "pull")

    def _status(self, directory: Path, *arguments: str) -> int:
        with Process(["git", *arguments], directory, git.environment(self._config), self._watch) as process:
            return process.wait()

    def _git(self, directory: Path, *arguments: str) -> None:
        if status := self._status(directory, *arguments):
            raise JobProblem(f"git {' '.join(arguments[:2])} {ending(status)} during the checkout")
