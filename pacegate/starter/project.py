"""`Project`, for searching a checkout's files, and `Job`, a job detected in them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_VENDORED = re.compile(r"(^|/)(vendor|node_modules|third_party|testdata|\.?venv)/")
_MAX_FILES, _MAX_BYTES = 500, 200_000


@dataclass(frozen=True)
class Job:
    name: str
    command: str
    tool: str  # a regex that finds the same tool in an Actions workflow
    setup: str | None = None
    is_benchmark: bool = False
    results: str | None = None


@dataclass(frozen=True)
class Project:
    root: Path
    paths: Sequence[str]

    def text(self, path: str) -> str:
        with suppress(OSError):
            if (self.root / path).is_file():
                with (self.root / path).open("rb") as file:
                    return file.read(_MAX_BYTES).decode(errors="replace")
        return ""

    def find(self, name: str, containing: str = "") -> list[str]:
        """Return the paths that match the regex `name` and whose text matches the regex `containing`."""
        named = [path for path in self.paths if re.search(name, path) and not _VENDORED.search(path)][:_MAX_FILES]
        return [path for path in named if not containing or re.search(containing, self.text(path), re.MULTILINE)]
