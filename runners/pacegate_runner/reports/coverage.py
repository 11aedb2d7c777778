"""Total and patch coverage, from Cobertura XML or LCOV."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from pacegate_runner.diffs import read_diff
from pacegate_runner.formats import documents
from pacegate_runner.formats.files import text_of_file
from pacegate_runner.formats.metric import UnreadableResult
from pacegate_runner.formats.tools import cobertura, lcov
from pacegate_runner.protocol import LineCoverage, Lines

Changed = Mapping[str, Sequence[range]]

_FILES_SHOWN, _RUNS_SHOWN = 20, 10


def changed_lines(checkout: Path, base_sha: str) -> Changed:
    """Return the lines that the checkout adds or edits. Call it before the job, whose code could reconfigure git."""
    files = read_diff(checkout, base_sha, "HEAD")
    return {file.new_path: [hunk.new_lines for hunk in file.hunks] for file in files if file.new_path and file.hunks}


class CoverageReports:
    """Merges a job's coverage files. `inside` is the checkout's path as the job saw it."""

    def __init__(self, checkout: Path, inside: Path, workdir: str, changed: Changed) -> None:
        self._checkout, self._inside, self._workdir = checkout, str(inside), workdir
        self._changed = changed
        self._files: dict[str, dict[int, bool]] = defaultdict(dict)

    def read(self, path: Path) -> None:
        files, sources = _lines_in(text_of_file(path))
        report_folder = posixpath.join(self._inside, str(path.parent.relative_to(self._checkout)))
        folders = [*sources, "", self._inside, report_folder]
        for name, lines in files.items():
            merged = self._files[self._resolve(name, folders)]
            merged |= {line: ran or merged.get(line, False) for line, ran in lines.items()}

    @property
    def summary(self) -> LineCoverage | None:
        if (total := _count_lines(self._files.values())) is None:
            return None
        patch = {
            path: {line: self._files[path][line] for span in spans for line in span if line in self._files[path]}
            for path, spans in self._changed.items()
            if path in self._files
        }
        missed = [f"{path}:{runs}" for path, lines in patch.items() if (runs := _runs_missed(lines))]
        return LineCoverage(total=total, patch=_count_lines(patch.values()), missed=tuple(missed[:_FILES_SHOWN]))

    def _resolve(self, name: str, folders: Sequence[str]) -> str:
        """Resolve a file's name, which may be relative to a source root, the working folder, a package or a module."""
        name = name.replace("\\", "/")
        for folder in folders:
            path = posixpath.relpath(posixpath.join(self._inside, self._workdir, folder, name), self._inside)
            if not path.startswith("../") and posixpath.lexists(self._checkout / path):
                return path
        if name.startswith("/"):
            return name
        alike = [path for path in self._changed if path.endswith(f"/{name}") or name.endswith(f"/{path}")]
        return alike[0] if len(alike) == 1 else name


def _lines_in(text: str) -> tuple[dict[str, dict[int, bool]], list[str]]:
    try:
        if not documents.looks_like_xml(text):
            files, sources = lcov.lines(text.replace("\r", "\n")), []
        else:
            root = documents.parse_xml(text)
            files, sources = cobertura.lines(root) if root.tag == "coverage" else {}, cobertura.sources(root)
    except (KeyError, ValueError) as error:
        raise UnreadableResult(f"a record of a line is damaged ({error})") from None
    if not any(files.values()):
        raise UnreadableResult("it has no lines in Cobertura's or LCOV's format")
    return files, sources


def _count_lines(files: Iterable[Mapping[int, bool]]) -> Lines | None:
    lines = [ran for file in files for ran in file.values()]
    return Lines(covered=sum(lines), measured=len(lines)) if lines else None


def _runs_missed(lines: Mapping[int, bool]) -> str:
    runs = [list(run) for ran, run in groupby(sorted(lines), key=lines.__getitem__) if not ran]
    shown = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_RUNS_SHOWN]]
    return ", ".join(shown + ["…"] * (len(runs) > _RUNS_SHOWN))
