"""Reads what only some reconciles need: labels, milestones, review load, protection and organisation defaults."""

import base64
from collections import Counter
from collections.abc import Collection

from pacegate_bot.github.cache import ResponseCache
from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import unless_missing
from pacegate_bot.github.payloads import Node
from pacegate_bot.github.protection import read_protection
from pacegate_bot.github.pulls import requested
from pacegate_bot.github.queries import ask_repository, nodes_of
from pacegate_bot.model.facts import Lookup, Lookups
from pacegate_bot.model.protection import Protection

DEFAULTS_REPOSITORY = ".github"


def look_up(
    cache: ResponseCache,
    remote: Remote,
    wanted: Collection[Lookup],
    *,
    base_ref: str | None,
    epoch: int,
    refresh_labels: bool,
    refresh_protection: bool = False,
) -> Lookups:
    """Reads the `wanted` lookups. `epoch` is part of the cache key, and rises when access or protection changes."""

    def protection(branch: str) -> Protection:
        key = "protection", remote.repository.id, epoch, branch
        return cache.get(key, lambda: read_protection(remote, branch), bypass_cache=refresh_protection)

    def labels() -> tuple[str, ...]:
        return tuple(label["name"] for label in remote.listed("labels"))

    def milestones() -> dict[str, int]:
        return {each["title"]: each["number"] for each in remote.listed("milestones")}

    labels_key = "labels", remote.repository.id
    return Lookups(
        cache.get(labels_key, labels, bypass_cache=refresh_labels) if Lookup.LABELS in wanted else (),
        milestones() if Lookup.MILESTONES in wanted else {},
        _review_load(remote) if Lookup.REVIEW_LOAD in wanted else {},
        protection(base_ref) if Lookup.PROTECTION in wanted and base_ref else Protection(),
    )


def _review_load(remote: Remote) -> Counter[str]:
    """Counts each person's review requests on the newest 100 open pull requests. Older requests are rarely active."""
    pulls = nodes_of(ask_repository(remote, "ReviewLoad", {}).data["pullRequests"])
    return Counter(name for pull in pulls for name in requested(pull))


def organization_file(remote: Remote, path: str, limit: int) -> bytes | None:
    """Reads a file of the owner's `.github` repository. An oversized one is `limit + 1` spaces, as in a mirror."""
    folder = f"/repos/{remote.repository.owner}/{DEFAULTS_REPOSITORY}/contents/"
    found = remote_file(remote, folder + path)
    # A repository that was renamed or given to another owner still answers to its old name.
    if found is None or folder.lower() not in found["url"].lower():
        return None
    return base64.b64decode(found["content"]) if found["encoding"] == "base64" else b" " * (limit + 1)


def remote_file(remote: Remote, path: str) -> Node | None:
    found = unless_missing(lambda: remote.get(path).data)
    return found if isinstance(found, dict) and found["type"] == "file" else None
