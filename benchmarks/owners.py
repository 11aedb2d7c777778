"""The verdict and the suggestions for a large pull request, on a real project's OWNERS files.

The tree is a JSON object of each OWNERS file's path and text.
"""

import argparse
import json
import random
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from pacegate_bot.model.facts import Access, Roster
from pacegate_bot.owners.areas import Coverage, names_to_look_up
from pacegate_bot.owners.audit import names_listed
from pacegate_bot.owners.suggest import suggest
from pacegate_bot.owners.tree import OwnersTree

_FILES = 3_000
_ROUNDS = 15


def invented_paths(tree: OwnersTree, count: int) -> list[str]:
    """Makes up paths in every owned directory and in new ones below them, a few to a directory."""
    chance, folders = random.Random(count), [path.removesuffix("OWNERS") for path in tree.files]
    below = ["", *(f"part{index}/" for index in range(count // 1000))]
    endings = ".go", "_test.go", ".yaml", ".md", ".sh"
    return [
        f"{chance.choice(folders)}{chance.choice(below)}file{index}{chance.choice(endings)}" for index in range(count)
    ]


def milliseconds(tree: OwnersTree, roster: Roster, paths: Sequence[str]) -> float:
    """Times a reconcile's work on owners, with nothing cached but the parsed files."""
    started = time.perf_counter()
    names_to_look_up(tree, paths)
    areas = Coverage(tree, paths, roster).areas()
    suggested = dict.fromkeys(suggest(areas, given={}, excluding=(), seed=1), Access.WRITE)
    if any(area.approvals_missing(suggested) for area in areas if area.ownership.people):
        raise RuntimeError("the suggestions do not cover the change")
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    tree = OwnersTree({path: text.encode() for path, text in json.loads(parser.parse_args().tree.read_text()).items()})
    roster = Roster({name: Access.WRITE for name, *_ in names_listed(tree)})
    changes = [invented_paths(tree, count) for count in (_FILES, 10 * _FILES)]
    rounds = [[milliseconds(tree, roster, paths) for paths in changes] for _ in range(_ROUNDS)]
    small, large = map(statistics.median, zip(*rounds, strict=True))
    print(f"{_FILES:,} files: {small:.0f} ms. Ten times as many: {large:.0f} ms, or {large / small:.1f} times as long.")


if __name__ == "__main__":
    main()
