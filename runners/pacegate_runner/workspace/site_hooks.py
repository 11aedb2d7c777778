"""The two kinds of file that make a Python import one of our modules as it starts, and where they go."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from pacegate_runner.workspace.folders import glob, is_folder
from pacegate_runner.workspace.sandbox import PARTS

_SEARCH_DEPTH = 6
_SITECUSTOMIZE = """
import os
here, module = os.path.dirname(__file__), sys.modules.pop(__name__)
sys.path[:] = [folder for folder in sys.path if folder != here]
try:
    import sitecustomize
except ImportError:
    sys.modules[__name__] = module
finally:
    sys.path[:0] = [here]
"""


def pth_file(module: str) -> str:
    """Return a .pth file for site-packages."""
    return f"import sys; sys.version_info >= (3, 7) and __import__({module!a})\n"


def sitecustomize(module: str) -> str:
    """Return a sitecustomize.py for a folder on PYTHONPATH. It also runs the sitecustomize that it shadows."""
    return pth_file(module) + _SITECUSTOMIZE


def make_folder(folder: Path) -> None:
    """Create a folder for such files. The job, which may be another user, can write bytecode there."""
    with suppress(OSError):
        folder.mkdir()
        folder.chmod(0o777)


def find_sites(side: Path) -> Iterator[PurePath]:
    """Yield the site-packages in a side's folder, relative to it: its own, and any that tox, asv, uv or conda made."""
    level = [side / part for part in PARTS]
    for _ in range(_SEARCH_DEPTH + 1):
        below = []
        for folder in level:
            children = [path for path in glob(folder, "*") if path.name not in (".git", "node_modules")]
            has_lib = folder / "lib" in children
            sites = list(filter(is_folder, glob(folder, "lib/py*/site-packages"))) if has_lib else []
            yield from (site.relative_to(side) for site in sites)
            below += [path for path in children if is_folder(path) and not (sites and path.name == "lib")]
        level = below
