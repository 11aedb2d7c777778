"""Decides whether a pull request's reviews satisfy a branch's protection rules."""

from collections.abc import Iterator
from dataclasses import dataclass

from pathspec import GitIgnoreSpec

from pacegate.playground.github.operations import RepositoryOperations
from pacegate.playground.github.state import Pull, Rules

_CODEOWNERS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")


@dataclass(frozen=True)
class Reviews(RepositoryOperations):
    pull: Pull

    def blocking_reason(self, rules: Rules) -> str | None:
        if not rules.needs_pull_request:
            return None
        approvers, wanted = self._writers("APPROVED"), rules.approvals or 0
        if objectors := self._writers("CHANGES_REQUESTED"):
            return f"{len(objectors)} review requesting changes by reviewers with write access."
        if len(approvers) < wanted:
            return f"At least {wanted} approving review is required by reviewers with write access."
        has_owners = rules.code_owners and self.pull.base_ref in self.repository.branches
        if has_owners and any(owners and owners.isdisjoint(approvers) for owners in self._code_owners()):
            return "Waiting on code owner review."
        return None

    def decision(self) -> str | None:
        """Return GraphQL's `reviewDecision`, which is null unless approvals are required."""
        all_rules = self.repository.rules_for(self.pull.base_ref)
        if not any(each.approvals for each in all_rules):
            return None
        if self._writers("CHANGES_REQUESTED"):
            return "CHANGES_REQUESTED"
        return "REVIEW_REQUIRED" if any(map(self.blocking_reason, all_rules)) else "APPROVED"

    def _writers(self, state: str) -> set[str]:
        latest = {each.author: each.state for each in self.pull.reviews if each.author and each.state != "COMMENTED"}
        return {who.login.lower() for who in latest if latest[who] == state and self.repository.grants(who, "write")}

    def _code_owners(self) -> Iterator[set[str]]:
        """Yield the code owners of each changed file. The last matching line decides."""
        bare, base = self._bare, self.repository.branches[self.pull.base_ref]
        found = next(filter(None, (bare.find(base, path) for path in _CODEOWNERS)), None)
        lines = [line.partition("#")[0].split() for line in found.content.decode().splitlines()] if found else []
        for path in bare.changed_paths(base, self.pull.head_sha):
            matching = (line[1:] for line in reversed(lines) if GitIgnoreSpec.from_lines(line[:1]).match_file(path))
            yield {login for name in next(matching, ()) for login in self._logins(name.lower().removeprefix("@"))}

    def _logins(self, name: str) -> set[str]:
        organization, _, slug = name.partition("/")
        return self.hub.teams.get((organization, slug), set()) if slug else {name}
