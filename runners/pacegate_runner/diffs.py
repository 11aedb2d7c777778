"""Reads a checkout's differences from another commit as hunks. Call it before the job, which could reconfigure git."""

import codecs
import re
from dataclasses import dataclass, field
from pathlib import Path

from pacegate_runner.git import Git

_OPTIONS = ("--unified=0", "--find-renames", "--no-prefix", "--no-ext-diff")
_INDICATORS = ("--output-indicator-old=<", "--output-indicator-new=>")  # so that no line of a file looks like a header
_HUNK = re.compile(rb"@@ -(\d+)(,0)?\S* \+(\d+)(,0)?")


@dataclass(eq=False)
class Hunk:
    """Lines that replace others. Where either has no lines, its start is the line that follows."""

    old_start: int
    new_start: int
    removed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)

    @property
    def old_lines(self) -> range:
        return range(self.old_start, self.old_start + len(self.removed))

    @property
    def new_lines(self) -> range:
        return range(self.new_start, self.new_start + len(self.added))


@dataclass
class FileDiff:
    old_path: str = ""  # "" for a new file
    new_path: str = ""  # "" for a deleted one
    hunks: list[Hunk] = field(default_factory=list)

    def follow(self, line: int) -> int | None:
        """Return the new number of an old line, or None if it was removed or edited."""
        shift = 0
        for hunk in self.hunks:
            if line < hunk.old_lines.stop:
                return line + shift if line < hunk.old_start else None
            shift = hunk.new_lines.stop - hunk.old_lines.stop
        return line + shift


def read_diff(checkout: Path, *arguments: str) -> list[FileDiff]:
    files: list[FileDiff] = []
    for line in _diff(checkout, *_OPTIONS, *_INDICATORS, *arguments).split(b"\n"):
        if line.startswith(b"diff "):
            files.append(FileDiff())
        elif line.startswith((b"--- ", b"rename from ")):
            files[-1].old_path = _path(line.removeprefix(b"rename ").partition(b" ")[2])
        elif line.startswith((b"+++ ", b"rename to ")):
            files[-1].new_path = _path(line.removeprefix(b"rename ").partition(b" ")[2])
        elif found := _HUNK.match(line):
            files[-1].hunks.append(Hunk(int(found[1]) + bool(found[2]), int(found[3]) + bool(found[4])))
        elif line.startswith((b"<", b">")):
            hunk = files[-1].hunks[-1]
            (hunk.removed if line.startswith(b"<") else hunk.added).append(line[1:].decode(errors="replace"))
    return files


def _path(name: bytes) -> str:
    name = name.removesuffix(b"\t")
    unquoted = codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name
    return "" if name == b"/dev/null" else unquoted.decode(errors="replace")


def _diff(checkout: Path, *arguments: str) -> bytes:
    """Run git diff, overriding the change's own .gitattributes, which could mark its code as binary."""
    attributes = checkout / ".git/info/attributes"
    attributes.parent.mkdir(exist_ok=True)
    attributes.write_text("* !diff\n")
    try:
        return Git(checkout).output("diff", *arguments)
    finally:
        attributes.unlink()
