"""The config and the owners at one commit."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.model.problems import InvalidFile, Problem
from bot.owners.files import ALIASES, is_owners_file
from bot.owners.tree import OwnersTree
from bot.settings.config import CONFIG_PATHS, Config, read_config


@dataclass(frozen=True)
class Policy:
    """A config that has problems is replaced by the defaults."""

    config: Config
    config_problems: tuple[Problem, ...]
    owners: OwnersTree


def is_policy_file(path: str) -> bool:
    return path in (*CONFIG_PATHS, ALIASES) or is_owners_file(path)


def read_policy(files: Mapping[str, bytes]) -> Policy:
    owners = OwnersTree(files)
    try:
        return Policy(read_config(files), (), owners)
    except InvalidFile as error:
        return Policy(Config(), error.problems, owners)


@dataclass(frozen=True)
class Change:
    """What a pull request does to the files. A renamed file is listed under both of its paths."""

    paths: tuple[str, ...] = ()
    proposed: Policy | None = None  # these two only if it edits the config: the policy at its head,
    replaced: Policy | None = None  # and where it branched off
    patch: str = ""  # the same for any rebase that changes the same lines in the same way
