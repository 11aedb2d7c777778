"""Decides which other repositories a job may fetch with the service's token.

A job can print what it fetched, and its log is open to everyone who can read the job's repository. So another private
repository is allowed only if all those people can read it too. That covers whoever pushed to the pull request, and the
builds of branches and merge queues, which have no author.
"""

from pacegate_bot.github.cache import ResponseCache
from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import Refused
from pacegate_bot.github.payloads import repository_from
from pacegate_bot.model.facts import Repository


def allowed_submodule(remote: Remote, cache: ResponseCache, full_name: str, author: str) -> Repository | None:
    """The repository of that name, if a job of `remote` may fetch it. `author` is the pull request's, or empty."""
    try:
        found = remote.get(f"/repos/{full_name}").data
        other = repository_from(found, None)
        if not other.private or other.id == remote.repository.id:
            return other
        own = remote.get(f"/repos/{remote.repository.full_name}").data
        # An internal repository is open to a whole enterprise, whose members GitHub does not list as collaborators.
        if not own["private"] or (own.get("visibility") == "internal" and found.get("visibility") != "internal"):
            return None
        audience = _readers(remote, cache, remote.repository) | ({author.lower()} if author else set())
        return other if audience <= _readers(remote, cache, other) else None
    except Refused:  # it does not exist, or the token may not list its collaborators
        return None


def _readers(remote: Remote, cache: ResponseCache, repository: Repository) -> frozenset[str]:
    """Returns everyone who can read a repository, including through a team or the base permission."""
    path = f"/repos/{repository.full_name}/collaborators"
    key = "readers", repository.id
    return cache.get(key, lambda: frozenset(each["login"].lower() for each in remote.listed(path)))
