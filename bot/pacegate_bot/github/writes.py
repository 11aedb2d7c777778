"""Every write that the bot makes to a pull request or issue."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any
from urllib.parse import quote

from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import Refused, unless_missing
from pacegate_bot.github.merge_groups import GitHubQueue
from pacegate_bot.github.workflows import Workflows
from pacegate_bot.model.annotations import Annotation
from pacegate_bot.model.builds import State
from pacegate_bot.model.decision import Check
from pacegate_bot.model.effects import Amend
from pacegate_bot.model.facts import Status
from pacegate_bot.model.merge_queue import Method

TEXT_LIMIT = 64_000
_ANNOTATION_LIMIT = 50

_CHECK_STATES = {
    State.BLOCKED: {"status": "queued"},
    State.QUEUED: {"status": "queued"},
    State.RUNNING: {"status": "in_progress"},
    State.PASSED: {"status": "completed", "conclusion": "success"},
    State.FAILED: {"status": "completed", "conclusion": "failure"},
    # Not "skipped", which branch protection would count as passed.
    State.SKIPPED: {"status": "completed", "conclusion": "cancelled"},
    State.CANCELLED: {"status": "completed", "conclusion": "cancelled"},
}


def shortened(text: str) -> str:
    encoded = text.encode()
    if len(encoded) <= TEXT_LIMIT:
        return text
    # Whole lines only: half a line could leave someone's text outside its code span.
    return encoded[:TEXT_LIMIT].rpartition(b"\n")[0].decode() + "\n\n… (cut to fit GitHub's limit)"


class Writes:
    """The writes to one pull request or issue. `guard` runs before each, and raises if the worker lost its lease."""

    def __init__(self, remote: Remote, number: int, guard: Callable[[], None]) -> None:
        self._remote = remote
        self._issue, self._pull = f"issues/{number}", f"pulls/{number}"
        self._guard = guard
        self.workflows = Workflows(remote, guard)
        self.merge_queue = GitHubQueue(remote, guard)

    def add_labels(self, names: Sequence[str]) -> None:
        self._write("POST", f"{self._issue}/labels", {"labels": list(names)})

    def remove_label(self, name: str) -> None:
        self._delete(f"{self._issue}/labels/{quote(name, safe='')}")

    def assign(self, logins: Sequence[str]) -> list[str]:
        """Assigns people, and returns the logins that GitHub silently ignored."""
        issue = self._write("POST", f"{self._issue}/assignees", {"assignees": list(logins)})
        assigned = {user["login"].lower() for user in issue["assignees"]}
        return [login for login in logins if login not in assigned]

    def unassign(self, logins: Sequence[str]) -> None:
        self._write("DELETE", f"{self._issue}/assignees", {"assignees": list(logins)})

    def request_reviews(self, names: Sequence[str]) -> list[str]:
        """Returns the names that GitHub refused. One bad name fails the whole call, so each is then tried alone."""
        try:
            self._write("POST", f"{self._pull}/requested_reviewers", _reviewers(names))
        except Refused as refusal:
            if refusal.status != 422 or refusal.may_be_lag:
                raise
            return [left for name in names for left in self.request_reviews([name])] if len(names) > 1 else list(names)
        return []

    def withdraw_requests(self, names: Sequence[str]) -> None:
        self._write("DELETE", f"{self._pull}/requested_reviewers", _reviewers(names))

    def amend(self, change: Amend) -> None:
        fields: dict[str, Any] = {name: text for name in ("title", "body") if (text := getattr(change, name))}
        if change.is_open is not None:
            fields["state"] = "open" if change.is_open else "closed"
        if change.not_planned:
            fields["state_reason"] = "not_planned"
        if change.milestone is not None:
            fields["milestone"] = change.milestone or None
        self._write("PATCH", self._issue, fields)

    def post_comment(self, body: str) -> int:
        return int(self._write("POST", f"{self._issue}/comments", {"body": body})["id"])

    def edit_comment(self, comment_id: int, body: str) -> None:
        self._write("PATCH", f"issues/comments/{comment_id}", {"body": body})

    def delete_comment(self, comment_id: int) -> None:
        self._delete(f"issues/comments/{comment_id}")

    def fold_comment(self, comment_id: int, node_id: str | None) -> None:
        node_id = node_id or self._remote.get(f"issues/comments/{comment_id}").data["node_id"]
        self._remote.mutate("Fold", {"comment": node_id}, guard=self._guard)

    def merge(self, sha: str, method: Method, title: str, body: str) -> str:
        """Returns the base branch's new tip. GitHub refuses if the head is not `sha`, but merges onto any base."""
        message = {} if method == "rebase" else {"commit_title": title, "commit_message": body}
        return str(self._write("PUT", f"{self._pull}/merge", {"sha": sha, "merge_method": method, **message})["sha"])

    def open_issue(self, title: str, body: str, labels: Sequence[str] = ()) -> int:
        fields = {"title": title[:250], "body": body, "labels": list(labels)}
        return int(self._write("POST", "issues", fields)["number"])

    def find_own_issue(self, containing: str) -> int | None:
        """Searches the bot's newest 100 issues, to learn whether a recent attempt to open one succeeded."""
        own = self._remote.listed("issues", creator=self._remote.credentials.identity.login, state="all")
        return next((int(each["number"]) for each in islice(own, 100) if containing in (each["body"] or "")), None)

    def set_status(self, sha: str, context: str, status: Status, url: str | None = None) -> None:
        body = {"context": context, "state": status.state, "description": status.description}
        self._write("POST", f"statuses/{sha}", body | ({"target_url": url} if url else {}))

    def find_check_run(self, check: Check) -> int | None:
        app_id = self._remote.credentials.identity.app_id
        path = f"commits/{check.sha}/check-runs"
        runs = self._remote.listed(path, "check_runs", check_name=check.name, app_id=app_id, filter="all")
        return next((int(run["id"]) for run in runs if run["external_id"] == check.key), None)

    def create_check_run(self, check: Check) -> int:
        identity = {"name": check.name, "head_sha": check.sha, "external_id": check.key}
        return int(self._write("POST", "check-runs", identity | _check_fields(check))["id"])

    def update_check_run(self, run_id: int, check: Check) -> int:
        """Returns how many annotations the run has."""
        run = self._write("PATCH", f"check-runs/{run_id}", _check_fields(check))
        return int(run.get("output", {}).get("annotations_count", 0))

    def annotate(self, run_id: int, check: Check) -> None:
        """Adds the check's annotations to those that the run has. GitHub can neither replace nor remove any."""
        fields = _check_fields(check)
        fields["output"]["annotations"] = [_annotation(each) for each in check.annotations[:_ANNOTATION_LIMIT]]
        self._write("PATCH", f"check-runs/{run_id}", fields)

    def _delete(self, path: str) -> None:
        unless_missing(lambda: self._write("DELETE", path, None))

    def _write(self, verb: str, path: str, body: Any) -> Any:
        return self._remote.write(verb, path, body, guard=self._guard).data


def _reviewers(names: Sequence[str]) -> dict[str, list[str]]:
    teams = [name.partition("/")[2] for name in names if "/" in name]
    return {"reviewers": [name for name in names if "/" not in name], "team_reviewers": teams}


def _annotation(annotation: Annotation) -> dict[str, Any]:
    place = {"path": annotation.path, "start_line": annotation.line, "end_line": annotation.line}
    title = {"title": annotation.title[:250]} if annotation.title else {}
    return {**place, **title, "annotation_level": annotation.level, "message": annotation.message[:2000]}


def _check_fields(check: Check) -> dict[str, Any]:
    output = {"title": check.title[:250], "summary": shortened(check.summary)}
    advice = {"conclusion": "neutral"} if check.is_advisory and not check.state.is_active else {}
    link = {"details_url": check.url} if check.url else {}
    return {**_CHECK_STATES[check.state], **advice, "output": output, **link}
