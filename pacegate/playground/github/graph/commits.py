"""GraphQL nodes for branches and commits, with their protection, checks and authors."""

from functools import partial
from typing import Any

from pacegate.playground.github.graph.nodes import Nodes, actor, forbidden
from pacegate.playground.github.render import Json, node_id, timestamp
from pacegate.playground.github.state import Account, CheckRun, CheckSuite, CommitStatus, Pull, Rules

_EVENTS_SHOWN_ON_PULLS = ("push", "pull_request", "pull_request_review", "pull_request_target", "deployment")


def _user(who: Account | None) -> Json | None:
    """Render an account as a User. Unlike in `actor`, a bot's login keeps its `[bot]` suffix."""
    return {"login": who.login, "databaseId": who.id, "id": node_id(who)} if who else None


def _progress(each: CheckRun | CheckSuite) -> Json:
    return {"status": each.status.upper(), "conclusion": each.conclusion and each.conclusion.upper()}


def _is_shown_on_pulls(suite: CheckSuite) -> bool:
    return suite.workflow_run is None or suite.workflow_run.event in _EVENTS_SHOWN_ON_PULLS


def _classic_protection(rules: Rules) -> Json:
    return {
        "requiresStatusChecks": bool(rules.checks),
        "requiresStrictStatusChecks": rules.strict,
        "requiresDeployments": bool(rules.deployments),
        "requiresApprovingReviews": rules.needs_pull_request,
        "requiredApprovingReviewCount": (rules.approvals or 0) if rules.needs_pull_request else None,
        "requiresCodeOwnerReviews": rules.code_owners,
        "requireLastPushApproval": False,
        "requiresConversationResolution": rules.resolved_conversations,
        "requiresLinearHistory": rules.linear_history,
        "requiresCommitSignatures": rules.signed_commits,
        "lockBranch": rules.locked,
        "isAdminEnforced": rules.enforce_admins,
        "bypassPullRequestAllowances": {"totalCount": len(rules.bypass)},
    }


class CommitNodes(Nodes):
    def _ref(self, branch: str) -> Json | None:
        sha = self.view.repo.branches.get(branch)
        return {"name": branch, "target": self._commit(sha), **self._protection(branch)} if sha else None

    def _protection(self, branch: str) -> Json:
        """Render classic protection: all of it for an administrator, and for anyone else what is enforced on them."""
        repository, token = self.view.repo, self.token
        if (rules := repository.classic_rules(branch)) is None:
            return {}
        fields = _classic_protection(rules)

        def whole(_: Any) -> Json | None:
            if not token.permits(repository, "administration", "read"):
                raise forbidden()
            return fields if token.permissions is not None or repository.grants(token.account, "admin") else None

        is_reported = self.hub.faults.reports_bypass and not repository.may_bypass(token.account, rules)
        enforced = fields if is_reported else None
        return {"branchProtectionRule": whole, "refUpdateRule": enforced}

    def _refs(self, info: Any, **arguments: Any) -> Json:
        """List the branches under a prefix, which is removed from their names."""
        prefix = arguments.pop("refPrefix").removeprefix("refs/heads/")
        names = sorted(name for name in self.view.repo.branches if name.startswith(prefix))

        def node(name: str) -> Json:
            return (self._ref(name) or {}) | {"name": name.removeprefix(prefix)}

        return self._listing(names, node)(info, **arguments)

    def _commit(self, sha: str) -> Json:
        repository = self.view.repo

        def status(_: Any) -> Json | None:
            contexts = [self._context(each) for each in repository.latest_statuses(sha).values()]
            return {"contexts": contexts} if contexts else None

        def rollup(_: Any) -> Json | None:
            runs = [run for run in repository.check_runs if run.head_sha == sha and _is_shown_on_pulls(run.suite)]
            contexts = [*repository.latest_statuses(sha).values(), *runs]
            return {"contexts": self._connection(contexts, self._context)} if contexts else None

        def suites(info: Any, **paging: Any) -> Json:
            chosen = (suite for suite in repository.check_suites if suite.head_sha == sha)
            return self._connection(chosen, self._suite)(info, **paging)

        return {
            "__typename": "Commit",
            "oid": sha,
            "authors": partial(self._authors, sha),
            "signature": lambda _: self._signature(sha),
            "status": status,
            "statusCheckRollup": self._needing("checks", rollup),
            "checkSuites": self._needing("checks", suites),
        }

    def _authors(self, sha: str, info: Any, **paging: Any) -> Json:
        def node(address: str) -> Json:
            return {"email": address, "user": _user(self.hub.account_at(address))}

        return self._listing(self.hub.bares[self.view.repo.full_name].authors(sha), node)(info, **paging)

    def _signature(self, sha: str) -> Json | None:
        if sha not in self.hub.signed:
            return None
        address = self.hub.bares[self.view.repo.full_name].committer(sha)
        signer = self.hub.account_at(address)
        is_valid = signer is not None and address.lower() not in self.hub.unverified_addresses
        return {"__typename": "SshSignature", "email": address, "isValid": is_valid, "signer": _user(signer)}

    def _context(self, each: CommitStatus | CheckRun) -> Json:
        if isinstance(each, CheckRun):
            fields = {"databaseId": each.id, "name": each.name, "checkSuite": self._suite(each.suite)}
            links = {"detailsUrl": each.details_url, "isRequired": partial(self._is_required, each.name)}
            return {"__typename": "CheckRun", **fields, **links, **_progress(each)}
        return {
            "__typename": "StatusContext",
            "context": each.context,
            "createdAt": timestamp(each.created_at),
            "creator": actor(each.creator),
            "description": each.description,
            "isRequired": partial(self._is_required, each.context),
            "state": each.state.upper(),
            "targetUrl": each.target_url,
        }

    def _is_required(self, name: str, _: Any, **given: str) -> bool:
        pulls = (each for each in self.view.repo.issues.values() if node_id(each) == given["pullRequestId"])
        bases = (each.base_ref for each in pulls if isinstance(each, Pull))
        return any(name in rules.checks for base in bases for rules in self.view.repo.rules_for(base))

    def _suite(self, suite: CheckSuite) -> Json:
        node: Json = {
            "id": f"CS_{suite.id}",
            "app": {"databaseId": suite.vendor.id},
            "updatedAt": timestamp(suite.updated_at),
        }
        if run := suite.workflow_run:
            workflow = {"databaseId": run.workflow_id, "name": run.name}
            fields = {"databaseId": run.id, "event": run.event, "workflow": workflow}
            node["workflowRun"] = self._needing("actions", lambda _: fields)
        return node | _progress(suite)
