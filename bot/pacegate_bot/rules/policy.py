"""The config and the owners at one commit."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from pacegate_bot.model.commits import Commit
from pacegate_bot.model.problems import InvalidFile, Problem
from pacegate_bot.owners.tree import OwnersTree
from pacegate_bot.settings.config import INHERITED, Config, read_config, salvaged_config


@dataclass(frozen=True)
class Policy:
    """Of a config that has problems, the sound sections count."""

    config: Config
    config_problems: tuple[Problem, ...]
    owners: OwnersTree


def read_policy(files: Mapping[str, bytes], links: Collection[str] = ()) -> Policy:
    """Of the paths in `links`, `files` has the name of the symbolic link's target, which is no valid config."""
    problems: tuple[Problem, ...] = ()
    try:
        config = read_config(files)
    except InvalidFile as error:
        config, problems = salvaged_config(files), error.problems
    owned = {path: content for path, content in files.items() if config.inherit or not path.startswith(INHERITED)}
    return Policy(config, problems, OwnersTree(owned, config.owners, links))


@dataclass(frozen=True)
class Change:
    """What a pull request does to the files. A renamed file is listed under both of its paths."""

    paths: tuple[str, ...] = ()
    proposed: Policy | None = None  # these two only if it edits the config: the policy at its head,
    replaced: Policy | None = None  # and where it branched off
    merged: Policy | None = None  # as it will be once merged, if it edits the config or who owns what
    patch: str = ""  # the same for any rebase that changes the same lines in the same way
    merge_bases: tuple[str, ...] = ()
    is_behind: bool = False  # the head does not contain the base branch's tip
    owners_after: OwnersTree | None = None  # only if it edits who owns what
    size: int | None = None  # these two only where the config asks: the lines changed in files that people write,
    conflicts: tuple[str, ...] = ()  # and the files that cannot be merged
    commits: tuple[Commit, ...] = ()  # likewise: all of them, oldest first,
    template: str = ""  # and the base branch's template for descriptions
