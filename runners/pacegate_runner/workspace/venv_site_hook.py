"""A start-up hook, copied into each side's environment, that adds the machine's packages after the side's own."""

from __future__ import annotations

import os
import site
import sys
from importlib import machinery

_is_applied = False


def apply(folders: list[str], moved: dict[str, str]) -> None:
    global _is_applied
    if _is_applied:  # Python reads a virtual environment's .pth files twice
        return
    _is_applied = True
    # An editable install appends an import hook, which a copy of the same package on the machine would shadow.
    sys.meta_path.sort(key=lambda finder: finder is machinery.PathFinder)
    for folder in folders:
        site.addsitedir(folder)
    if harness := os.environ.get("PACEGATE_HARNESS_PACKAGES"):  # of an asv that is installed in another Python
        site.addsitedir(harness)
    for old, new in moved.items():
        # The environment's parent is the side's folder, which has the kit too.
        _redirect(old, new, spared=(*folders, sys.base_prefix, os.path.dirname(sys.prefix)))  # noqa: PTH120


def _redirect(old: str, new: str, spared: tuple[str, ...]) -> None:
    """Rewrite import paths from `old` to `new`, or an editable install would give both sides the same code."""

    def within(path: str, folder: str) -> bool:
        return (path + "/").startswith(folder + "/")

    def move(path: str) -> str:
        is_spared = any(within(path, folder) and within(folder, old) for folder in spared)
        return new + path[len(old) :] if within(path, old) and not is_spared else path

    sys.path[:] = map(move, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__") and hasattr(module, "MAPPING"):  # setuptools' import hook
            module.MAPPING.update({package: move(path) for package, path in module.MAPPING.items()})
