"""The files of a folder as they would be committed, whether or not it is a git checkout."""

import os
import subprocess
from pathlib import Path


def paths_in(root: Path) -> list[str]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    done = subprocess.run(listing, cwd=root, capture_output=True)
    # Git lists nothing for a folder that is no checkout, or that an enclosing checkout ignores.
    found = [root / name for name in os.fsdecode(done.stdout).split("\0") if name] or [
        path for path in root.rglob("*") if ".git" not in path.relative_to(root).parts
    ]
    return sorted({path.relative_to(root).as_posix() for path in found if path.is_symlink() or path.is_file()})
