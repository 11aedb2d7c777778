"""`Policy`, the config and OWNERS files at one commit; and `Change`, what a pull request does to the files."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from pacegate_bot.model.commits import Commit
from pacegate_bot.model.problems import InvalidFile, Problem
from pacegate_bot.owners.tree import OwnersTree
from pacegate_bot.settings.config import INHERITED, Config, read_config, salvaged_config


@dataclass(frozen=True)
class Policy:
    """The parsed config and owners. If the config has problems, its valid sections still apply."""

    config: Config
    config_problems: tuple[Problem, ...]
    owners: OwnersTree


def read_policy(files: Mapping[str, bytes], links: Collection[str] = ()) -> Policy:
    """Parse the policy files. For a symbolic link in `links`, `files` holds its target's name, which is invalid."""
    problems: tuple[Problem, ...] = ()
    try:
        config = read_config(files)
    except InvalidFile as error:
        config, problems = salvaged_config(files), error.problems
    owned = {path: content for path, content in files.items() if config.inherit or not path.startswith(INHERITED)}
    return Policy(config, problems, OwnersTree(owned, config.owners, links))


@dataclass(frozen=True)
class Change:
    """A pull request's diff, and facts derived from it. A renamed file is listed under both of its paths."""

    paths: tuple[str, ...] = ()
    proposed: Policy | None = None  # if it edits the config: the policy at its head
    replaced: Policy | None = None  # if it edits the config: the policy at the merge base
    merged: Policy | None = None  # if it edits the config or the owners: the policy after the merge
    patch: str = ""  # a digest of the diff, which a clean rebase keeps
    merge_bases: tuple[str, ...] = ()
    is_behind: bool = False  # the head does not contain the base branch's tip
    owners_after: OwnersTree | None = None  # only if it changes the owners
    size: int | None = None  # lines changed, without generated files; this and the rest are read only if configured
    conflicts: tuple[str, ...] = ()  # files with merge conflicts
    commits: tuple[Commit, ...] = ()  # oldest first
    template: str = ""  # the base branch's pull request template
