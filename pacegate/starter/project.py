"""A project's files, and a job that they suggest."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_OTHERS = re.compile(r"(^|/)(vendor|node_modules|third_party|testdata|\.?venv)/")
_MOST_FILES, _MOST_BYTES = 500, 200_000


@dataclass(frozen=True)
class Job:
    name: str
    command: str
    tool: str  # an expression that finds the same work in a workflow
    setup: str | None = None
    measures: bool = False
    results: str | None = None


@dataclass(frozen=True)
class Project:
    root: Path
    paths: Sequence[str]

    def text(self, path: str) -> str:
        with suppress(OSError):
            if (self.root / path).is_file():
                with (self.root / path).open("rb") as file:
                    return file.read(_MOST_BYTES).decode(errors="replace")
        return ""

    def find(self, name: str, holding: str = "") -> list[str]:
        """Both are regular expressions."""
        named = [path for path in self.paths if re.search(name, path) and not _OTHERS.search(path)][:_MOST_FILES]
        return [path for path in named if not holding or re.search(holding, self.text(path), re.MULTILINE)]
