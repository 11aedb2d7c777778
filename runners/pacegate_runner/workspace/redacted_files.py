"""Mounts password-free copies over the package managers' config files, for untrusted jobs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pacegate_runner.workspace.mounts import Mount


def with_copies(mounts: Sequence[Mount], copies: Mapping[Path, str], folder: Path) -> list[Mount]:
    """Return `mounts` plus a copy over each file, wherever it is visible. `copies` maps real paths to new text."""
    by_target = {mount.target: mount for mount in mounts}
    for number, (path, text) in enumerate(copies.items()):
        folder.mkdir(exist_ok=True)
        (copy := folder / str(number)).write_text(text, errors="surrogateescape")
        copy.chmod(0o644)
        for mount in (each for each in mounts if path.is_relative_to(each.source)):
            target = mount.target / path.relative_to(mount.source)
            innermost = max(each.target for each in mounts if target.is_relative_to(each.target))
            if innermost == mount.target:  # or it is blanked out
                by_target[target] = Mount(copy, target)
    return list(by_target.values())
