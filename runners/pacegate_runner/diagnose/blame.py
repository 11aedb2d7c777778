"""Chooses the frame of a stack that is blamed for its cost."""

from collections.abc import Iterable
from itertools import pairwise

from pacegate_runner.diagnose.costs import Frame, Frames
from pacegate_runner.diagnose.lines import Lines


class Blame:
    """Blames one side's stacks, knowing the other's. Both are in the checkout's numbering.

    An edit that makes a call which the other side does not make answers for all below it. Otherwise the innermost edit
    does, unless the stack ends in another function that has an edit of its own.
    """

    def __init__(self, lines: Lines, other_side: Iterable[Frames]) -> None:
        self._lines = lines
        stacks = set(other_side)
        self._calls = {self._call(*frames) for stack in stacks for frames in pairwise(stack)}
        self._functions = {(frame.path, frame.function) for stack in stacks for frame in stack}

    def frame(self, stack: Frames) -> Frame | None:
        edited = [depth for depth, frame in enumerate(stack) if self._lines.edit(frame.place)]
        for depth in edited:
            if depth + 1 < len(stack) and self._call(*stack[depth : depth + 2]) not in self._calls:
                while depth + 1 in edited and (stack[depth + 1].path, stack[depth + 1].function) not in self._functions:
                    depth += 1  # a new function's own line says more than the call to it
                return stack[depth]
        if edited and not self._lines.edit_near(stack[-1]):
            return stack[edited[-1]]
        return stack[-1] if stack else None

    def _call(self, caller: Frame, callee: Frame) -> object:
        return self._lines.edit(caller.place), callee.path, callee.function
