"""Reads a commit's external CI: the check runs, statuses and workflow runs that Pacegate did not write."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from pacegate_bot.github.auth import Identity
from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import Unavailable
from pacegate_bot.github.payloads import Node, login_of
from pacegate_bot.github.queries import all_nodes, ask_repository
from pacegate_bot.github.transport import CHECK_FIELDS, Withheld
from pacegate_bot.messages.status import CONTEXT
from pacegate_bot.model.ci import STATUS, CheckResult, ExternalCI, Progress, WorkflowRun

# A run for another event, such as a schedule or a comment, merely happens to be at the same commit.
_EVENTS_OF_A_PULL = ("pull_request", "pull_request_target", "push")
_SUITES_IN_A_SWEEP = 100
_PROGRESS = {
    **dict.fromkeys(("SUCCESS", "NEUTRAL", "SKIPPED"), Progress.PASSED),
    **dict.fromkeys(("PENDING", "EXPECTED"), Progress.PENDING),
    "CANCELLED": Progress.CANCELLED,
}


def has_our_name(name: str) -> bool:
    """Whether a check is named `pacegate` or `pacegate/…`. That does not prove that the bot wrote it."""
    return name.lower().partition("/")[0] == CONTEXT


def read_external_ci(
    remote: Remote, sha: str, first_page: Node | None = None, first_withheld: Withheld = ()
) -> ExternalCI:
    """Reads a commit's external CI, following every page of its checks and suites.

    A caller that already has the first page passes it as `first_page`, and the paths of the fields that GitHub withheld
    from it as `first_withheld`.
    """
    commits, withheld = [first_page], list(first_withheld)

    def fetch(cursors: Mapping[str, str]) -> Node:
        if cursors or commits[0] is None:
            answer = ask_repository(remote, "Checks", {"sha": sha, **cursors})
            commits.append(answer.data["object"])
            withheld.extend(answer.withheld)
        if (commit := commits[-1]) is None:
            raise Unavailable(f"GitHub does not show the commit {sha} yet")
        return {"contexts": (commit["statusCheckRollup"] or {}).get("contexts"), "suites": commit["checkSuites"]}

    nodes = all_nodes(fetch, ("contexts", "suites"))
    commit, own = next(filter(None, commits)), remote.credentials.identity
    # A withheld `app` only means that the check's App is private; the rest is still usable.
    if hidden := {path[-1] for path in withheld if not set(path).isdisjoint(CHECK_FIELDS)} - {"app"}:
        return ExternalCI(tuple(_statuses(commit, own)), withheld="Actions" if hidden == {"workflowRun"} else "Checks")
    return _external_ci(commit, nodes["contexts"], nodes["suites"], own)


def _external_ci(commit: Node, contexts: Sequence[Node], suites: Sequence[Node], own: Identity) -> ExternalCI:
    all_runs = [each for each in contexts if "checkSuite" in each]
    check_runs = (each for each in all_runs if not _is_own_suite(each["checkSuite"], own))
    reports = [*map(_check_run, sorted(check_runs, key=lambda each: each["databaseId"])), *_statuses(commit, own)]
    runs = {report.run.id: report.run for report in reports if report.run}
    for suite in suites:
        if (run := _workflow_run(suite)) and suite["workflowRun"]["event"] in _EVENTS_OF_A_PULL:
            runs[run.id] = run
    ours = frozenset(each["name"] for each in all_runs if _is_own_suite(each["checkSuite"], own))
    in_order = tuple(runs[each] for each in sorted(runs))
    return ExternalCI(tuple(reports), in_order, digest=digest(commit, suites, own), own_checks=ours)


def digest(commit: Node, suites: Sequence[Node], own: Identity) -> str:
    """Hashes external CI, so that a sweep can detect changes. A suite changes whenever its check runs do."""
    newest = (each for each in suites[-_SUITES_IN_A_SWEEP:] if not _is_own_suite(each, own))
    facts = [
        sorted((each["id"], each["status"], each["conclusion"] or "", each["updatedAt"]) for each in newest),
        sorted((each.name, each.progress) for each in _statuses(commit, own)),
    ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def _is_own_suite(suite: Node, own: Identity) -> bool:
    return own.is_app and (suite["app"] or {}).get("databaseId") == own.app_id


def _statuses(commit: Node, own: Identity) -> Iterator[CheckResult]:
    for status in commit["status"]["contexts"] if commit["status"] else ():
        name = status["context"]
        # The `pacegate` status is skipped whoever set it, since the bot is about to replace it.
        if name.lower() != CONTEXT and not (has_our_name(name) and login_of(status["creator"]) == own.login):
            is_by_an_app = login_of(status["creator"]).endswith("[bot]")
            yield CheckResult(STATUS, name, _PROGRESS.get(status["state"], Progress.FAILED), is_by_an_app=is_by_an_app)


def _check_run(node: Node) -> CheckResult:
    suite = node["checkSuite"]
    run, app = _workflow_run(suite), suite["app"]
    source = f"app-{app['databaseId']}" if app else suite["id"]  # a private App may be hidden
    progress = _progress(node)
    # A Re-run button resets the suite, and leaves the failed check run as it was.
    if progress.is_failure and suite["status"] == "QUEUED":
        progress = Progress.PENDING
    return CheckResult(run.origin if run else source, node["name"], progress, run, app_id=app and app["databaseId"])


def _workflow_run(suite: Node) -> WorkflowRun | None:
    """Returns a suite's Actions run, if any. Other suites are ignored: an App's unused suite stays queued forever."""
    if (run := suite["workflowRun"]) is None:
        return None
    progress = Progress.GATED if suite["conclusion"] == "ACTION_REQUIRED" else _progress(suite)
    origin, updated_at = f"workflow-{run['workflow']['databaseId']}-{run['event']}", suite["updatedAt"]
    return WorkflowRun(run["databaseId"], origin, run["workflow"]["name"], progress, datetime.fromisoformat(updated_at))


def _progress(node: Node) -> Progress:
    return _PROGRESS.get(node["conclusion"], Progress.FAILED) if node["status"] == "COMPLETED" else Progress.PENDING
