"""Matches the base's lines with those of the head's checkout, so that a line that only moved does not look new."""

import re
from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from pacegate_runner.diagnose.costs import Frame, Frames, Place
from pacegate_runner.diffs import Hunk
from pacegate_runner.protocol.diagnosis import Location
from pacegate_runner.workspace.change import Change

_COMMENT = re.compile(r"#[^'\"]*$")
_LONGEST_LINE = 500  # characters that are compared
_ARGUMENT_LINES = 5  # how far below the start of a call its arguments are looked for
_MODULE_LINES = 10  # how far above a line outside any function an edit is looked for


class _Line(NamedTuple):
    place: Place
    code: str  # without its comment
    hunk: Hunk


class Lines:
    """Places are in the checkout's numbering. A line that only the base has keeps its own number, negated."""

    def __init__(self, change: Change) -> None:
        self._from_base = {file.old_path: file for file in change.from_base}
        self._to_head = {file.old_path: file for file in change.to_head}
        removed, added = [], []
        for file in change.from_base:
            for hunk in file.hunks:
                removed += _lines(file.old_path, hunk.old_lines, hunk.removed, hunk)
                added += _lines(file.new_path, hunk.new_lines, hunk.added, hunk)
        self._added = {line.place for line in added}
        self._edits = {line.place: line for line in added if line.code}
        self._edits |= {(line.place[0], -line.place[1]): line for line in removed}
        self._moved: dict[Place, Place] = {}
        self._match(removed, added)
        self._edited_lines: dict[str, list[int]] = defaultdict(list)
        for path, number in sorted(self._edits):
            self._edited_lines[path].append(number)

    def _match(self, removed: list[_Line], added: list[_Line]) -> None:
        """Pair lines with the same code: in order within a hunk, and otherwise only if there is no other candidate."""
        alike: dict[str, tuple[list[_Line], list[_Line]]] = defaultdict(lambda: ([], []))
        for side, lines in enumerate((removed, added)):
            for line in lines:
                alike[line.code.strip()][side].append(line)
        for before, after in alike.values():
            in_hunk = defaultdict(list)
            for line in reversed(after):
                in_hunk[line.hunk].append(line)
            for old in before:
                if in_hunk[old.hunk]:
                    self._moved[old.place] = (new := in_hunk[old.hunk].pop()).place
                    if new.code == old.code:  # only its comment changed
                        self._edits.pop(new.place, None)
                elif len(before) == len(after) == 1:
                    self._moved[old.place] = after[0].place

    def from_base(self, stack: Frames) -> Frames:
        """Return a stack of the base with the checkout's paths and numbers."""
        return tuple(map(self._frame_from_base, stack))

    def _frame_from_base(self, frame: Frame) -> Frame:
        if (file := self._from_base.get(frame.path)) is None:
            return frame
        followed = file.follow(frame.line)
        path, line = (file.new_path, followed) if followed else self._moved.get(frame.place, (frame.path, -frame.line))
        first = frame.first_line and (file.follow(frame.first_line) or frame.first_line + line - frame.line)
        return Frame(path, line, frame.function, first)

    def edit(self, place: Place) -> Hunk | None:
        """Return the hunk in which the change adds, edits or removes this line's code, if it does."""
        return self._edits[place].hunk if place in self._edits else None

    def edit_near(self, frame: Frame) -> Frame | None:
        """Return the edit that most likely slowed an unedited line: an argument of its call, or one before it."""
        if frame.line < 0:
            return None
        for line in range(frame.line + 1, frame.line + 1 + _ARGUMENT_LINES):
            if (edit := self._edits.get((frame.path, line))) and edit.code.endswith(","):
                return frame._replace(line=line)
        first = frame.line - _MODULE_LINES if frame.function == "<module>" else frame.first_line or frame.line
        edited = self._edited_lines[frame.path]
        before = bisect_left(edited, frame.line)
        return frame._replace(line=edited[before - 1]) if before and edited[before - 1] >= max(first, 1) else None

    def location(self, frame: Frame) -> Location | None:
        """Return a line as the head commit numbers it, or None if it came with the merge."""
        file = self._to_head.get(frame.path)
        path, line = (file.new_path, file.follow(frame.line)) if file else (frame.path, frame.line)
        if not path or line is None or line < 1:
            return None
        function = re.sub(r"^(?:torch_dynamo_resume_in_)+(.*?)(?:_at_\d+)+$", r"\1", frame.function[:_LONGEST_LINE])
        return Location(path=path, line=line, function=function, is_changed=frame.place in self._added)


def _lines(path: str, numbers: range, texts: list[str], hunk: Hunk) -> list[_Line]:
    codes = (_COMMENT.sub("", text[:_LONGEST_LINE]).rstrip() for text in texts)
    return [_Line((path, number), code, hunk) for number, code in zip(numbers, codes, strict=True)]
