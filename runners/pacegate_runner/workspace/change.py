"""How the Python files in the head's checkout differ from the base, and from the head commit before it was merged."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pacegate_runner.diffs import FileDiff, read_diff
from pacegate_runner.git import Git


@dataclass(frozen=True)
class Change:
    files: frozenset[str] = frozenset()  # the committed Python files of either side
    from_base: Sequence[FileDiff] = ()  # from the base to the checkout
    to_head: Sequence[FileDiff] = ()  # from the checkout to the head commit

    @classmethod
    def read(cls, checkout: Path, base_sha: str, head_sha: str) -> "Change":
        """Compare the index, which also has the harness files that were taken from the base."""
        from_base = read_diff(checkout, "--cached", base_sha, "--", "*.py")
        listed = Git(checkout).output("ls-files", "-z", "--", "*.py").decode(errors="replace").split("\0")
        files = frozenset([*listed, *(file.old_path for file in from_base)]) - {""}
        return cls(files, from_base, read_diff(checkout, "--cached", "-R", head_sha, "--", "*.py"))
