"""Sets up the commits of a bisection, and keeps each for as long as there is room."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from pacegate_runner.protocol import JobSpec
from pacegate_runner.workspace.checkout import Checkouts
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.folders import remove, size_of
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.prepare import prepare_sides

MOST_KEPT = 16


class CommitSides:
    """A side for each commit, by its number. All their paths have the same length, since that can affect timings.

    `checkouts` gives the checkouts whose head is a commit and whose base is the good one, so a `harness` is always the
    good commit's. The caches are only read: old commits must not replace what the branch saved.
    """

    def __init__(
        self,
        spec: JobSpec,
        checkouts: Callable[[int], Checkouts],
        root: Path,
        machine: Machine,
        variables: Mapping[str, str],
        after_checkout: Callable[[Side], None],
    ) -> None:
        assert spec.benchmark is not None
        alone = spec.benchmark.model_copy(update={"compares": False})
        self._spec = spec.model_copy(update={"benchmark": alone}).on_an_unmerged_base()
        self._checkouts, self._root, self._machine = checkouts, root, machine
        self._variables, self._after_checkout = variables, after_checkout
        self._kept: dict[int, Side] = {}  # the least recently used first
        self._largest = 0  # bytes

    def get(self, commit: int) -> Side | None:
        if side := self._kept.pop(commit, None):
            self._kept[commit] = side
        return side

    def set_up(self, commit: int) -> Side:
        """Check a commit out and run the job's setup. The side that was used last is never removed to make room."""
        while len(self._kept) > 1 and not self._has_room():
            self.discard(next(iter(self._kept)))
        folder, checkouts = self._folder(commit), self._checkouts(commit)
        side, _ = prepare_sides(
            checkouts, self._spec, folder, self._machine, self._variables, None, self._after_checkout
        )
        self._kept[commit], self._largest = side, max(self._largest, size_of(folder))
        return side

    def discard(self, commit: int) -> None:
        self._kept.pop(commit, None)
        remove(self._folder(commit))

    def _has_room(self) -> bool:
        return len(self._kept) < MOST_KEPT and shutil.disk_usage(self._root).free > 2 * self._largest

    def _folder(self, commit: int) -> Path:
        return self._root / f"{commit:07}"
