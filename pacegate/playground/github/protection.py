"""Enforces classic branch protection and rulesets on merges and pushes."""

from collections.abc import Iterator

from pacegate.playground.github.operations import RepositoryOperations
from pacegate.playground.github.reviews import Reviews
from pacegate.playground.github.state import NO_COMMIT, PASSING, Account, Pull, Refusal, Rules

_LOCKED = "Cannot update this protected ref."
_QUEUE = "Changes must be made through the merge queue"
_LINEAR = "This branch must not contain merge commits."
_UNSIGNED = "Commits must have verified signatures."


class Protection(RepositoryOperations):
    def add(self, who: Account, rules: Rules) -> None:
        self.repository.require(who, "admin")
        self.repository.protection.append(rules)
        event, key = ("repository_ruleset",) * 2 if rules.ruleset else ("branch_protection_rule", "rule")
        subject = {"id": len(self.repository.protection), "name": rules.branch}
        self.hub.emit(self.repository, event, who, action="created", **{key: subject})

    def check_merge(self, who: Account, pull: Pull, method: str) -> None:
        for rules in self._binding(who, pull.base_ref):
            if reason := next(self._against_merge(rules, pull, method), None):
                raise Refusal(405, f"Repository rule violations found\n\n{reason}\n\n" if rules.ruleset else reason)

    def check_push(self, who: Account, branch: str, sha: str) -> None:
        for rules in self._binding(who, branch):
            if reason := next(self._against_push(rules, branch, sha), None):
                what = "push declined due to repository rule violations"
                raise Refusal(422, f"{what if rules.ruleset else 'protected branch hook declined'}: {reason}")

    def _binding(self, who: Account, branch: str) -> list[Rules]:
        return [each for each in self.repository.rules_for(branch) if not self.repository.may_bypass(who, each)]

    def _against_merge(self, rules: Rules, pull: Pull, method: str) -> Iterator[str]:
        base = self.repository.branches[pull.base_ref]
        yield from self._against_commits(rules, base, pull.head_sha)
        yield from self._against_conversation(rules, pull)
        if rules.strict and rules.checks and not self._bare.is_ancestor(base, pull.head_sha):
            yield "Head branch is not up to date with the base branch."
        if method not in rules.methods:
            yield f"The merge method {method} is not allowed on this branch."
        if rules.linear_history and method == "merge":
            yield _LINEAR
        if rules.signed_commits and method == "rebase":
            yield "Base branch requires signed commits. Rebase merges cannot be automatically signed by GitHub."

    def _against_push(self, rules: Rules, branch: str, sha: str) -> Iterator[str]:
        if (tip := self.repository.branches.get(branch)) is None:
            return
        if sha == NO_COMMIT or not self._bare.is_ancestor(tip, sha):
            yield "Cannot delete this branch" if sha == NO_COMMIT else "Cannot force-push to this branch"
            return
        yield from self._against_commits(rules, tip, sha)
        if rules.linear_history and self._bare.commits(tip, sha, "--merges"):
            yield _LINEAR
        if rules.needs_pull_request:
            pulls = (each for each in self.repository.open_pulls() if (each.base_ref, each.head_sha) == (branch, sha))
            if not (pull := next(pulls, None)) or any(self._against_conversation(rules, pull)):
                yield "Changes must be made through a pull request."

    def _against_commits(self, rules: Rules, tip: str, sha: str) -> Iterator[str]:
        if rules.locked:
            yield _LOCKED
        if rules.merge_queue:
            yield _QUEUE
        for name, slug in rules.checks.items():
            results = self._results(sha, name, self.hub.vendor(slug).account if slug else None)
            if not results or set(results) - set(PASSING):
                state = "expected" if not results else "in progress" if "pending" in results else "failing"
                yield f'Required status check "{name}" is {state}.'
        if rules.signed_commits and set(self._bare.commits(tip, sha)) - self.hub.signed:
            yield _UNSIGNED
        if rules.deployments:
            yield f"Missing successful active {rules.deployments[0]} deployment."  # nothing deploys here

    def _against_conversation(self, rules: Rules, pull: Pull) -> Iterator[str]:
        if blocking_reason := Reviews(self.hub, self.repository, pull).blocking_reason(rules):
            yield blocking_reason
        if rules.resolved_conversations and any(thread.id not in pull.resolved for thread in pull.threads):
            yield "A conversation must be resolved before this pull request can be merged."

    def _results(self, sha: str, name: str, only_from: Account | None) -> list[str]:
        """Return the results for a name: its status, and each App's newest check run."""
        repository = self.repository
        runs = (each for each in repository.check_runs if (each.head_sha, each.name) == (sha, name))
        found = list({run.suite.vendor.account: run.conclusion or "pending" for run in runs}.items())
        if status := repository.latest_statuses(sha).get(name):
            found.append((status.creator, status.state))
        return [result for maker, result in found if only_from in (None, maker)]
