"""Reads whether a pull request's commits are signed, since GitHub may exempt the bot from requiring that."""

from collections.abc import Mapping

from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import Unavailable
from pacegate_bot.github.payloads import Node
from pacegate_bot.github.queries import all_nodes, ask_repository

_MOST_LISTED = 250


def read_is_signed(remote: Remote, number: int, head_sha: str) -> bool | None:
    """Whether GitHub has verified every commit. None if it does not list them all."""
    total = 0

    def fetch(cursors: Mapping[str, str]) -> Node:
        nonlocal total
        pull: Node = ask_repository(remote, "Signatures", {"number": number, **cursors}).data["pullRequest"]
        total = pull["commits"]["totalCount"]
        return pull

    commits = [each["commit"] for each in all_nodes(fetch, ("commits",))["commits"]]
    if len(commits) < total or len(commits) >= _MOST_LISTED:
        return None
    if commits and head_sha not in (each["oid"] for each in commits):
        raise Unavailable("GitHub does not list the pull request's head among its commits yet")
    return all(each["signature"] and each["signature"]["isValid"] for each in commits) if commits else None
