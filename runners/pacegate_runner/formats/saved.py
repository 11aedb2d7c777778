"""Picks the result files among those that a tool saves, and removes run-specific parts from their names."""

import re
from pathlib import Path

from pacegate_runner.formats.tools import asv, criterion

# asv's COMMIT-ENVIRONMENT.json, and pytest-codspeed's results_MILLISECONDS.json or results/PROCESS.json.
_NAMED_BY_RUN = re.compile(
    r"/(?:[0-9a-f]{8,40}-(?:(?:existing|virtualenv|conda|mamba|rattler|uv)-py[^/]*|env-[0-9a-f]{32})"
    r"|results_\d{13}|results/\d++)\.json$"
)
_COMMIT_OR_TIME = re.compile(
    r"(?<![0-9a-f])[0-9a-f]{40}(?![0-9a-f])"
    r"|(?<!\d)(?:20\d\d-?[01]\d-?[0-3]\d[-_T ]?[0-2]\d[-_:]?[0-5]\d[-_:]?[0-5]\d|1[7-9]\d{8}(?:\d{3})?)(?!\d)"
)


def is_named_by_run(path: Path) -> bool:
    """Whether the path names only a run (its time, machine or commit), and so must stay out of metric names."""
    if not _NAMED_BY_RUN.search(f"/{path.as_posix()}"):
        return False
    return not path.stem.isdigit() or "codspeed" in path.as_posix()


def named_by_run(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.json") if is_named_by_run(path) and path.is_file())


def results_in(folder: Path) -> list[Path]:
    """Return every file in the folder that could be read as a result."""
    return criterion.saved_files(folder) + named_by_run(folder)


def to_read(paths: list[Path]) -> list[Path]:
    """Keep the paths that hold results: criterion saves each result in several files, and asv adds indexes."""
    found = set(paths)
    files = [path for path in paths if not criterion.repeats_another(path, found) and not asv.is_index(path)]
    return [each for path in files for each in _parts(path)]


def _parts(path: Path) -> list[Path]:
    files = named_by_run(path) if path.is_dir() else []
    return files if files or asv.is_index(path / "machine.json") else [path]


def stable_name(name: str) -> str:
    """Replace each commit hash and timestamp in a file's name with `*`, since they differ between runs."""
    return _COMMIT_OR_TIME.sub("*", name)
