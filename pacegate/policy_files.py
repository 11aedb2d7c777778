"""Reads the config and OWNERS files from a local folder, in the way that the service reads them from a commit."""

from dataclasses import dataclass
from pathlib import Path

from pacegate.working_tree import paths_in
from pacegate_bot.owners.files import ALIASES
from pacegate_bot.owners.tree import is_policy_file
from pacegate_bot.rules.policy import Policy, read_policy
from pacegate_bot.settings.config import CONFIG_PATH, INHERITED
from pacegate_bot.settings.yaml_loader import SIZE_LIMIT


@dataclass(frozen=True)
class Folder:
    policy: Policy
    paths: list[str]  # every file in the folder
    policy_files: int  # how many config, OWNERS and alias files were read


def read_folder(root: Path, defaults: Path | None = None) -> Folder:
    """Read the policy in `root`. `defaults` is a checkout of the organisation's .github repository."""
    paths = paths_in(root)
    found = list(filter(is_policy_file, paths))
    links = {path for path in found if (root / path).is_symlink()}
    files = {path: bytes((root / path).readlink()) if path in links else _start_of(root / path) for path in found}
    if defaults:
        files |= {
            INHERITED + path: _start_of(defaults / path)
            for path in (CONFIG_PATH, ALIASES)
            if (defaults / path).is_file()
        }
    return Folder(read_policy(files, links), paths, len(files))


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(SIZE_LIMIT + 1)
