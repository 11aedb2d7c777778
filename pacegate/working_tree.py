"""Lists the files in a folder that git would commit, whether or not the folder is a checkout."""

import os
import subprocess
from pathlib import Path


def paths_in(root: Path) -> list[str]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    done = subprocess.run(listing, cwd=root, capture_output=True)
    # Git lists nothing if the folder is not in a checkout, or if the enclosing checkout ignores it.
    found = [root / name for name in os.fsdecode(done.stdout).split("\0") if name] or [
        path for path in root.rglob("*") if ".git" not in path.relative_to(root).parts
    ]
    return sorted({path.relative_to(root).as_posix() for path in found if path.is_symlink() or path.is_file()})
