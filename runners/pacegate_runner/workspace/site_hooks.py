"""The source of the two kinds of file that make a Python import one of our modules as it starts."""

from contextlib import suppress
from pathlib import Path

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
