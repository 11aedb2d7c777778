"""Translates the file names in a side's stacks into paths in the repository."""

import os
from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import PurePath

from pacegate_runner.diagnose.costs import Frame, Frames
from pacegate_runner.workspace.environment import Side

ReportedFrame = tuple[str, int, str, int]  # as the kit writes it

_LONGEST_NAME = 500  # a trace repeats a function's name for each of its calls


class Sources:
    def __init__(self, side: Side, files: Collection[str], hide: Callable[[str], str]) -> None:
        self._checkouts = PurePath(side.inside), PurePath(os.path.realpath(side.inside))
        self._files = files
        self._packages = side.project.sources if side.project else {}
        self._hide = cache(lambda function: hide(function)[:_LONGEST_NAME])
        self._path = cache(self._find)

    @property
    def packages(self) -> list[str]:
        """The names under which the project may be installed."""
        return list(self._packages)

    def stack(self, reported: Iterable[ReportedFrame]) -> Frames:
        """Return the frames that are in committed files."""
        found = ((self._path(file), line, function, first) for file, line, function, first in reported)
        return tuple(
            Frame(path, line, self._hide(function), first) for path, line, function, first in found if path and line > 0
        )

    def _find(self, file: str) -> str | None:
        seen = PurePath(file)
        candidates = [seen.relative_to(checkout) for checkout in self._checkouts if seen.is_relative_to(checkout)]
        # An installed or built copy, such as site-packages/NAME/… or build/lib/NAME/….
        for index, part in enumerate(seen.parts[1:], start=1):
            is_import_root = seen.parts[index - 1].startswith(("site-packages", "dist-packages", "lib"))
            if is_import_root and (source := self._packages.get(part.removesuffix(".py"))):
                candidates.append(source.joinpath(*seen.parts[index + 1 :]))
        return next((str(path) for path in candidates if str(path) in self._files), None)
