"""The probe's own commits, branches and refs in the scratch repository."""

import secrets
from collections.abc import Mapping
from pathlib import Path

from pacegate_bot.git.mirror import Mirror
from pacegate_bot.github.client import Remote
from pacegate_bot.merge_queue.speculator import BASES
from pacegate_bot.model.clock import Clock
from pacegate_bot.model.commits import Signature
from pacegate_bot.settings.config import CONFIG_PATH
from pacegate_runner.git import Git, authorisation

FILE = "probe.txt"
_SECTIONS, _SECTION_LENGTH = 5, 10
_GIT_TIMEOUT = 60


def new_prefix() -> str:
    return f"pacegate-probe/{secrets.token_hex(4)}"


def line_of(section: int) -> int:
    return section * _SECTION_LENGTH + 1


class Scratch:
    """Creates and deletes the probe's git objects. Every name starts with `prefix`, which is new for each run.

    The commits share no history with the repository, so they trigger no workflows and notify no OWNERS. Their config
    puts a running Pacegate in shadow mode for the probe's pull requests.
    """

    def __init__(self, remote: Remote, directory: Path, clock: Clock, prefix: str) -> None:
        self.prefix = prefix
        self.base = f"{prefix}/base"
        self.label = prefix
        self.heads: list[str] = []  # the branches from which a pull request may have been opened
        self._remote = remote
        self._clock = clock
        self._directory = directory
        self._git = Git(directory / "own", {"safe.bareRepository": "all"})
        self._git.directory.mkdir()
        self._git("init", "--bare", "--quiet", "--template=")
        self.mirror = self.another_mirror("own")

    def another_mirror(self, name: str) -> Mirror:
        return Mirror(self._directory / name, self._remote.repository.clone_url, self.token)

    def token(self) -> str:
        return self._remote.credentials.token(self._remote.repository)

    def commit(self, parent: str | None, edits: Mapping[int, str]) -> str:
        """Commit new first lines for some sections of the file. Edits of different sections merge without conflict."""
        lines = [f"line {number}" for number in range(1, line_of(_SECTIONS))]
        lines = self._git("show", f"{parent}:{FILE}").splitlines() if parent else lines
        for section, text in edits.items():
            lines[line_of(section) - 1] = text
        for path, text in ((FILE, "\n".join(lines)), (CONFIG_PATH, "mode: shadow")):
            blob = self._git.output("hash-object", "-w", "--stdin", given=f"{text}\n".encode()).decode().strip()
            self._git("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
        return self._commit(self._git("write-tree"), [parent] if parent else [])

    def merge_commit(self, base: str, head: str) -> str:
        return self._commit(self.mirror.merge_tree(base, head)[0], [base, head])

    def _commit(self, tree: str, parents: list[str]) -> str:
        maker = Signature.of_account(self._remote.credentials.identity.login, self._clock())
        return self.mirror.commit(tree, parents, f"A commit of {self.prefix}", maker, maker)

    def git_as(self, token: str | None, command: str, *arguments: str) -> str:
        """Run a git command against the scratch repository, with this token."""
        url = self._remote.repository.clone_url
        git = Git(self._git.directory, {**self._git.config, **authorisation(url, token)}, _GIT_TIMEOUT)
        return git(command, "--", url, *arguments)

    def refs(self) -> dict[str, str]:
        """Return this run's refs that now exist in the repository, with their commits."""
        starts = tuple(f"{under}/{self.prefix}/" for under in ("refs/heads", BASES))
        listed = map(str.split, self.git_as(self.token(), "ls-remote", *(f"{each}*" for each in starts)).splitlines())
        return {ref: sha for sha, ref in listed if ref.startswith(starts)}

    def delete(self, ref: str) -> None:
        under, _, name = ref.partition(f"/{self.prefix}/")
        self.mirror.push("", f"{self.prefix}/{name}", force=False, under=under)
